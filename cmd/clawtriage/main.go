// Clawtriage picks up failed OpenClaw updates, names their cause offline, has
// them repaired one attempt at a time, and proves the repair and the cleanup.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/embedded"
	"github.com/clawtriage/clawtriage/cmd/internal/change/trial"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/standin"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

// version is set by the release build.
var version string

func main() {
	initMain()
	keeper.Main()
	embedded.Main()
	standin.Main()
	trial.Main()
	os.Exit(run(os.Args[1:]))
}

// An exitCode ends the program without a message: the command has said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// failUnless gives exit status 1 to a command that has printed a bad result.
func failUnless(ok bool) error {
	if !ok {
		return exitCode(1)
	}
	return nil
}

// report prints an error, unless the command has said why.
func (a *app) report(err error) {
	if _, said := errors.AsType[exitCode](err); err != nil && !said {
		a.screen.Warn(err.Error())
	}
}

func newApp() *app {
	return &app{env: os.Environ(), screen: display.New(os.Stdout, os.Stderr, os.Getenv)}
}

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	home.SetShutdown(ctx)
	a := newApp()
	root := a.root()
	root.SetArgs(args)
	err := errors.Join(root.ExecuteContext(ctx), a.screen.Close())
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if err != nil {
		a.screen.Warn(err.Error())
		return 1
	}
	return 0
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "clawtriage",
		Short: "Diagnose and repair failed OpenClaw updates, from outside OpenClaw",
		Long: "clawtriage brings OpenClaw back after a bad update: it names the cause and puts back what broke,\n" +
			"offline and with no model. Try it with: clawtriage demo",
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVar(&a.selector.StateDir, "state-dir", "", "OpenClaw's state `folder`")
	flags.StringVar(&a.selector.Profile, "profile", "", "OpenClaw's profile `name`")
	flags.StringVar(&a.selector.CLI, "openclaw", "", "`path` of the openclaw program")
	flags.BoolVar(&a.screen.AsJSON, "json", false, "print JSON")
	addGroup(root, "Bring OpenClaw back",
		a.checkCommand(), a.restoreCommand(), a.repairCommand(), a.explainCommand(), a.triageCommand(), a.demoCommand())
	addGroup(root, "Keep it up",
		a.setupCommand(), a.updateCommand(), a.snapshotCommand(), a.onceCommand(), a.watchCommand(),
		a.pauseCommand(), a.resumeCommand())
	addGroup(root, "Follow incidents", a.statusCommand(), a.showCommand(), a.retryCommand(), a.dismissCommand())
	addGroup(root, "Run a task", a.autoCommand())
	addGroup(root, "Look deeper", a.stallsCommand(), a.redactCommand(), a.debugCommand())
	root.AddCommand(a.slashCommand())
	addExamples(root)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version, "(devel)")
	}
	return cmp.Or(version, "(devel)")
}
