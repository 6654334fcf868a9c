package main

import (
	"errors"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
)

// doctor fails if a task with no flags would be refused, or could reach no working agent.
func (c call) doctor() error {
	agents := registry.New(c.home.Config.Settings, c.in)
	entries, chain := agents.Doctor(c.cmd.Context()), []agent.Name{}
	spec, err := taskflags.Builder{Home: c.home, In: c.in, Dir: "."}.Parse([]string{"start", "any goal"})
	if err == nil {
		chain = agents.Chain("", spec.Agent, spec.MaxCostUSD > 0)
		if !slices.ContainsFunc(entries, func(e registry.Entry) bool { return e.Problem == "" && slices.Contains(chain, e.Name) }) {
			err = errors.New("no agent in the chain can run a task")
		}
	}
	c.screen.JSON(struct {
		OK     bool             `json:"ok"`
		Agents []registry.Entry `json:"agents"`
		Chain  []agent.Name     `json:"chain"`
	}{err == nil, display.List(entries), chain})
	c.screen.Agents(entries, chain)
	return err
}
