package alert

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

const (
	// trouble is the kind of alert that is about clawtriage itself.
	trouble = "trouble"
	// TroubleRepeat is how often lasting trouble is told again.
	TroubleRepeat = 24 * time.Hour
	// UnstoredRepeat is how often a failure that cannot be stored is.
	UnstoredRepeat = 30 * 24 * time.Hour
)

// An Unstored sends the alerts that the stores cannot hold. It is safe for concurrent use.
type Unstored struct {
	home   *home.Home
	in     *openclaw.Installation
	direct *notify.Direct
}

// NewUnstored does no I/O.
func NewUnstored(h *home.Home, in *openclaw.Installation) *Unstored {
	return &Unstored{h, in, notify.NewDirect(h, in)}
}

// Trouble tells of trouble of our own. key is the same while the trouble is.
func (u *Unstored) Trouble(ctx context.Context, key, text string) {
	u.direct.Send(ctx, notify.Event{
		ID: notify.EventID(u.in, trouble+" "+key), Kind: trouble, Time: time.Now().UTC(),
		Text: notify.Origin(u.in) + ": it has trouble of its own, and may miss a failure or leave one unrepaired.\n" +
			"Why: " + brief(u.in.Redact(text)) + "\nDetails: " + u.in.Command("setup", "check") +
			". This is repeated daily while it lasts.",
	}, TroubleRepeat)
}

// Failure tells of one that was diagnosed, but could not be filed as an incident.
func (u *Unstored) Failure(ctx context.Context, inc incident.Incident) {
	lines := []string{
		notify.Origin(u.in) + ": " + failure(inc) + " needs you.",
		"Cause: " + string(inc.Diagnosis.Cause) + ": " + brief(inc.Diagnosis.Summary),
	}
	lines = append(lines, nextSteps(inc)...)
	lines = append(lines, "No repair starts until clawtriage can record it in "+u.home.Dir+".")
	u.send(ctx, notify.Event{Kind: diagnosed, Subject: string(inc.ID), Time: inc.Time, Text: strings.Join(lines, "\n")})
}

// Unposted sends the alerts that a has due, but could not put in the outbox.
func (u *Unstored) Unposted(ctx context.Context, a *Alerter) {
	if !notify.Enabled(u.home) {
		return
	}
	var m memory
	if _, err := home.Load(a.path, format, &m); err != nil || m.Since.IsZero() {
		m = memory{Since: time.Now().Add(-history)}
	}
	s := a.newScan(m)
	s.now = s.now.Add(firstChecks) // it does not wait for checks, which may never run
	_ = s.read(ctx, u.home)        // what it could read is told
	for _, e := range slices.Concat(m.Pending, s.events) {
		if !notify.Open(u.home).Posted(e) {
			u.send(ctx, e)
		}
	}
}

func (u *Unstored) send(ctx context.Context, e notify.Event) {
	if e.Kind == diagnosed { // it is one alert, however far the incident was stored
		e.ID = notify.EventID(u.in, diagnosed+" "+e.Subject)
	}
	u.direct.Send(ctx, e, UnstoredRepeat)
}
