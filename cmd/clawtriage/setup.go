package main

import (
	"context"
	"errors"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/setup"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func (a *app) setupCommand() *cobra.Command {
	cmd := a.schedulerCommand("", "Run clawtriage unattended, with the best scheduler here")
	cmd.Use = "setup"
	cmd.AddCommand(
		a.schedulerCommand(setup.Cron, "Run once every five minutes from your crontab"),
		a.schedulerCommand(setup.Systemd, "Run watch as a systemd user service"),
		a.schedulerCommand(setup.Launchd, "Run watch as a launchd agent"),
		a.setupPluginCommand(),
		a.setupCheckCommand(),
	)
	return cmd
}

type setupFlags struct {
	handoff       repairFlags
	update        string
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
	flags.handoff.addTo(cmd)
	cmd.Flags().StringVar(&flags.update, "update", "", "also run clawtriage update this `often`: daily or weekly")
	cmd.Flags().BoolVar(&flags.print, "print", false, "only show what would be installed")
	cmd.Flags().BoolVar(&flags.remove, "remove", false, "undo it")
	return cmd
}

func (a *app) setup(ctx context.Context, s setup.Scheduler, flags setupFlags) (result setup.Result, err error) {
	if flags.print && flags.remove {
		return result, errors.New("--print and --remove exclude each other")
	}
	passed, err := flags.handoff.args()
	if err != nil {
		return result, err
	}
	cadence, err := setup.ParseCadence(flags.update)
	if err != nil {
		return result, err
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
	if restores := flags.handoff.options.Restore || h.Config.Restore.Enabled; !restores && !flags.print {
		if a.offerRestore(ctx, target) {
			passed = append([]string{"--restore"}, passed...)
		}
		if err := ctx.Err(); err != nil {
			return result, err
		}
	}
	if a.selector.CLI != "" {
		passed = append(passed, "--openclaw", osutil.Absolute(a.selector.CLI, in.Home))
	}
	job, err := setup.NewJob(h, in, passed)
	if err != nil {
		return result, err
	}
	job.Update = cadence
	if flags.print {
		return a.printSetup(target, s, job)
	}
	if result, err = target.Install(ctx, s, job); err != nil {
		return result, err
	}
	a.saySetup(result, "Installed: ", "Already installed: ")
	if s == setup.Systemd {
		if err := target.Lingering(ctx); err != nil {
			a.screen.Warn(err.Error() + "; run: loginctl enable-linger")
		}
	}
	a.screen.Note("See whether it will work unattended: clawtriage setup check%s", in.Flags())
	return result, nil
}

// offerRestore asks whether to add --restore, if there is someone to ask and something to copy.
func (a *app) offerRestore(ctx context.Context, target setup.Target) bool {
	if a.json || !a.screen.Attended() {
		return false
	}
	size := target.SnapshotSize()
	if size == 0 {
		return false
	}
	a.screen.Note("With --restore, clawtriage keeps a snapshot of OpenClaw and puts back what breaks, offline and with no agent.\n"+
		"It takes about %s in %s, and as much again for the version before.", humanize.IBytes(uint64(size)), target.Home.Dir)
	return a.screen.Ask(ctx, "Add --restore?")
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

// args are the flags as a scheduled run is given them.
func (f *repairFlags) args() ([]string, error) {
	options, err := f.parse()
	var args []string
	if options.Restore {
		args = append(args, "--restore")
	}
	if options.Repair {
		args = append(args, "--repair")
	}
	if options.Grant {
		args = append(args, "--grant")
	}
	if options.Agent != "" {
		args = append(args, "--agent", string(options.Agent))
	}
	if options.NoRestart {
		args = append(args, "--no-restart")
	}
	return args, err
}
