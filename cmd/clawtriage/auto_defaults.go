package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
)

func (a *app) defaultsCommands() []*cobra.Command {
	// Without an argument, a command uses its implied one, or else only shows the defaults.
	set := func(setting taskflags.Setting, argument, short string, implied ...string) *cobra.Command {
		return a.taskCommand(string(setting)+" "+argument, short, 1, toRecord, func(c call) error {
			if args := append(c.args, implied...); len(args) > 0 {
				if err := c.builder().SetDefault(setting, args[0]); err != nil {
					return err
				}
			}
			return c.printDefaults()
		})
	}
	reset := func(c call) error {
		if err := taskflags.ResetDefaults(c.home); err != nil {
			return err
		}
		return c.printDefaults()
	}
	return []*cobra.Command{
		set(taskflags.SetAgent, "AGENT", "Set the default agent"),
		set(taskflags.SetAutonomy, "LEVEL", "Set the default autonomy: strict, normal, high or yolo"),
		set(taskflags.SetYolo, "[on|off]", "Make yolo the default autonomy, or stop", "on"),
		set(taskflags.SetBudget, "USD|off", "Set the default budget"),
		set(taskflags.SetVerbose, "0|1|2|3", "Set the default verbosity"),
		a.taskCommand("defaults", "Show the defaults, and where each comes from", 0, toRead, call.printDefaults),
		a.taskCommand("reset-defaults", "Forget the sticky defaults", 0, toRecord, reset),
	}
}

func (c call) printDefaults() error {
	sticky, err := taskflags.ReadDefaults(c.home)
	if err != nil {
		return err
	}
	d := sticky.Effective(c.home)
	c.screen.JSON(map[string]taskflags.Defaults{"sticky": sticky, "effective": d})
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
	c.screen.Table([][]string{
		{"SETTING", "VALUE", "FROM"},
		{"agent", cmp.Or(d.Agent, "the first found"), from(sticky.Agent != "", d.Agent != "")},
		{"autonomy", string(d.Autonomy), from(sticky.Autonomy != "", c.home.Config.Autonomy != "")},
		{"budget", budget, from(sticky.MaxCostUSD != nil, *d.MaxCostUSD > 0)},
		{"verbose", fmt.Sprint(*d.Verbose), from(sticky.Verbose != nil, false)},
	})
	return nil
}
