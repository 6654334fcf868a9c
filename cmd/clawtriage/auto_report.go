package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

func (a *app) ledgerCommand() *cobra.Command {
	cmd := a.taskCommand("ledger [day|week|all]", "Add up what tasks have cost", 1, func(_ *cobra.Command, r *runner.Runner, args []string) error {
		period, err := task.ParsePeriod(append(args, string(task.All))[0])
		if err != nil {
			return err
		}
		// What can be read is shown, and the rest is the error.
		tasks, err := r.Store.All(r.In.StateDir)
		if l := task.LedgerOf(tasks, period, time.Now()); a.json {
			a.screen.JSON(l)
		} else {
			a.screen.Ledger(l)
		}
		return err
	})
	cmd.Aliases = []string{"cost"}
	return cmd
}

// doctor fails if a task with no flags would be refused, or could reach no working agent.
func (a *app) doctor(cmd *cobra.Command, r *runner.Runner, _ []string) error {
	agents := registry.New(r.Home.Config.Settings, r.In)
	entries, chain := agents.Doctor(cmd.Context()), []agent.Name{}
	spec, err := builder(r).Parse([]string{"start", "any goal"})
	if err == nil {
		chain = agents.Chain("", spec.Agent, spec.MaxCostUSD > 0)
		if !slices.ContainsFunc(entries, func(e registry.Entry) bool { return e.Problem == "" && slices.Contains(chain, e.Name) }) {
			err = errors.New("no agent in the chain can run a task")
		}
	}
	if a.json {
		a.screen.JSON(struct {
			OK     bool             `json:"ok"`
			Agents []registry.Entry `json:"agents"`
			Chain  []agent.Name     `json:"chain"`
		}{err == nil, display.List(entries), chain})
	} else if a.screen.Agents(entries); len(chain) > 0 {
		a.screen.Say("Chain: %s", strings.ReplaceAll(strings.Trim(fmt.Sprint(chain), "[]"), " ", ", then "))
	}
	return err
}
