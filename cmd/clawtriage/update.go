package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/prompt"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

func (a *app) updateCommand() *cobra.Command {
	var options update.Options
	var yes bool
	cmd := &cobra.Command{
		Use:   "update",
		Short: "Update OpenClaw, and go back if the new version does not work",
		Long: "Check the installation, take a snapshot, update, and prove that the new version works. If it does not,\n" +
			"go back to the old one, with the state if that was migrated. It exits 0 for updated, current and ready,\n" +
			"and 1 for refused, rolled-back and failed.",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("to") {
				if err := openclaw.CheckReleaseName(options.To); err != nil {
					return err
				}
			}
			mustAsk := !yes && !options.Check
			if mustAsk && (a.json || !prompt.Attended(a.screen)) {
				return errors.New("nothing was done, as there is nobody to ask: add --yes, or --check to only look")
			}
			ctx, stop := outlastTerminal(cmd.Context())
			defer stop()
			if mustAsk {
				options.Confirm = func(u update.Update) bool { return prompt.Consent(ctx, a.screen, display.UpdateQuestion(u)) }
			}
			return a.update(ctx, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.To, "to", "", "the `version` or tag to install; by default, the newest of OpenClaw's channel")
	flags.BoolVar(&options.Check, "check", false, "only look for what is in the way, and change nothing")
	flags.BoolVar(&options.Direct, "direct", false, "install with the package manager, without OpenClaw's updater")
	flags.BoolVar(&yes, "yes", false, "do not ask; needed off a terminal and with --json")
	return cmd
}

// outlastTerminal returns a context that a hangup does not end, and makes a broken stdout an error like any other.
// The signals are caught, since the programs that we run would inherit their being ignored.
func outlastTerminal(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), os.Interrupt, syscall.SIGTERM)
	home.SetShutdown(ctx)
	return ctx, stop
}

func (a *app) update(ctx context.Context, options update.Options) error {
	runner, err := a.runnerByHand(toAct)
	if err != nil {
		return err
	}
	if display.IsTerminal(os.Stderr) {
		options.Output = func(line string) { a.screen.Note("  %s", line) }
	}
	u, err := daemon.Update(ctx, runner, options)
	if !u.State.IsOver() {
		return err
	}
	switch shown := display.DescribeUpdate(u); {
	case a.json:
		a.screen.JSON(shown)
	case !u.IsUpToDate() || display.IsTerminal(os.Stdout) || display.IsTerminal(os.Stderr):
		a.screen.Update(shown)
	}
	if err == nil && !u.State.Succeeded() {
		return exitCode(1)
	}
	return err
}
