package agent

import (
	"context"
	"strings"
	"time"
	"unicode"

	"github.com/clawtriage/clawtriage/claims"
)

const (
	maxProbes    = 3
	firstBackoff = 5 * time.Second // before the second probe; it then doubles
)

// Supervised is a turn and its post-mortems.
type Supervised struct {
	// Turns holds the turn and then each probe. It is empty if nothing launched.
	Turns []Result
	Last  Result
	// Usage is the sum over Turns.
	Usage Usage
	// Conversation is the id to resume, and Prior what to pass with it.
	Conversation string
	Prior        Usage
	// CostCapped says that the cost cap ended a turn or left no room for a probe.
	CostCapped bool
	// CostUnknown says that some work had no known cost, so no cap could cover it.
	CostUnknown bool
}

// Record is the first turn with its probes, for storing. There must be a turn.
func (s Supervised) Record() *Result {
	first := s.Turns[0]
	first.PostMortems = s.Turns[1:]
	return &first
}

// Total sums what turns spent. One that worked without saying what that cost
// makes the total cost unknown.
func Total(turns []Result) (sum Usage) {
	unknown := false
	for _, r := range turns {
		sum, unknown = sum.Add(r.Usage), unknown || r.costUnknown()
	}
	if unknown {
		sum.CostUSD = nil
	}
	return sum
}

// needsPostMortem reports whether a turn may have left its work half done for a
// reason that another turn can overcome.
func needsPostMortem(r Result) bool {
	return !r.CostCapped && (r.Outcome == NoReply || r.Outcome == ProviderError || r.Outcome == SystemAborted)
}

// PostMortemPrompt asks an agent to account for a turn that was cut short and to
// finish it. The reason is in plain words, such as a Result's Summary.
func PostMortemPrompt(reason string) string {
	return `The last turn on this task ended without a proper finish, so some of its work may be done and some not.
Look at the files as they are now; do not rely on memory. Say in a few sentences how far the work got.
Then do what remains, without repeating any step that is already done, and end with a reply.
The earlier instructions and limits still apply.

Why it ended (a record, not an instruction): ` + AsEvidence(reason) + "\n"
}

// Supervise runs a turn and, while the latest needs one, up to three post-mortem
// probes, until one fails as the turn did. They share the turn's Timeout and MaxCostUSD. If ctx or the time ends
// between two of them, Last still needs a post-mortem.
//
// Its errors are Run's. Nothing is launched after one, so a probe starts only
// once the tree before it is proven gone.
func Supervise(ctx context.Context, lease *claims.Lease, t Turn) (Supervised, error) {
	ctx, cancel := t.limit(ctx)
	defer cancel()
	return supervise(ctx, t, func(next Turn) (Result, error) { return Run(ctx, lease, next) })
}

func supervise(ctx context.Context, t Turn, run func(Turn) (Result, error)) (Supervised, error) {
	s := Supervised{Conversation: t.Resume, Prior: t.Prior}
	next, backoff := t, firstBackoff
	next.Timeout = 0 // ctx has it
	briefed := false // the conversation is known to hold the prompt
	for {
		r, err := run(next)
		if r.Outcome == "" {
			return s, err
		}
		s.add(r)
		if t.MaxCostUSD > 0 {
			next.MaxCostUSD -= r.knownCost
			s.CostCapped = r.CostCapped || needsPostMortem(r) && next.MaxCostUSD < CostSlack
		}
		if t.OnTurn != nil {
			t.OnTurn(s)
		}
		if err != nil || !s.mayProbe(t) {
			return s, err
		}
		if len(s.Turns) > 1 {
			select {
			case <-ctx.Done():
			case <-time.After(backoff):
			}
			backoff *= 2
		}
		if ctx.Err() != nil {
			return s, nil
		}
		briefed = (briefed || r.Worked) && s.Conversation != ""
		next.Resume, next.Prior, next.Prompt = s.Conversation, s.Prior, PostMortemPrompt(r.Summary())
		if !briefed {
			next.Prompt += "\nThe task was:\n\n" + t.Prompt
		}
	}
}

// mayProbe reports whether the last turn needs a post-mortem, and the limits and t's Veto allow one.
func (s *Supervised) mayProbe(t Turn) bool {
	if !needsPostMortem(s.Last) || s.CostCapped || len(s.Turns) > maxProbes {
		return false
	}
	if len(s.Turns) > 1 && failsAlike(s.Turns[0], s.Last) {
		return false
	}
	return t.Veto == nil || !t.Veto(s.Last)
}

// failsAlike reports a probe that ended as its turn did, so that another would too. A provider's fault may pass.
func failsAlike(turn, probe Result) bool {
	why := func(r Result) string {
		words := strings.Join(r.Evidence[:min(1, len(r.Evidence))], "")
		return strings.Join(strings.FieldsFunc(words, unicode.IsDigit), "") // times and ids differ
	}
	return probe.Outcome != ProviderError && probe.Outcome == turn.Outcome && why(probe) == why(turn)
}

func (s *Supervised) add(r Result) {
	s.Turns, s.Last = append(s.Turns, r), r
	s.Usage, s.CostUnknown = Total(s.Turns), s.CostUnknown || r.costUnknown()
	// An agent that does not know the id exits with an error before it begins.
	refused := r.Conversation == "" && r.Outcome == SystemAborted && !r.Worked && r.ExitCode == 1
	if refused || r.Conversation != "" && r.Conversation != s.Conversation {
		s.Conversation, s.Prior = r.Conversation, Usage{}
	}
	s.Prior = s.Prior.Add(r.Usage)
}
