package repair

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// remedyLimit is the time one remedy may take.
const remedyLimit = 10 * time.Minute

// A remedy is a safe command, fitted to this installation.
type remedy struct {
	kind     cause.Remedy
	label    string
	argv     []string
	restarts bool // the Gateway may be starting afterwards
}

// nextRemedy picks the first untried remedy that can run now, for the
// incident's cause or for what the checks show. It returns nil if none is left.
func (a *attempt) nextRemedy(ctx context.Context) *remedy {
	if !a.Home.Config.Repair.Remedies {
		return nil
	}
	now := a.view.Diagnose(a.inc.Report.Failure(), a.inc.Target)
	// Whatever was mended, a Gateway that is down will not notice by itself. A
	// restart alters no file, so it comes before what the checks alone suggest.
	for _, kind := range slices.Concat(a.inc.Diagnosis.Cause.Remedies(), []cause.Remedy{cause.GatewayRestart}, now.Cause.Remedies()) {
		if a.tried[kind] {
			continue
		}
		if r := a.fit(ctx, kind); r != nil {
			return r
		}
	}
	return nil
}

func (a *attempt) fit(ctx context.Context, kind cause.Remedy) *remedy {
	report := a.inc.Report
	if kind == cause.Reinstall {
		return a.reinstall()
	}
	if report.Of(check.CLI).Status != check.Pass {
		return nil
	}
	var args []string
	switch kind {
	case cause.DoctorFix:
		args = []string{"doctor", "--fix", "--non-interactive"}
	case cause.UpdateRepair:
		if args = []string{"update", "repair", "--yes"}; !a.mayRestart(ctx) {
			args = append(args, "--no-restart")
		}
	case cause.GatewayRestart:
		down := report.Of(check.Gateway).Status == check.Fail || report.Of(check.RPC).Status == check.Fail
		// A Gateway cannot start on a config that Doctor rejects.
		if !down || report.Of(check.Doctor).Status == check.Fail || !a.mayRestart(ctx) {
			return nil
		}
		args = []string{"gateway", "restart"}
	default:
		return nil
	}
	return &remedy{kind: kind, label: "openclaw " + shell.Join(args...), argv: a.cli.Argv(args...), restarts: kind == cause.GatewayRestart}
}

// reinstall restores a package with missing files, at the same version, through the manager that owns it.
func (a *attempt) reinstall() *remedy {
	if !a.Home.Config.Repair.Reinstall || !a.missingFiles() {
		return nil
	}
	argv := a.view.Program.Reinstall(a.view.Version)
	if argv == nil {
		return nil
	}
	label := a.view.In.Redact(shell.Join(argv...))
	if argv[0] = a.cli.LookPath(argv[0]); argv[0] == "" {
		return nil
	}
	if filepath.Ext(argv[0]) == ".cmd" {
		argv = append([]string{a.cli.Node, filepath.Join(filepath.Dir(argv[0]), "node_modules", "npm", "bin", "npm-cli.js")}, argv[1:]...)
	}
	return &remedy{kind: cause.Reinstall, label: label, argv: argv}
}

func (a *attempt) missingFiles() bool {
	report := a.inc.Report
	return report.Host.MissingFiles() || a.view.Diagnose(report.Failure(), "").Cause == cause.MissingModule
}

// repairCLI keeps Doctor from starting a Gateway that must stay stopped.
func (a *attempt) repairCLI(ctx context.Context) openclaw.CLI {
	cli := a.cli
	cli.LeaveService = a.Options.NoRestart || a.staysStopped(ctx)
	return cli
}

// runRemedy returns an error only if the attempt cannot go on.
func (a *attempt) runRemedy(ctx context.Context, r *remedy) error {
	// A restart that failed may work once something else has been mended.
	a.tried[cause.GatewayRestart] = false
	a.tried[r.kind] = true
	a.Tell.Say(event.Progress, "Running "+r.label+"...")
	out, err := a.repairCLI(ctx).Exec(ctx, a.lease, remedyLimit, a.Home.Config.Repair.Grace.Duration(), r.argv)
	done := incident.Remedy{Command: r.label}
	switch {
	case err != nil:
		done.Fault = a.view.In.Excerpt(err.Error(), 300)
	case out.ExitCode != 0 || out.Signal != "":
		done.Fault = a.view.In.Excerpt(out.Complaint(), 300)
	}
	what := "ran " + r.label
	if done.Fault != "" {
		what += ", which failed"
	}
	a.say(what)
	if ctx.Err() == nil && !errors.Is(err, keeper.ErrUnproven) && !errors.Is(err, claims.ErrFenced) {
		err = nil
	}
	return errors.Join(err, a.change(func(inc *incident.Incident) error {
		last := inc.LastAttempt()
		last.Remedies = append(last.Remedies, done)
		inc.Note(what)
		return nil
	}))
}
