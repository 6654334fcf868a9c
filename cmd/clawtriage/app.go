package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/prompt"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

// An app is what every command shares.
type app struct {
	env      osutil.Env
	screen   *display.Screen
	selector openclaw.Selector
	chat     *origin // nil unless the command came from chat
}

// An access is what a command needs of the home.
type access int

const (
	// toAct may launch or install something, so the home must be ours and the config sound.
	toAct access = iota
	// toRecord changes only our own records, so the home must be ours. It mentions a faulty config.
	toRecord
	// toRead creates no file, and mentions a faulty config.
	toRead
	// toRun is toRecord for a command that reports a faulty config itself.
	toRun
	// toReport is toRead for such a command.
	toReport
)

// openHome finds our home, and refuses one that does not allow the access. It creates no file.
func (a *app) openHome(need access) (*home.Home, error) {
	h, err := home.Open(a.env)
	if err != nil {
		return nil, err
	}
	h.MakePrivate()
	if need != toRead && need != toReport {
		err = h.CheckWriter()
	}
	switch {
	case err != nil:
		return nil, err
	case h.ConfigFault == nil, need == toRun, need == toReport:
	case need == toAct:
		return nil, h.ConfigFault
	default:
		a.screen.Warn(h.ConfigFault.Error())
	}
	return h, nil
}

// A call is one run of a command, on our home and the selected installation.
type call struct {
	*app
	cmd   *cobra.Command
	args  []string
	home  *home.Home
	in    *openclaw.Installation
	tasks *runner.Runner
}

// open finds our home and the selected installation. It creates no file.
func (a *app) open(need access) (*home.Home, *openclaw.Installation, error) {
	h, err := a.openHome(need)
	if err != nil {
		return nil, nil, err
	}
	in, err := openclaw.Select(a.selection(h), a.env)
	return h, in, err
}

// with makes the RunE of a command that begins by opening them.
func (a *app) with(need access, run func(call) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		h, in, err := a.open(need)
		if err != nil {
			return err
		}
		return run(call{a, cmd, args, h, in, runner.New(h, in)})
	}
}

// isOn reads one of the command's switches. One that it does not have is off.
func (c call) isOn(flag string) bool {
	on, _ := c.cmd.Flags().GetBool(flag)
	return on
}

// command is Installation.Command for advice that comes before the installation is opened.
func (a *app) command(args ...string) string {
	in, err := openclaw.Select(a.selector, a.env)
	if err != nil {
		return openclaw.Address{Profile: a.selector.Profile, StateDir: a.selector.StateDir}.Command(args...)
	}
	return in.Command(args...)
}

// selection completes the flags with our config, whose secrets the installation must redact.
func (a *app) selection(h *home.Home) openclaw.Selector {
	selector := a.selector
	selector.CLI, selector.Node = cmp.Or(selector.CLI, h.Config.OpenClaw.Path), h.Config.OpenClaw.Node
	selector.Secrets, selector.KnownAs = h.Secrets, h.KnownAs
	selector.Commands = openclaw.Commands(h.Config.Gateway)
	return selector
}

// canAsk reports whether a person can be asked before a change.
func (a *app) canAsk() bool { return !a.screen.AsJSON && a.chat == nil && prompt.Attended(a.screen) }

// arguments accepts from least to most arguments, and otherwise shows the usage.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; usage: %s", usage)
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[most], usage)
		}
		return nil
	}
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}
