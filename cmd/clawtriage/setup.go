package main

import (
	"context"
	"errors"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/prompt"
	"github.com/clawtriage/clawtriage/cmd/internal/setup"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

func (a *app) setupCommand() *cobra.Command {
	cmd := a.schedulerCommand("", "Run clawtriage unattended, with the best scheduler here")
	cmd.Use = "setup"
	cmd.AddCommand(
		a.schedulerCommand(setup.Cron, "Run once every minute from your crontab"),
		a.schedulerCommand(setup.Systemd, "Run watch as a systemd user service"),
		a.schedulerCommand(setup.Launchd, "Run watch as a launchd agent"),
		a.setupPluginCommand(),
		a.setupCheckCommand(),
	)
	return cmd
}

type setupFlags struct {
	given         *pflag.FlagSet
	print, remove bool
}

func (f setupFlags) access() access {
	switch {
	case f.print:
		return toRead
	case f.remove:
		return toRecord
	}
	return toAct
}

// schedulerCommand picks the scheduler if s is "".
func (a *app) schedulerCommand(s setup.Scheduler, short string) *cobra.Command {
	var flags setupFlags
	cmd := &cobra.Command{Use: string(s), Short: short, Args: arguments(0, 0)}
	each := a.allProfilesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return each(func(a *app) (any, error) {
			result, err := a.setup(cmd.Context(), s, flags)
			if err != nil {
				return nil, err
			}
			return result, nil
		})
	}
	flags.given = cmd.Flags()
	new(choices).addTo(cmd)
	cmd.Flags().BoolVar(&flags.print, "print", false, "only show what would be installed")
	cmd.Flags().BoolVar(&flags.remove, "remove", false, "undo it")
	return cmd
}

func (a *app) setup(ctx context.Context, s setup.Scheduler, flags setupFlags) (result setup.Result, err error) {
	if flags.print && flags.remove {
		return result, errors.New("--print and --remove exclude each other")
	}
	h, in, err := a.open(flags.access())
	if err != nil {
		return result, err
	}
	target := setup.Target{Home: h, In: in}
	if s == "" {
		s = target.Pick(ctx)
	}
	if flags.remove {
		result, err = target.Remove(ctx, s)
		if err == nil {
			a.saySetup(result, "Removed: ", "Nothing to remove: ")
		}
		return result, err
	}
	earlier, err := target.Installed()
	if err != nil {
		a.screen.Warn("the earlier choices cannot be kept: " + err.Error())
	}
	chosen, err := mergeChoices(earlier, flags.given)
	if err != nil {
		return result, err
	}
	isSettled := chosen.options.Restore || h.Config.Restore.Enabled || flags.given.Changed("restore")
	if !isSettled && !flags.print {
		chosen.options.Restore = a.offerRestore(ctx, target)
		if err := ctx.Err(); err != nil {
			return result, err
		}
	}
	job, err := a.newJob(chosen)
	if err != nil {
		return result, err
	}
	if flags.print {
		return a.printSetup(target, s, job)
	}
	if chosen.options.Restore || h.Config.Restore.Enabled {
		a.takeFirstSnapshot(ctx)
	}
	if result, err = target.Install(ctx, s, job); err != nil {
		return result, err
	}
	a.saySetup(result, "Installed: ", "Already installed: ")
	if !a.json {
		a.screen.Say("%s", describeChoices(job, h.Config.Restore.Enabled))
	}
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
	runner, err := a.runnerByHand(toRecord)
	if err != nil {
		return // setup has met the same fault
	}
	store := snapshot.Open(runner.Home, runner.In)
	if _, err := store.Find(""); err == nil {
		return
	}
	snap, err := runner.Snapshot(ctx, false)
	if snap.ID == "" {
		a.screen.Warn(runner.In.Redact(err.Error()) + "; one is taken once OpenClaw works")
	} else if !a.json {
		a.screen.SnapshotTaken(display.DescribeSnapshot(snap, store.Stored(snap)))
	}
}

// offerRestore asks whether to add --restore, if there is someone to ask and something to copy.
func (a *app) offerRestore(ctx context.Context, target setup.Target) bool {
	if a.json || !prompt.Attended(a.screen) {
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

func (a *app) printSetup(target setup.Target, s setup.Scheduler, job setup.Job) (setup.Result, error) {
	result, err := target.Print(s, job)
	if err == nil && !a.json {
		a.screen.Say("%s", strings.TrimSuffix(result.Text, "\n"))
		if result.Update != nil {
			a.screen.Say("%s", strings.TrimSuffix(result.Update.Text, "\n"))
		}
	}
	return result, err
}

func (a *app) saySetup(result setup.Result, changed, unchanged string) {
	switch {
	case a.json:
		return
	case result.Changed:
		a.screen.Say("%s%s", changed, result.Where)
	default:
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
