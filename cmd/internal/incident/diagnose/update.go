package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// BlamedUpdate finds the update that failing turns, crashes or a lost channel began with.
// A fault of a provider, a login, the network or the host is put down to none.
func (i Installation) BlamedUpdate(ctx context.Context, inc incident.Incident, report check.Report) (u remedy.Update) {
	in, version, at := i.View.In, i.View.Program.Package().Version, i.View.Program.Installed()
	if time.Since(at).Abs() >= freshInstall || report.Status() != check.Fail || (!inc.Time.IsZero() && inc.Time.Before(at)) {
		return u
	}
	all, _ := i.Store.Whole() // one that cannot be read is no way back
	if n := slices.IndexFunc(all, func(s snapshot.Snapshot) bool { return openclaw.IsBefore(s.Version, version) }); n >= 0 {
		u.Before = all[n]
	}
	// A package is new after a restore or a reinstall too.
	isOlder := func(s snapshot.Snapshot) bool { return s.Version == version && s.Taken.Before(at) }
	from := cmp.Or(u.Before.Version, i.ReplacedVersion(ctx, inc, snapshot.Snapshot{}, version))
	if !openclaw.IsBefore(from, version) || slices.ContainsFunc(all, isOlder) || i.failedBefore(inc, at) {
		return remedy.Update{}
	}
	said, hasWorked := i.symptom(ctx, report, at)
	named := cause.Diagnose(openclaw.Failure{Kind: openclaw.Outage, Error: said}, cause.Install{}).Cause
	isOwn := (named == cause.BadRelease || named == cause.MissingModule) && len(i.blamePlugins(said, openclaw.Failure{})) == 0
	if report.IsDown() {
		isOwn = isOwn && strings.Contains(said, in.Redact(i.View.Program.Root))
	}
	if !isOwn && (cause.BlamesProvider(said) || named.IsOutside() || (report.IsDown() && said == "")) {
		return remedy.Update{}
	}
	if u.From, u.At, u.Convicted = from, at, isOwn || !hasWorked; hasWorked && !isOwn && !report.IsDown() {
		return remedy.Update{} // it did not begin with the update
	}
	return u
}

// failedBefore reports that the same kind of fault was there already.
func (i Installation) failedBefore(inc incident.Incident, at time.Time) bool {
	all, _ := incident.Open(i.Home).All(i.View.In.Name()) // the run reports a damaged one
	return slices.ContainsFunc(all, func(other incident.Incident) bool {
		return other.Failure.Kind == inc.Failure.Kind && other.Time.Before(at) && other.State.Open()
	})
}

// symptom is the error of what fails, and whether that has worked since a time. One failed turn shows too little.
func (i Installation) symptom(ctx context.Context, report check.Report, since time.Time) (said string, hasWorked bool) {
	in := i.View.In
	state, _ := in.ReadState(ctx) // a damaged database holds no evidence
	// A package is unpacked while the old Gateway still serves, so only what followed the next start counts.
	started := since
	if n := slices.IndexFunc(state.Boots, func(b statedb.Boot) bool { return b.Started.Before(since) }); n > 0 {
		started = state.Boots[n-1].Started
	}
	switch {
	case report.IsUnanswered():
		turns, _ := in.ReadTurns(ctx, started) // what cannot be read shows no answer
		// A turn that failed at the provider must not count against the release, whatever came after it.
		said = report.Of(check.Turns).Detail + "\n" + in.Redact(turns.EarlierFault)
		return said, turns.HasAnswered() || turns.Failed+turns.Waiting < 2
	case report.IsDegraded():
		health := in.Unchecked(i.View.Program).AskHealth(ctx, i.Home.Config.Checks.Timeout.Duration())
		return in.Redact(health.ChannelFaults()), i.View.ChannelsLastWorked().After(started)
	case report.IsDown():
		served := i.View.Served(state)
		return stacksOf(i.lastStart(ctx, slices.MaxFunc([]time.Time{since, served}, time.Time.Compare))), served.After(since)
	}
	return "", true
}

// putDownTo adds the update to a diagnosis that names no fault of the user's, with the way back.
func (i Installation) putDownTo(ctx context.Context, d cause.Diagnosis, u remedy.Update, install cause.Install) cause.Diagnosis {
	if u.From == "" || (d.Cause.IsSpecific() && !slices.Contains([]cause.ID{cause.BadRelease, cause.TurnsFailing}, d.Cause)) {
		return d
	}
	if u.Convicted && d.Cause != cause.BadRelease {
		d = cause.Named(cause.BadRelease, install, d.Evidence...)
	}
	d.Evidence = append(d.Evidence, fmt.Sprintf("it began after the update from %s to %s, at %s",
		u.From, install.Version, u.At.Local().Format("2006-01-02 15:04")))
	if u.Before.ID == "" {
		return d
	}
	words, note := []string{"restore", string(u.Before.ID)}, "  # goes back to "+u.From+", and asks first"
	if i.View.In.CheckReads(ctx, openclaw.PackageReading(u.Before.Reads)) != nil || len(u.Before.Reads) == 0 {
		words, note = append(words, "--state"), note+"; it sets aside what OpenClaw has stored since"
	}
	d.Lead(i.View.In.Command(words...) + note)
	return d
}
