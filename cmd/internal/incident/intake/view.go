package intake

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// StoppedByOperator is why a claim is released when the Gateway's service was
// stopped during it. That stop was on purpose, though it lies inside a claim.
const StoppedByOperator = "the Gateway's service was stopped during the repair"

// A View is an installation as intake last saw it.
type View struct {
	In       *openclaw.Installation
	Program  openclaw.Program
	Version  string        // the last version seen installed
	Runs     []statedb.Run // the ledger, newest first
	LastBoot *statedb.Boot
	Newest   Newest
	Warnings []string // faults that still stand

	unreadable bool
	patrol     patrolMemory
	claims     *claims.Store
}

// Newest is the latest failure that supersedes earlier ones.
type Newest struct {
	ID   incident.ID `json:"id"`
	Time time.Time   `json:"time"`
}

// Supersedes reports whether the newest failure replaces inc.
func (n Newest) Supersedes(inc incident.Incident) bool {
	older := inc.Time.Before(n.Time) || (inc.Time.Equal(n.Time) && inc.ID < n.ID)
	return older && inc.ID != n.ID && !inc.Reopened.After(n.Time)
}

// Reason is why an incident was superseded.
func (n Newest) Reason() string { return "replaced by the newer failure " + string(n.ID) }

// Look returns the view as of the last intake. Beside an error, that is a blank one. It writes nothing.
func Look(h *home.Home, in *openclaw.Installation) (*View, error) {
	_, m, err := readMemory(h.InstallationDir(in), nil)
	if err != nil {
		m = memory{Unreadable: true}
	}
	m.locate(in)
	return newView(h, in, m), err
}

// Now is Look with the state database read afresh, and does without a journal that cannot be read. It writes nothing.
func Now(ctx context.Context, h *home.Home, in *openclaw.Installation) *View {
	v, _ := Look(h, in)
	state, err := in.ReadState(ctx)
	v.unreadable = err != nil && !errors.Is(err, fs.ErrNotExist)
	if !v.unreadable {
		v.Runs, v.LastBoot = redactedHistory(in, state)
	}
	return v
}

// DownSince is when the patrol first found the Gateway down, in an unbroken series. It is zero if it has not.
func (v *View) DownSince() time.Time { return v.patrol.DownSince }

// FailingSince is the same for a channel that fails.
func (v *View) FailingSince() time.Time { return v.patrol.Channels.FailingSince }

// Served is the start of the last Gateway that is known to have worked. What was written before it has served.
func (v *View) Served(state statedb.State) time.Time {
	return slices.MaxFunc([]time.Time{v.patrol.Served, state.LastServed()}, time.Time.Compare)
}

// Blank is the view of an installation that intake could not look at.
func Blank(h *home.Home, in *openclaw.Installation) *View {
	m := memory{Unreadable: true}
	m.locate(in)
	return newView(h, in, m)
}

func (p *pass) view() *View { return newView(p.Home, p.in, p.journal.memory) }

func newView(h *home.Home, in *openclaw.Installation, m memory) *View {
	in.SawReady(m.Patrol.Ready)
	return &View{
		In: in, Program: in.Locate(m.Program), Version: m.Version, Runs: m.Runs, LastBoot: m.LastBoot, Newest: m.Newest,
		Warnings: slices.Sorted(maps.Values(m.Warnings)), unreadable: m.Unreadable, patrol: m.Patrol, claims: h.Claims,
	}
}

// InstallStamp changes when the installed package, the config or the ledger does.
func (v *View) InstallStamp() string {
	stamp := v.Program.Stamp() + osutil.Stamp(v.In.ConfigPath)
	if len(v.Runs) > 0 {
		stamp += v.Runs[0].ID + v.Runs[0].Status
	}
	return stamp
}

// Run finds a run in the ledger.
func (v *View) Run(id string) (statedb.Run, bool) { return findRun(v.Runs, id) }

func findRun(runs []statedb.Run, id string) (statedb.Run, bool) {
	if i := slices.IndexFunc(runs, func(r statedb.Run) bool { return r.ID == id }); i >= 0 {
		return runs[i], true
	}
	return statedb.Run{}, false
}

// Diagnose names the cause of a redacted failure, with next steps that fit this install.
func (v *View) Diagnose(f openclaw.Failure, target string) cause.Diagnosis {
	return cause.Diagnose(f, v.Install(target))
}

// Install is what the next steps of a diagnosis must fit.
func (v *View) Install(target string) cause.Install {
	at := v.In.Address()
	return cause.Install{
		Manager: v.Program.Manager(), Prefix: v.Program.Prefix(), Root: v.Program.Root,
		Profile: at.Profile, StateDir: at.StateDir, Version: v.Version, Target: target,
	}
}

// DiagnoseReport names the cause of what fails now. ok is false if nothing is known to.
func (v *View) DiagnoseReport(r check.Report) (d cause.Diagnosis, ok bool) {
	f := r.Failure()
	// With no Node at all the CLI's check is unknown, since cron's PATH may be to blame.
	if cli := r.Of(check.CLI); cli.Status == check.Unknown && v.Program.CLI != "" {
		f.Error = cli.Detail
	}
	d = v.Diagnose(f, "")
	return d, r.Status() == check.Fail || (f.Error != "" && d.Cause == cause.NodeUnsupported)
}

// Gateway says whether the Gateway is meant to be running.
func (v *View) Gateway(ctx context.Context) check.Expectation {
	return check.Expect(v.In, check.History{
		Last: v.LastBoot, Unreadable: v.unreadable,
		Work:    func() []check.Span { return v.workSpans(ctx) },
		Service: func() service.State { return v.In.Unchecked(v.Program).ServiceState(ctx) },
	})
}

// workSpans are the times in which an update or one of our attempts may have stopped the Gateway.
func (v *View) workSpans(ctx context.Context) []check.Span {
	var spans []check.Span
	for _, run := range v.Runs {
		span := check.Span{From: run.Started, To: run.Finished}
		if span.To.IsZero() {
			// The updater records its progress, stops the Gateway, and may die before it records more.
			span.To = run.Updated.Add(time.Minute)
		}
		spans = append(spans, span)
	}
	// Unreadable claims leave the Gateway stopped, which is the safe side.
	held, _ := v.claims.List(ctx, v.LastBoot.Ended.Add(-24*time.Hour))
	for _, c := range held {
		span, ok := attemptSpan(c)
		if ok && c.Installation == v.In.Name() && c.History[len(c.History)-1].Reason != StoppedByOperator {
			spans = append(spans, span)
		}
	}
	return spans
}

// attemptSpan is when a claim's attempt was at work. Without a receipt or a
// live process its end is not known, and it has no span: else a fence would
// swallow every later failure.
func attemptSpan(c claims.Claim) (check.Span, bool) {
	switch {
	case c.Attempted.IsZero() || c.State == claims.Fenced:
		return check.Span{}, false
	case c.State.Open():
		return check.Span{From: c.Attempted}, c.Live()
	}
	return check.Span{From: c.Attempted, To: c.Emptied}, c.Proof != claims.ProofNone
}
