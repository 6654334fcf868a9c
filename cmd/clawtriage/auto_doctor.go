package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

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
