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
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Say whether it will work unattended, and how to fix what will not",
		Args:  arguments(0, 0),
	}
	cmd.Flags().BoolVar(&options.Notify, "notify", false, "send a test message to each notifier")
	each := a.allProfilesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return each(func(a *app) (any, error) { return a.checkSetup(cmd.Context(), options) })
	}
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
	return a.reportFindings(findings)
}

// reportFindings prints them as a table, unless JSON is wanted. A problem is exit status 1.
func (a *app) reportFindings(findings []setup.Finding) (readinessResult, error) {
	ok := !slices.ContainsFunc(findings, func(f setup.Finding) bool { return f.Status == setup.Problem })
	var rows [][]string
	for _, f := range findings {
		if rows = append(rows, []string{f.Name, string(f.Status), f.Detail}); f.Fix != "" {
			rows = append(rows, []string{"", "", "Fix: " + f.Fix})
		}
	}
	if !a.json {
		a.screen.Table(rows)
	}
	if !ok {
		return readinessResult{ok, findings}, exitCode(1)
	}
	return readinessResult{ok, findings}, nil
}
