package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/triage"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

type triageFlags struct {
	agent, updateResult           string
	nonInteractive, noExport, run bool
}

func (a *app) triageCommand() *cobra.Command {
	var f triageFlags
	cmd := &cobra.Command{
		Use:   "triage",
		Short: "Collect diagnostics and hand them to an agent, like openclaw triage",
		Long: "Collect diagnostics, name the cause, and save a prompt and a zip in OpenClaw's logs/support.\n" +
			"On a terminal, start the first agent found with that prompt. It works when openclaw does not.",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.triage(cmd.Context(), f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.agent, "agent", "", "`name` of the agent to start")
	flags.BoolVar(&f.nonInteractive, "non-interactive", false, "only save the files and print the commands")
	flags.BoolVar(&f.noExport, "no-export", false, "write no zip")
	flags.StringVar(&f.updateResult, "update-result", "", "`path` of the failure record to work on")
	flags.BoolVar(&f.run, "run", false, "repair with the embedded agent, using the models in OpenClaw's config")
	return cmd
}

func (a *app) triage(ctx context.Context, f triageFlags) error {
	terminal := display.IsTerminal(os.Stdin) && display.IsTerminal(os.Stdout)
	switch {
	case f.run && (f.agent != "" || a.screen.AsJSON || f.nonInteractive):
		return errors.New("--run cannot be combined with --agent, --json or --non-interactive")
	case f.run && !terminal:
		return errors.New("--run needs a terminal; for an unattended repair use: " +
			a.command("once", "--repair", "--grant"))
	}
	need := toRecord
	if f.run {
		need = toAct
	}
	h, in, err := a.open(need)
	if err != nil {
		return err
	}
	names := h.Config.Triage.Names()
	if f.agent != "" {
		name, err := agent.ParseInteractive(f.agent)
		if err != nil {
			return err
		}
		names = []agent.Name{name}
	}
	options := triage.Options{Export: !f.noExport, Version: buildVersion(), Self: a.self()}
	if f.updateResult != "" {
		failure, err := readFailure(in, f.updateResult)
		if err != nil {
			return err
		}
		options.Failure = &failure
	}
	c := triage.Open(ctx, h, in, options, a.screen.Tell)
	switch {
	case f.run:
		return a.runEmbedded(ctx, c, names)
	case terminal && !a.screen.AsJSON && !f.nonInteractive:
		return a.handOver(ctx, c, names, f.agent != "")
	}
	return a.printCase(ctx, c, names)
}

// self is how a printed command names this program and the openclaw it was given.
func (a *app) self() []string {
	argv := []string{"clawtriage"}
	onPath, _ := exec.LookPath(argv[0])
	if path, err := os.Executable(); err == nil && osutil.Resolve(path) != osutil.Resolve(onPath) {
		argv[0] = path
	}
	if a.selector.CLI != "" {
		user, _ := osutil.UserHome(a.env) // the installation has been selected, so there is one
		argv = append(argv, "--openclaw", osutil.Absolute(a.selector.CLI, user))
	}
	return argv
}

// printCase collects, unless that is done, and prints the commands for names.
func (a *app) printCase(ctx context.Context, c *triage.Case, names []agent.Name) error {
	if c.Report == nil {
		if err := c.Collect(ctx); err != nil {
			return err
		}
	}
	detected := agent.DetectInteractive(a.env)
	for _, name := range detected {
		if !slices.Contains(agent.Names(), name) && !slices.Contains(names, name) && len(names) > 1 {
			names = append(names, name)
		}
	}
	commands := c.Commands(names)
	a.screen.JSON(display.DescribeTriage(c, detected, commands))
	a.screen.Triage(c, commands)
	if c.PromptPath == "" {
		return errors.New("the prompt was neither saved nor given to an agent")
	}
	return nil
}

func (a *app) handOver(ctx context.Context, c *triage.Case, names []agent.Name, named bool) error {
	found, err := agent.FindInteractive(ctx, names, a.env)
	if err != nil {
		printErr := a.printCase(ctx, c, names)
		if errors.Is(err, agent.ErrNotFound) && !named {
			a.screen.Warn(err.Error())
			return printErr
		}
		return errors.Join(err, printErr)
	}
	code, err := c.HandOver(ctx, found)
	switch {
	case errors.Is(err, triage.ErrBusy):
		a.screen.Warn(err.Error() + ". No agent was started.")
		return a.printCase(ctx, c, names)
	case errors.Is(err, keeper.ErrUnproven): // it may still be running, so offer no second one
	case err != nil && ctx.Err() == nil && c.PromptPath != "":
		a.screen.Say("To start it yourself:\n  %s", c.Command(found.Name))
	case err == nil && code != 0:
		return exitCode(code)
	}
	return err
}

func (a *app) runEmbedded(ctx context.Context, c *triage.Case, names []agent.Name) error {
	err := c.Run(ctx)
	switch {
	case errors.Is(err, triage.ErrOutOfTime):
		a.screen.Warn(err.Error())
		return exitCode(2)
	case errors.Is(err, triage.ErrNoAgent) && c.PromptPath != "":
		a.screen.Say("Hand the prompt to another agent with one of:")
		for _, name := range names {
			a.screen.Say("  %s", c.Command(name))
		}
	}
	return err
}
