package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/embedded"
	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/diagnose"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// A Worker is a site with its view, for a repair, an update and triage alike.
type Worker struct {
	change.Site
	Tell event.Tell
	View *intake.View
}

// NewWorker returns one that has no claim yet.
func NewWorker(h *home.Home, view *intake.View, tell event.Tell) *Worker {
	w := &Worker{Tell: tell, View: view}
	w.Home, w.CLI, w.Say = h, view.In.Unchecked(view.Program), func(text string) { tell.Say(event.Progress, text) }
	return w
}

// See replaces the view.
func (w *Worker) See(view *intake.View) {
	w.View, w.CLI.In, w.CLI.Program = view, view.In, view.Program
}

// Refresh takes in what has happened since the view was taken. The next once or watch prints any diagnosis.
func (w *Worker) Refresh(ctx context.Context) {
	view, _ := intake.Quietly(w.Home).Run(ctx, w.View.In.Reload()) // a fault of one source is for once and watch to report
	if view == nil {
		view = new(*w.View)
		view.In = w.View.In.Reload()
		view.Program = view.In.Locate(w.View.Program)
	}
	w.See(view)
}

// Installation is what a diagnosis looks at.
func (w *Worker) Installation() diagnose.Installation {
	return diagnose.Installation{Home: w.Home, View: w.View, Store: w.Snapshots(), Node: w.CLI.Node}
}

// Finish ends what an earlier run left unfinished. It needs the claim.
func (w *Worker) Finish(ctx context.Context) error {
	if !w.Unfinished() {
		return nil
	}
	defer w.Refresh(ctx)
	return w.Resume(ctx, func(text string) { w.Tell.Say(event.Remark, text) })
}

// Describe words the restores that stand, given oldest first, for an attempt's record.
func (w *Worker) Describe(restores []snapshot.Restore) (all []incident.Restore, advice []string) {
	for _, r := range restores {
		done := incident.Restore{
			ID: string(r.ID), Snapshot: string(r.Snapshot), Summary: w.View.In.Redact(r.Summary()), SetAside: r.SetAside(),
		}
		lines := r.Advice(w.View.In)
		if r.WentBack() {
			done.From, done.To = r.Before.Version, r.After.Version
			history, _ := w.Snapshots().History() // the restore itself reports a record that it could not write
			if times := snapshot.RolledBack(history, done.From); times > 1 {
				lines = append(lines, fmt.Sprintf("%s has now been rolled back %d times.", done.From, times))
			}
		}
		all = append(all, done)
		advice = append(advice, slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(advice, line) })...)
	}
	return all, advice
}

// steadyTime is how long a Gateway that has been crashing must stay up to pass.
func (w *Worker) steadyTime(ctx context.Context) time.Duration {
	state, _ := w.View.In.ReadState(ctx) // a database that cannot be read records no crash
	if state.CrashesAfter(time.Now()) == 0 {
		return 0
	}
	// State that has gone back lacks the end of the start that it was copied in, which is no crash.
	history, _ := w.Snapshots().History() // without it the watch is only longer
	if i := slices.IndexFunc(history, func(step snapshot.Restore) bool { return step.Has(snapshot.State) }); i >= 0 {
		state.Boots = slices.DeleteFunc(state.Boots, func(b statedb.Boot) bool { return b.Started.Before(history[i].Started) })
	}
	return min(state.CrashesAfter(time.Now()), w.Home.Config.Checks.Timeout.Duration())
}

// CheckRequest says what the checks of an incident must measure.
func (w *Worker) CheckRequest(ctx context.Context, inc incident.Incident) check.Request {
	v := w.View
	update := completion(inc, v.Program.Package().Version, v.Runs)
	return check.Request{
		In: v.In, Program: v.Program, Limit: w.Home.Config.Checks.Timeout.Duration(), Gateway: w.expectGateway(ctx, inc),
		Cause: inc.RecordedDiagnosis().Cause, Since: inc.Time, Pending: update != "" && update != incident.Complete,
		Channels: inc.Failure.Kind == openclaw.Degraded, Tolerated: w.Tolerated(), Command: w.Home.Config.Checks.Command,
		Turns: inc.Failure.Kind == openclaw.Unanswered, NeedsAnswer: inc.Failure.Kind == openclaw.Unanswered,
	}
}

// Tolerated lists the errors of Doctor's that the Gateway served with at the last snapshot.
func (w *Worker) Tolerated() []string {
	upkeep, _, _ := w.Snapshots().Upkeep() // one that cannot be read names none
	return upkeep.Tolerated
}

// RecheckRequest is CheckRequest after a change, which must not pass by taking something
// away. began is the version that was installed before it, and inc.Report the checks then.
func (w *Worker) RecheckRequest(ctx context.Context, inc incident.Incident, began string) check.Request {
	req := w.CheckRequest(ctx, inc)
	// Going back to the version before the update is fair. Going further is not.
	req.Floor = cmp.Or(inc.Baseline, began)
	if openclaw.IsBefore(began, req.Floor) {
		req.Floor = began
	}
	if back := inc.WentBack(); back != nil {
		req.Floor = back.To
	}
	if inc.Report != nil && inc.Report.Of(check.Gateway).Status == check.Fail && !req.Gateway.Running {
		// Removing its service, or calling it remote, does not mend a Gateway.
		req.Gateway = check.Expectation{Running: true}
	}
	return req
}

// An AgentJob is one agent's work on the installation.
type AgentJob struct {
	Agent           agent.Agent
	Prompt, LogPath string
	// Grant is nil for an agent that keeps its own permissions.
	Grant *agent.Grant
	// LeaveService keeps the agent from starting or stopping the Gateway.
	LeaveService bool
	// These are as in agent.Turn.
	OnEvent func(agent.Event)
	OnTurn  func(agent.Supervised)
	Veto    func(agent.Result) bool
}

// RunAgent runs a supervised turn within the config's limits on a repair. It
// returns no error only once the agent's processes are proven gone.
func (w *Worker) RunAgent(ctx context.Context, job AgentJob) (agent.Supervised, error) {
	turn, log, err := w.Home.NewTurn(w.View.In, job.LogPath)
	if err != nil {
		return agent.Supervised{}, err
	}
	defer log.Close()

	cli, limits := w.CLI, w.Home.Config.Repair
	cli.LeaveService = job.LeaveService
	turn.Agent, turn.Prompt, turn.Dir, turn.Env, turn.Grant = job.Agent, job.Prompt, cli.Dir(), cli.Env(), job.Grant
	turn.Timeout, turn.MaxCostUSD = limits.Timeout.Duration(), limits.MaxCostUSD
	turn.OnEvent, turn.OnTurn, turn.Veto = job.OnEvent, job.OnTurn, job.Veto
	switch {
	case job.Agent.Name == agent.Embedded:
		roots := embedded.ForRepair(w.View.In, w.View.Program, "").Roots
		turn.Guard.Dir, turn.Guard.Scope, turn.Guard.KeepServices = roots[0], nonEmpty(roots[1:]), true
		turn.Timeout = min(turn.Timeout, embedded.TurnLimit)
	case job.Grant != nil:
		turn.Guard.Dir, turn.Guard.Scope = job.Grant.StateDir, nonEmpty(job.Grant.Writable)
		turn.Guard.KeepServices = job.LeaveService
	default:
		turn.Guard = nil
	}

	s, err := agent.Supervise(ctx, w.Lease, turn)
	if len(s.Turns) == 0 {
		return s, fmt.Errorf("%s could not be launched: %w", job.Agent.Name.Title(), err)
	}
	return s, err
}

func nonEmpty(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "" })
}
