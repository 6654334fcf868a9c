package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

type checkResult struct {
	Installation string           `json:"installation"`
	OK           bool             `json:"ok"`
	Version      string           `json:"version"`
	Checks       []check.Check    `json:"checks"`
	Diagnosis    *cause.Diagnosis `json:"diagnosis"`
}

func (a *app) checkCommand() *cobra.Command {
	var quick bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Measure OpenClaw now, and say why it fails if it does",
		Long:  "Measure OpenClaw now, and say why it fails if it does. It changes nothing, and exits 0 only if all is well.",
		Args:  arguments(0, 0),
	}
	cmd.Flags().BoolVar(&quick, "quick", false, "make only the checks that start no Node")
	each := a.allProfilesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return each(func(a *app) (any, error) { return a.check(cmd.Context(), quick) })
	}
	return cmd
}

func (a *app) check(ctx context.Context, quickOnly bool) (any, error) {
	h, in, err := a.open(toRead)
	if err != nil {
		return nil, err
	}
	var printed []check.Check
	e, err := repair.Examine(ctx, h, in, a.screen.Aside, quickOnly, func(quick check.Report) {
		if printed = quick.Checks; !a.json {
			a.screen.NewChecks(quick.Checks, nil)
		}
	})
	if err != nil {
		return nil, err
	}
	if !a.json {
		a.screen.NewChecks(e.Report.Checks, printed)
		a.screen.Verdict(e.Report, e.Diagnosis, quickOnly, in.Address())
	}
	result := checkResult{in.Name(), e.IsWell(), e.Report.Version, e.Report.Checks, e.Diagnosis}
	if !result.OK {
		return result, exitCode(1)
	}
	return result, nil
}
