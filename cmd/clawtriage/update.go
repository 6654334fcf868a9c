package main

import (
	"cmp"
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
		Long: "Try the new version on a copy while the old one serves. Then take a snapshot, swap it in, and prove that\n" +
			"it works. If it does not, go back, with the state if that was migrated. It exits 0 for updated, current\n" +
			"and ready, and 1 for refused, rolled-back and failed.",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("to") {
				if err := openclaw.CheckReleaseName(options.To); err != nil {
					return err
				}
			}
			mustAsk := !yes && !options.Check
			if mustAsk && !a.canAsk() {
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
	flags.BoolVar(&options.Check, "check", false, "only try it on a copy, and say what would change")
	flags.BoolVar(&options.Direct, "direct", false, "stage it with the package manager, and swap it in; this is the default")
	flags.BoolVar(&options.Updater, "updater", false, "install it with openclaw update, which keeps the Gateway down for longer")
	cmd.MarkFlagsMutuallyExclusive("direct", "updater")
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
	h, in, err := a.open(toAct)
	if err != nil {
		return err
	}
	u, err := daemon.Update(ctx, a.byHand(h, in), options)
	if !u.State.IsOver() {
		return err
	}
	shown := display.DescribeUpdate(u)
	a.screen.JSON(shown)
	if !u.IsUpToDate() || a.screen.OnTerminal() {
		a.screen.Update(shown, in.Redact(update.LogPath(h, in)))
	}
	return cmp.Or(err, failUnless(u.State.Succeeded()))
}
