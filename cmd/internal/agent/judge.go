package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/redact"
)

const (
	maxDenied   = 20
	maxEvidence = 512 // bytes in a line of evidence
)

// A judge follows a turn's redacted events and decides its outcome. It keeps no
// more than the decision needs.
type judge struct {
	conversation string
	worked       bool
	ending       Event // the latest end or failure, unless progress followed it
	retry        Event // the latest retry, unless progress followed it
	denials      []Event
	usage        Usage
	knownCost    float64 // unlike usage, it outlasts a request of unknown cost
}

// An exitInfo is what is known of a turn's end apart from its events.
type exitInfo struct {
	exit   keeper.Result
	stop   *stop  // why the turn's context ended, if it did
	stderr string // the redacted tail
	stray  string // the redacted tail of stdout that was not JSON
}

// A stop is the supervisor's reason for ending a turn. As the cause of the
// turn's context, it decides the outcome.
type stop struct {
	outcome Outcome
	reason  string
}

func (s *stop) Error() string { return s.reason }

var costCap = &stop{SystemAborted, "stopped at the cost cap"}

// CostSlack, in dollars, absorbs the rounding in a sum of prices.
const CostSlack = 1e-9

// overCap reports whether e shows the turn going on with its cap spent. The
// request that reaches the cap may be the last, and its reply is paid for.
func (j *judge) overCap(e Event, limit float64) bool {
	goesOn := e.GoesOn || e.Kind == KindToolStart || e.Kind == KindProgress || e.Kind == KindRetry
	return goesOn && j.hasSpent(limit)
}

func (j *judge) hasSpent(limit float64) bool {
	return limit > 0 && j.knownCost > 0 && limit-j.knownCost < CostSlack
}

// observe takes in an event and reports whether it is new: agents repeat denials.
func (j *judge) observe(e Event) bool {
	if e.Progress() {
		j.worked, j.ending, j.retry = true, Event{}, Event{}
	}
	switch e.Kind {
	case KindStart:
		j.conversation = cmp.Or(e.Conversation, j.conversation)
	case KindUsage:
		j.usage = j.usage.Add(e.Usage)
		if e.Usage.CostUSD != nil {
			j.knownCost += *e.Usage.CostUSD
		}
	case KindRetry:
		j.retry = e
	case KindEnd, KindFailure:
		j.ending, j.retry = e, Event{}
	case KindDenied:
		if e.Call != "" && slices.ContainsFunc(j.denials, func(d Event) bool { return d.Call == e.Call }) {
			return false
		}
		if len(j.denials) < maxDenied {
			j.denials = append(j.denials, e)
		}
	}
	return true
}

func (j *judge) result(d exitInfo) Result {
	r := Result{
		Conversation: j.conversation, Usage: j.usage, Denied: []string{},
		ExitCode: d.exit.ExitCode, Leftovers: d.exit.Leftovers, Worked: j.worked, knownCost: j.knownCost,
	}
	if j.ending.Kind == KindEnd {
		r.Reply = strings.TrimSpace(j.ending.Text)
		r.Replied = r.Reply != ""
	}
	for _, e := range j.denials {
		call := strings.Trim(e.Tool+": "+e.Text, ": ")
		r.Denied = append(r.Denied, AsEvidence(cmp.Or(call, "a tool call")))
	}

	var reason string
	r.Outcome, r.Class, reason = j.decide(d, r.Replied)
	r.CostCapped = r.Outcome == SystemAborted && (j.ending.CostCapped || reason == costCap.reason)
	r.OutOfToolCalls = d.stop == nil && j.ending.OutOfToolCalls
	r.Evidence = []string{AsEvidence(reason)}
	note := func(label, text string) {
		if text != "" && !strings.Contains(reason, text) {
			r.Evidence = append(r.Evidence, label+AsEvidence(text))
		}
	}
	if r.Outcome != Replied {
		note("last retry: ", j.retry.Text)
		note("stderr: ", d.stderr)
		note("output that was not JSON: ", d.stray)
	}
	if !exitedCleanly(d.exit) {
		note("", describeExit(d.exit))
	}
	if d.exit.Forced {
		note("", "its processes did not stop when asked, and were killed")
	}
	return r
}

// decide ranks what is known: a stop, then a failure in the stream, then an
// early end, and only then what the agent did.
func (j *judge) decide(d exitInfo, replied bool) (Outcome, Class, string) {
	ended := j.ending.Kind == KindEnd
	switch {
	case d.stop != nil && (d.exit.Stopped || !ended):
		return d.stop.outcome, "", d.stop.reason
	case j.ending.Kind == KindFailure && j.ending.Class != "":
		return ProviderError, j.ending.Class, cmp.Or(j.ending.Text, "no reason was given")
	case j.ending.Kind == KindFailure:
		return SystemAborted, "", cmp.Or(j.ending.Text, "no reason was given")
	case d.exit.Signal != "":
		return SystemAborted, "", describeExit(d.exit)
	case d.exit.Stopped:
		return SystemAborted, "", "its keeper was told to stop by another process"
	case len(j.denials) > 0 && (ended || exitedCleanly(d.exit)): // OpenCode just exits at a denial
		return Denied, "", "a tool call was refused"
	case replied:
		return Replied, "", "the run ended with a reply"
	case ended:
		return NoReply, "", "the run ended with no text after its last tool call"
	case !j.worked && d.stderr != "" && !exitedCleanly(d.exit):
		// An agent that cannot begin, such as one that is logged out, says why on stderr.
		if class := Classify(0, d.stderr); class != ClassOther {
			return ProviderError, class, d.stderr
		}
		return SystemAborted, "", d.stderr
	}
	return SystemAborted, "", "its output stopped short of the end of the run (" + describeExit(d.exit) + ")"
}

func exitedCleanly(exit keeper.Result) bool { return exit.ExitCode == 0 && exit.Signal == "" }

func describeExit(exit keeper.Result) string {
	if exit.Signal != "" {
		return "ended by signal " + exit.Signal
	}
	if exit.ExitCode == -1 {
		return "no exit status"
	}
	return fmt.Sprintf("exit status %d", exit.ExitCode)
}

// AsEvidence makes text fit one line of a Result's evidence.
func AsEvidence(redacted string) string { return redact.Clip(oneLine(redacted), maxEvidence) }
