package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/embedded"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// A Worker claims an installation, checks it and runs an agent on it, for a repair and for triage alike.
type Worker struct {
	Home  *home.Home
	Tell  event.Tell
	View  *intake.View
	CLI   openclaw.CLI  // with the Node that the last checks found to work
	Lease *claims.Lease // nil while it has no claim
}

// Claim takes the claim on the state folder and the package. attempts is how many subject has had.
func (w *Worker) Claim(ctx context.Context, subject string, attempts int) (err error) {
	in := w.View.In
	req := claims.Request{Installation: in.Name(), Resources: []string{in.StateDir}, Subject: subject, Attempts: attempts}
	if root := w.View.Program.Root; root != "" {
		req.Resources = append(req.Resources, root)
	}
	w.Lease, err = w.Home.Acquire(ctx, req)
	return err
}

// Reserve extends the claim to other homes. Call it before the first change.
func (w *Worker) Reserve(ctx context.Context) error {
	return w.Home.Reserve(ctx, w.Lease, w.View.In.StateDir)
}

// Release gives the claim back, if there is one.
func (w *Worker) Release(ctx context.Context, reason string) error {
	if w.Lease == nil {
		return nil
	}
	return w.Home.Release(ctx, w.Lease, reason)
}

// errUpdating means that OpenClaw's own updater or triage is at work.
var errUpdating = errors.New("wait for it to end")

// IsOthersWork reports an error that says only that a claim, or OpenClaw's own updater, is in the way.
func IsOthersWork(err error) bool {
	_, conflicts := errors.AsType[*claims.ConflictError](err)
	return conflicts || errors.Is(err, errUpdating)
}

// Refresh takes in what has happened since the view was taken. The next once or watch prints any diagnosis.
func (w *Worker) Refresh(ctx context.Context) {
	quiet := intake.Intake{Home: w.Home, Tell: func(event.Item) {}, Quiet: true}
	view, _ := quiet.Run(ctx, w.View.In.Reload()) // a fault of one source is for once and watch to report
	if view == nil {
		view = new(*w.View)
		view.In = w.View.In.Reload()
		view.Program = view.In.Locate(w.View.Program)
	}
	w.View, w.CLI.In, w.CLI.Program = view, view.In, view.Program
}

// RequireNoUpdate fails while OpenClaw's own updater is verifiably at work.
func (w *Worker) RequireNoUpdate(ctx context.Context) error {
	state, _ := w.View.In.ReadState(ctx) // its lease is read in any case
	if busy := w.View.Program.Busy(ctx, state.Runs, time.Now()); busy != nil && busy.Live {
		return fmt.Errorf("%s; %w", busy.Reason, errUpdating)
	}
	return nil
}

// WithClaim does work under the claim, unless OpenClaw is updating.
func (w *Worker) WithClaim(ctx context.Context, subject string, work func() error) error {
	if err := w.RequireNoUpdate(ctx); err != nil {
		return err
	}
	if err := w.Claim(ctx, subject, 0); err != nil {
		if conflict, ok := errors.AsType[*claims.ConflictError](err); ok && !conflict.Live() {
			return fmt.Errorf("%w; %s %s", err, blockedByClaim, conflict.Claim.ID)
		}
		return err
	}
	return errors.Join(work(), w.Release(ctx, subject+" ended"))
}

// Snapshots is the installation's store.
func (w *Worker) Snapshots() *snapshot.Store {
	store := snapshot.Open(w.Home, w.View.In)
	store.Progress = func(text string) { w.Tell.Say(event.Progress, w.View.In.Redact(text)) }
	return store
}

// Control stops and starts the Gateway, under the claim.
func (w *Worker) Control() openclaw.Control {
	return openclaw.Control{CLI: w.CLI, Lease: w.Lease, Patience: w.Home.Config.Checks.Timeout.Duration()}
}

// steadyTime is how long a Gateway that has been crashing must stay up to pass.
func (w *Worker) steadyTime(ctx context.Context) time.Duration {
	state, _ := w.View.In.ReadState(ctx) // a database that cannot be read records no crash
	return min(state.CrashesAfter(time.Now()), w.Home.Config.Checks.Timeout.Duration())
}

// CheckRequest says what the checks of an incident must measure.
func (w *Worker) CheckRequest(ctx context.Context, inc incident.Incident) check.Request {
	v := w.View
	update := completion(inc, v.Program.Package().Version, v.Runs)
	return check.Request{
		In: v.In, Program: v.Program, Limit: w.Home.Config.Checks.Timeout.Duration(), Gateway: w.expectGateway(ctx, inc),
		Cause: inc.RecordedDiagnosis().Cause, Since: inc.Time, Pending: update != "" && update != incident.Complete,
		Channels: inc.Failure.Kind == openclaw.Degraded,
	}
}

// RecheckRequest is CheckRequest after a change, which must not pass by taking something
// away. began is the version that was installed before it, and inc.Report the checks then.
func (w *Worker) RecheckRequest(ctx context.Context, inc incident.Incident, began string) check.Request {
	req := w.CheckRequest(ctx, inc)
	// Going back to the version before the update is fair. Going further is not.
	req.Floor = cmp.Or(inc.Baseline, began)
	if order, ok := openclaw.CompareVersions(began, req.Floor); ok && order < 0 {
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

// Check measures the installation. It fails only if ctx ends.
func (w *Worker) Check(ctx context.Context, req check.Request) (check.Report, error) {
	w.Tell.Say(event.Progress, "Checking the installation...")
	report, cli := check.Run(ctx, req)
	if ctx.Err() != nil {
		return check.Report{}, context.Cause(ctx)
	}
	w.CLI = cli
	return report, nil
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
