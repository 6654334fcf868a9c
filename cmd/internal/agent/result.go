package agent

import (
	"fmt"
	"strings"

	"github.com/clawtriage/clawtriage/redact"
)

// Outcome is how a turn ended. It says nothing of whether the work succeeded.
type Outcome string

// Every turn ends as exactly one of these.
const (
	Replied         Outcome = "replied"          // it finished, with text after its last tool call
	NoReply         Outcome = "no-reply"         // it finished without such text
	Denied          Outcome = "denied"           // it finished, but a tool call was refused
	ProviderError   Outcome = "provider-error"   // it gave up on its model provider
	TimedOut        Outcome = "timed-out"        // it was stopped at its time limit
	OperatorAborted Outcome = "operator-aborted" // it was stopped on request
	SystemAborted   Outcome = "system-aborted"   // it ended early for any other reason
)

// Result is the judgement of one turn. Its text is redacted and bounded.
type Result struct {
	Outcome Outcome `json:"outcome"`
	// Class is set for ProviderError only.
	Class Class `json:"class,omitempty"`
	// Evidence supports the outcome, one line each, the deciding fact first.
	Evidence []string `json:"evidence"`
	Reply    string   `json:"reply"`
	// Replied says that a final reply was delivered, whatever the outcome.
	Replied bool `json:"replied"`
	// Conversation is the id to resume, or empty if the agent gave none.
	Conversation string `json:"conversation"`
	// Denied lists the first tool calls that were refused.
	Denied   []string `json:"denied"`
	Usage    Usage    `json:"usage"`
	ExitCode int      `json:"exitCode"`
	// Leftovers counts the processes that outlived the agent and were ended.
	Leftovers int `json:"leftovers"`
	// Worked says that the stream showed some progress.
	Worked bool `json:"worked,omitempty"`
	// CostCapped says that the cost cap ended the turn, which is then SystemAborted.
	CostCapped bool `json:"costCapped,omitempty"`
	// OutOfToolCalls says that the embedded agent used up its tool calls, which is SystemAborted too. It is not stored.
	OutOfToolCalls bool `json:"-"`
	// PostMortems are the probes that followed the turn, in a Supervised.Record.
	PostMortems []Result `json:"postMortems,omitempty"`

	knownCost float64 // the priced part of Usage
}

// Turns lists a recorded turn and then its post-mortems. A nil record has none.
func (r *Result) Turns() []Result {
	if r == nil {
		return nil
	}
	return append([]Result{*r}, r.PostMortems...)
}

func (r Result) costUnknown() bool {
	return r.Usage.CostUSD == nil && (r.Worked || r.Usage.Tokens() > 0)
}

var classPhrases = map[Class]string{
	ClassAuth:        "is not logged in to its model provider, or its key was refused",
	ClassRateLimited: "reached its model provider's rate or usage limit",
	ClassUnhealthy:   "found its model provider failing or overloaded",
	ClassNotFound:    "asked for a model that its provider does not have",
	ClassTimeout:     "waited too long for its model provider",
	ClassNetwork:     "could not reach its model provider",
}

// Summary says in one line how the turn ended.
func (r Result) Summary() string {
	switch r.Outcome {
	case Replied:
		return "the agent finished and replied"
	case NoReply:
		return "the agent finished without a reply"
	case Denied:
		summary := "the agent was denied a tool" + firstOf(r.Denied)
		if more := len(r.Denied) - 1; more > 0 {
			summary += fmt.Sprintf(" (and %d more)", more)
		}
		return summary
	case ProviderError:
		if phrase, ok := classPhrases[r.Class]; ok {
			return "the agent " + phrase + firstOf(r.Evidence)
		}
		return "the agent's model provider returned an error" + firstOf(r.Evidence)
	case TimedOut:
		return "the agent ran out of time and was stopped"
	case OperatorAborted:
		return "the agent was stopped on request"
	case SystemAborted:
		if r.CostCapped {
			return "the agent reached the cost cap and was stopped"
		}
		return "the agent ended before it finished" + firstOf(r.Evidence)
	}
	return "the agent did not run"
}

func firstOf(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return ": " + redact.Clip(oneLine(lines[0]), 200)
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
