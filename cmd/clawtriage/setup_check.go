package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/setup"
)

type readinessResult struct {
	OK       bool            `json:"ok"`
	Findings []setup.Finding `json:"findings"`
}

func (a *app) setupCheckCommand() *cobra.Command {
	var options setup.CheckOptions
	cmd := a.profilesCommand("check", "Say whether it will work unattended, and how to fix what will not",
		func(a *app, cmd *cobra.Command) (any, error) { return a.checkSetup(cmd.Context(), options) })
	cmd.Flags().BoolVar(&options.Notify, "notify", false, "send a test message to each notifier")
	return cmd
}

func (a *app) checkSetup(ctx context.Context, options setup.CheckOptions) (any, error) {
	need := toReport
	if options.Notify {
		need = toRun
	}
	h, in, err := a.open(need)
	if err != nil {
		return nil, err
	}
	options.Selector = a.selection(h)
	findings, err := setup.Check(ctx, setup.Target{Home: h, In: in}, options)
	if err != nil {
		return nil, err
	}
	ok := !slices.ContainsFunc(findings, func(f setup.Finding) bool { return f.Status == setup.Problem })
	var rows [][]string
	for _, f := range findings {
		rows = append(rows, []string{f.Name, string(f.Status), f.Detail})
		if f.Fix != "" {
			rows = append(rows, []string{"", "", "Fix: " + f.Fix})
		}
	}
	a.screen.Table(rows)
	return readinessResult{ok, findings}, failUnless(ok)
}
