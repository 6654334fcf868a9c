package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

func (a *app) defaultsCommands() []*cobra.Command {
	// Without an argument, a command uses its implied one, or else only shows the defaults.
	set := func(setting taskflags.Setting, argument, short string, implied ...string) *cobra.Command {
		return a.taskCommand(string(setting)+" "+argument, short, 1, toRecord, func(_ *cobra.Command, r *runner.Runner, args []string) error {
			if args = append(args, implied...); len(args) > 0 {
				if _, err := builder(r).SetDefault(setting, args[0]); err != nil {
					return err
				}
			}
			return a.printDefaults(r)
		})
	}
	show := func(_ *cobra.Command, r *runner.Runner, _ []string) error { return a.printDefaults(r) }
	reset := func(_ *cobra.Command, r *runner.Runner, _ []string) error {
		if err := taskflags.ResetDefaults(r.Home); err != nil {
			return err
		}
		return a.printDefaults(r)
	}
	return []*cobra.Command{
		set(taskflags.SetAgent, "AGENT", "Set the default agent"),
		set(taskflags.SetAutonomy, "LEVEL", "Set the default autonomy: strict, normal, high or yolo"),
		set(taskflags.SetYolo, "[on|off]", "Make yolo the default autonomy, or stop", "on"),
		set(taskflags.SetBudget, "USD|off", "Set the default budget"),
		set(taskflags.SetVerbose, "0|1|2|3", "Set the default verbosity"),
		a.taskCommand("defaults", "Show the defaults, and where each comes from", 0, toRead, show),
		a.taskCommand("reset-defaults", "Forget the sticky defaults", 0, toRecord, reset),
	}
}

func (a *app) printDefaults(r *runner.Runner) error {
	sticky, err := taskflags.ReadDefaults(r.Home)
	if err != nil {
		return err
	}
	d := sticky.Effective(r.Home)
	if a.json {
		a.screen.JSON(map[string]taskflags.Defaults{"sticky": sticky, "effective": d})
		return nil
	}
	from := func(isSticky, configured bool) string {
		switch {
		case isSticky:
			return "sticky"
		case configured:
			return "config"
		}
		return "built in"
	}
	budget := "none"
	if *d.MaxCostUSD > 0 {
		budget = agent.FormatCost(d.MaxCostUSD)
	}
	a.screen.Table([][]string{
		{"SETTING", "VALUE", "FROM"},
		{"agent", cmp.Or(d.Agent, "the first found"), from(sticky.Agent != "", d.Agent != "")},
		{"autonomy", string(d.Autonomy), from(sticky.Autonomy != "", r.Home.Config.Autonomy != "")},
		{"budget", budget, from(sticky.MaxCostUSD != nil, *d.MaxCostUSD > 0)},
		{"verbose", fmt.Sprint(*d.Verbose), from(sticky.Verbose != nil, false)},
	})
	return nil
}
