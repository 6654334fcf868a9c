package postmortem

import (
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
)

// runPrefix starts the run id of every probe.
const runPrefix = "clawtriage-postmortem-"

// A verdict says how a run ended. Only unanswered needs a probe.
type verdict string

const (
	unanswered verdict = "unanswered"
	answered   verdict = "answered, or silent by leave"
	deliberate verdict = "stopped on purpose"
	heartbeat  verdict = "a heartbeat"
	resumed    verdict = "resumed by the Gateway itself"
	ours       verdict = "our own probe"
	unclear    verdict = "cancelled, with no record of by whom"
)

// classify judges any finished run. The reason, given only for an unanswered
// one, is not yet redacted.
func classify(f statedb.Finish, c statedb.Conversation, aborts []stalls.Abort) (v verdict, reason string) {
	if strings.HasPrefix(f.RunID, runPrefix) {
		return ours, ""
	}
	switch promptOf(f, c).Source {
	case statedb.FromHeartbeat:
		return heartbeat, ""
	case statedb.FromRecovery:
		return resumed, ""
	}
	return outcome(f, c, aborts)
}

func promptOf(f statedb.Finish, c statedb.Conversation) statedb.Message {
	if turn := c.Transcript.Turn(f.RunID, f.Time); len(turn) > 0 {
		return turn[0]
	}
	return statedb.Message{}
}

// outcome is classify without regard to who started the run.
func outcome(f statedb.Finish, c statedb.Conversation, aborts []stalls.Abort) (v verdict, reason string) {
	said := c.Transcript.Of(f.RunID)
	ending, recorded := c.Endings[f.RunID]
	watchdog := slices.ContainsFunc(aborts, func(a stalls.Abort) bool {
		same := a.SessionKey == f.SessionKey || (a.SessionID != "" && a.SessionID == f.SessionID)
		return same && a.Time.Sub(f.Time).Abs() <= statedb.AbortSlack
	})
	switch {
	case said.Replied():
		return answered, ""
	case slices.ContainsFunc(said, func(m statedb.Message) bool { return m.Stock }):
		return unanswered, "it ran tools and then ended without a reply"
	case f.Status == statedb.FinishSucceeded:
		return answered, ""
	case watchdog:
		return unanswered, "the Gateway's watchdog took it for stuck and stopped it"
	case ending.StopReason == "restart":
		return resumed, ""
	case ending.ExternalAbort && ending.StopReason == "aborted":
		return deliberate, ""
	case f.Status == statedb.FinishCancelled && !recorded:
		return unclear, "" // an empty reply and /stop have the same audit row
	case f.Status == statedb.FinishTimedOut:
		return unanswered, "it ran out of time"
	case ending.Aborted:
		return unanswered, "the Gateway stopped it before it could reply"
	case len(said) > 0 && said[len(said)-1].Fault != "":
		return unanswered, "the model's provider failed: " + said[len(said)-1].Fault
	case ending.StopReason == "error":
		return unanswered, "the model's provider failed"
	case !recorded:
		return unanswered, "it failed before the model could reply"
	}
	return unanswered, "the model ended it without a reply"
}

// whyNotNeeded says why a turn that ended at since needs no probe any more, or returns "".
func whyNotNeeded(since time.Time, c statedb.Conversation, runs []statedb.Finish, aborts []stalls.Abort) string {
	var source statedb.Source
	for _, m := range c.Transcript {
		if m.Prompt {
			source = m.Source
		}
		switch {
		case !m.Time.After(since):
		case m.Source == statedb.FromRecovery:
			return "the Gateway resumed the conversation itself"
		case m.Reply && source != statedb.FromHeartbeat:
			return "a later turn was answered"
		}
	}
	for _, f := range runs {
		if !f.Time.After(since) {
			continue
		}
		switch v, _ := classify(f, c, aborts); v {
		case answered:
			return "a later turn was answered"
		case deliberate:
			return "a later turn was stopped on purpose"
		default:
		}
	}
	return ""
}
