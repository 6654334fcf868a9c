package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/prompt"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/setup"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

func (a *app) setupCommand() *cobra.Command {
	cmd := a.schedulerCommand("", "Run clawtriage unattended, with the best scheduler here")
	cmd.AddCommand(
		a.schedulerCommand(setup.Cron, "Run once every minute from your crontab"),
		a.schedulerCommand(setup.Systemd, "Run watch as a systemd user service"),
		a.schedulerCommand(setup.Launchd, "Run watch as a launchd agent"),
		a.setupPluginCommand(),
		a.setupCheckCommand(),
	)
	return cmd
}

// setupFlags are those of everything that setup installs.
type setupFlags struct{ print, remove bool }

func (f *setupFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.print, "print", false, "only show what would be installed")
	cmd.Flags().BoolVar(&f.remove, "remove", false, "undo it")
}

func (f setupFlags) open(a *app) (*home.Home, *openclaw.Installation, error) {
	switch {
	case f.print && f.remove:
		return nil, nil, errors.New("--print and --remove exclude each other")
	case f.print:
		return a.open(toRead)
	case f.remove:
		return a.open(toRecord)
	}
	return a.open(toAct)
}

// schedulerCommand picks the scheduler if s is "".
func (a *app) schedulerCommand(s setup.Scheduler, short string) *cobra.Command {
	var flags setupFlags
	cmd := a.profilesCommand(cmp.Or(string(s), "setup"), short,
		func(a *app, cmd *cobra.Command) (any, error) { return a.setup(cmd, s, flags) })
	new(choices).addTo(cmd)
	flags.addTo(cmd)
	return cmd
}

func (a *app) setup(cmd *cobra.Command, s setup.Scheduler, flags setupFlags) (any, error) {
	h, in, err := flags.open(a)
	if err != nil {
		return nil, err
	}
	ctx, target := cmd.Context(), setup.Target{Home: h, In: in}
	if s == "" {
		s = target.Pick(ctx)
	}
	if flags.remove {
		result, err := target.Remove(ctx, s)
		if err != nil {
			return nil, err
		}
		a.saySetup(result, "Removed: ", "Nothing to remove: ")
		return result, nil
	}
	earlier, err := target.Installed()
	if err != nil {
		a.screen.Warn("the earlier choices cannot be kept: " + err.Error())
	}
	chosen, err := mergeChoices(earlier, cmd.Flags())
	if err != nil {
		return nil, err
	}
	isSettled := chosen.options.Restore || h.Config.Restore.Enabled || cmd.Flags().Changed("restore")
	if !isSettled && !flags.print {
		chosen.options.Restore = a.offerRestore(ctx, target)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	job, err := a.newJob(chosen)
	if err != nil {
		return nil, err
	}
	if flags.print {
		return a.printSetup(target, s, job)
	}
	if chosen.options.Restore || h.Config.Restore.Enabled {
		a.takeFirstSnapshot(ctx)
	}
	result, err := target.Install(ctx, s, job)
	if err != nil {
		return nil, err
	}
	a.saySetup(result, "Installed: ", "Already installed: ")
	a.screen.Say("%s", describeChoices(job, h.Config.Restore.Enabled))
	if s == setup.Systemd {
		if err := target.Lingering(ctx); err != nil {
			a.screen.Warn(err.Error() + "; run: loginctl enable-linger")
		}
	}
	a.screen.Note("See whether it will work unattended: %s", in.Command("setup", "check"))
	return result, nil
}

// takeFirstSnapshot protects the installation from now on, rather than once it has settled.
func (a *app) takeFirstSnapshot(ctx context.Context) {
	h, in, err := a.open(toRecord)
	if err != nil {
		return // setup has met the same fault
	}
	store := snapshot.Open(h, in)
	if _, err := store.Find(""); err == nil {
		return
	}
	snap, err := a.byHand(h, in).Snapshot(ctx, false)
	if snap.ID == "" {
		a.screen.Warn(in.Redact(err.Error()) + "; one is taken once OpenClaw works")
	} else {
		a.screen.SnapshotTaken(describeSnapshot(store, snap))
	}
}

// offerRestore asks whether to add --restore, if there is someone to ask and something to copy.
func (a *app) offerRestore(ctx context.Context, target setup.Target) bool {
	if !a.canAsk() {
		return false
	}
	size := target.SnapshotSize()
	if size == 0 {
		return false
	}
	a.screen.Note("With --restore, clawtriage keeps a snapshot of OpenClaw and puts back what breaks, offline and with no agent.\n"+
		"It takes about %s in %s, and as much again for the version before.", humanize.IBytes(uint64(size)), target.Home.Dir)
	return prompt.Consent(ctx, a.screen, "Add --restore?")
}

func (a *app) printSetup(target setup.Target, s setup.Scheduler, job setup.Job) (any, error) {
	result, err := target.Print(s, job)
	if err != nil {
		return nil, err
	}
	a.screen.Say("%s", strings.TrimSuffix(result.Text, "\n"))
	if result.Update != nil {
		a.screen.Say("%s", strings.TrimSuffix(result.Update.Text, "\n"))
	}
	return result, nil
}

func (a *app) saySetup(result setup.Result, changed, unchanged string) {
	if result.Changed {
		a.screen.Say("%s%s", changed, result.Where)
	} else {
		a.screen.Say("%s%s", unchanged, result.Where)
	}
	switch update := result.Update; {
	case update == nil:
	case update.Text == "":
		a.screen.Say("Removed: %s", update.Where)
	default:
		a.saySetup(*update, changed, unchanged)
	}
}
