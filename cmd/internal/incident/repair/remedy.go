package repair

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// remedyLimit is the time one remedy may take.
const remedyLimit = 10 * time.Minute

// A command is a remedy, fitted to this installation.
type command struct {
	label string
	argv  []string
}

func (h *repairRun) command(remedy cause.Remedy, f facts) command {
	if remedy == cause.UpdateRepair && openclaw.LacksUpdateRepair(h.View.Version) {
		remedy = cause.DoctorFix
	}
	var args []string
	switch remedy {
	case cause.Reinstall:
		return *f.reinstall
	case cause.DoctorFix:
		args = []string{"doctor", "--fix", "--non-interactive"}
	case cause.GatewayRestart:
		args = []string{"gateway", "restart"}
	case cause.UpdateRepair:
		args = []string{"update", "repair", "--yes"}
		if whyNoRestart(f) != none {
			args = append(args, "--no-restart")
		}
	}
	return command{label: "openclaw " + shell.Join(args...), argv: h.CLI.Argv(args...)}
}

// reinstallCommand installs the same version again, through the manager that owns it. It is nil if there is no way.
func (h *repairRun) reinstallCommand() *command {
	argv := h.View.Program.Reinstall(h.View.Version)
	found := h.CLI.ManagerArgv(argv...)
	if found == nil {
		return nil
	}
	return &command{label: h.View.In.Redact(shell.Join(argv...)), argv: found}
}

// mustLeaveService reports that nothing we run may start the Gateway, as Doctor otherwise would.
func (f facts) mustLeaveService() bool { return f.options.NoRestart || f.gateway.staysStopped }

// willRun notes that a program is about to change the installation.
func (p *progress) willRun(mayStartGateway bool) {
	// A restart that failed may work once something else has been mended.
	p.tried = slices.DeleteFunc(slices.Clone(p.tried), func(r cause.Remedy) bool { return r == cause.GatewayRestart })
	p.markChanged(mayStartGateway)
}

// runRemedy returns an error only if the attempt cannot go on.
func (h *repairRun) runRemedy(ctx context.Context, remedy cause.Remedy, f facts) error {
	if in := h.View.In; remedy == cause.GatewayRestart && (in.Commands().IsSet() || in.RestartsAsChild()) {
		return h.runFix(ctx, fix{kind: startGateway}, f)
	}
	h.progress.willRun(remedy == cause.GatewayRestart)
	h.progress.tried = append(h.progress.tried, remedy)
	h.progress.agent = notAsked // a remedy may change which agent can run
	_, err := h.runCommand(ctx, h.command(remedy, f), f.mustLeaveService())
	return err
}

// runCommand runs and records a command. It returns an error only if the attempt cannot go on.
func (h *repairRun) runCommand(ctx context.Context, c command, leaveService bool) (worked bool, err error) {
	cli := h.CLI
	cli.LeaveService = leaveService
	h.Tell.Say(event.Progress, "Running "+c.label+"...")
	out, err := cli.Exec(ctx, h.Lease, remedyLimit, h.Home.Config.Repair.Grace.Duration(), c.argv)
	done := incident.Remedy{Command: c.label}
	switch {
	case err != nil:
		done.Fault = h.View.In.Excerpt(err.Error(), 300)
	case out.ExitCode != 0 || out.Signal != "":
		done.Fault = h.View.In.Excerpt(out.Complaint(), 300)
	}
	what := "ran " + c.label
	if done.Fault != "" {
		what += ", which failed"
	}
	if ctx.Err() == nil && !isUnproven(err) {
		err = nil
	}
	return done.Fault == "", errors.Join(err, h.recordRemedy(done, what))
}

func (h *repairRun) recordRemedy(done incident.Remedy, what string) error {
	h.note(what)
	return h.change(func(inc *incident.Incident) error {
		last := inc.LastAttempt()
		last.Remedies = append(last.Remedies, done)
		inc.Note(what)
		return nil
	})
}
