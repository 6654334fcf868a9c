package intake

import (
	"context"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// turnsMemory is what the patrol remembers of a serving Gateway's turns.
type turnsMemory struct {
	Stamp    string    `json:"stamp,omitempty"` // of what was read; "" while a waiting message may become overdue
	Answered time.Time `json:"answered,omitzero"`
	Trouble  string    `json:"trouble,omitempty"`
	Reported bool      `json:"reported,omitempty"` // its cause has an incident, and no turn has been answered since
}

// noteTurns reads the turns, if any may have ended.
func (p *patrol) noteTurns(ctx context.Context, started time.Time) {
	m, stamp := &p.Turns, p.In.TurnsStamp()
	if m.Stamp == stamp {
		return
	}
	turns, _ := p.In.ReadTurns(ctx, started) // what cannot be read shows no trouble
	m.Stamp = stamp
	if turns.Waiting > 0 && !turns.Stuck {
		m.Stamp = ""
	}
	if !turns.Answered.Equal(m.Answered) && !turns.Answered.IsZero() {
		m.Answered, m.Reported = turns.Answered.UTC(), false
	}
	trouble := p.In.Excerpt(turns.Trouble(), 600)
	if m.Reported && trouble != "" && trouble != m.Trouble && !isSameCause(trouble, m.Trouble) {
		m.Reported = false
	}
	m.Trouble = trouble
}

// isSameCause compares two accounts of failing turns.
func isSameCause(a, b string) bool {
	causeOf := func(text string) cause.ID {
		return cause.Diagnose(openclaw.Failure{Kind: openclaw.Unanswered, Error: text}, cause.Install{}).Cause
	}
	id := causeOf(a)
	return id == causeOf(b) && (id != cause.TurnsFailing || cause.BlamesProvider(a) == cause.BlamesProvider(b))
}

func (p *patrol) turnsFail(ctx context.Context) (f openclaw.Failure, _ check.Name) {
	if p.status.Down != nil || p.Turns.Trouble == "" || p.Turns.Reported || !p.undisturbed(ctx, p.View) {
		return f, ""
	}
	p.Turns.Reported = true
	return openclaw.Failure{Kind: openclaw.Unanswered, Error: "The Gateway is ready, but " + p.Turns.Trouble}, check.Turns
}

// Answered is when the patrol last saw a turn answered, or zero.
func (v *View) Answered() time.Time { return v.patrol.Turns.Answered }
