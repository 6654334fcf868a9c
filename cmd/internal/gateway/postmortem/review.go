package postmortem

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
)

const (
	// turnLimit is the time that the Gateway gives a probe's run.
	turnLimit = 10 * time.Minute
	// lostAfter is when a run that began and recorded no end is taken to be dead.
	lostAfter = turnLimit + 5*time.Minute
	// lifetime is how long after the turn a post-mortem is still of use.
	lifetime = 24 * time.Hour
)

// review moves an open probe on by what has happened in its conversation.
func (s *pass) review(p *Probe, c statedb.Conversation, runs []statedb.Finish) error {
	for !p.Settled() {
		e, detail := s.next(*p, c, runs)
		if e == "" {
			return nil
		}
		if err := s.apply(p, e, detail); err != nil {
			return err
		}
	}
	s.say("Post-mortem %s for %s is %s: %s.", p.ID, p.SessionKey, p.State, p.Detail)
	return nil
}

// apply is the only way a probe changes state. It stores the probe.
func (s *pass) apply(p *Probe, e probeEvent, detail string) (err error) {
	if p.State, err = table.Next(p.State, e); err != nil {
		return err
	}
	p.Detail = s.in.Excerpt(detail, maxText)
	return s.store.put(*p)
}

// next is the event that the evidence calls for, or "". The probe's own run comes first.
func (s *pass) next(p Probe, c statedb.Conversation, runs []statedb.Finish) (probeEvent, string) {
	var v verdict
	var reason string
	if i := slices.IndexFunc(runs, func(f statedb.Finish) bool { return f.RunID == p.RunID }); i >= 0 {
		v, reason = outcome(runs[i], c, s.aborts)
	} else if p.RunID != "" && c.Transcript.Of(p.RunID).Replied() {
		v = answered // the audit row lags
	}
	switch {
	case v == answered && p.Receipt:
		return confirm, "the Gateway sent the reply"
	case v == answered:
		return answer, "the agent replied, but its delivery was not confirmed"
	case v == deliberate:
		return cancel, "it was stopped on purpose"
	case c.SessionID != p.SessionID:
		return cancel, "the conversation was reset"
	}
	if why := cmp.Or(whyNotNeeded(p.Time, c, runs, s.aborts), s.whyForbidden(p.SessionKey, c, "")); why != "" {
		return cancel, why
	}
	switch {
	case s.Now().Sub(p.Time).Abs() > lifetime:
		return abandon, "a day has passed"
	case c.Running:
	case p.State == Pending && p.Attempts >= s.config.MaxAttempts:
		return abandon, fmt.Sprintf("no reply at attempt %d, the last: %s", p.Attempts, p.Detail)
	case p.State == Pending:
	case v == unanswered:
		return fail, reason
	case runUnrecorded(p, c, runs) && !p.Receipt:
		return fail, cmp.Or(p.Detail, "the Gateway has no record of the call")
	case s.Now().Sub(p.SentAt).Abs() <= lostAfter:
	case p.Receipt && v == "":
		return abandon, "the Gateway sent something, but has no record of how the run ended"
	case v == unclear:
		return cancel, "it was " + string(v)
	default:
		return fail, "its run was cut short and never resumed"
	}
	return "", ""
}

// runUnrecorded reports that the Gateway has recorded nothing of the probe's latest run.
func runUnrecorded(p Probe, c statedb.Conversation, runs []statedb.Finish) bool {
	return len(c.Transcript.Of(p.RunID)) == 0 &&
		!slices.ContainsFunc(runs, func(f statedb.Finish) bool { return f.RunID == p.RunID })
}
