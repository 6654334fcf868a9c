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
	var quickOnly bool
	cmd := a.profilesCommand("check", "Measure OpenClaw now, and say why it fails if it does",
		func(a *app, cmd *cobra.Command) (any, error) { return a.check(cmd.Context(), quickOnly) })
	cmd.Long = cmd.Short + ". It changes nothing, and exits 0 only if all is well."
	cmd.Flags().BoolVar(&quickOnly, "quick", false, "make only the checks that start no Node")
	return cmd
}

func (a *app) check(ctx context.Context, quickOnly bool) (any, error) {
	h, in, err := a.open(toRead)
	if err != nil {
		return nil, err
	}
	var printed []check.Check
	e, err := repair.Examine(ctx, h, in, a.screen.Aside, quickOnly, func(quick check.Report) {
		printed = quick.Checks
		a.screen.NewChecks(printed, nil)
	})
	if err != nil {
		return nil, err
	}
	a.screen.NewChecks(e.Report.Checks, printed)
	a.screen.Verdict(e.Report, e.Diagnosis, quickOnly, in.Address())
	return checkResult{in.Name(), e.IsWell(), e.Report.Version, e.Report.Checks, e.Diagnosis}, failUnless(e.IsWell())
}
