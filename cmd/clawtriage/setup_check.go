package main

import (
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
		RunE: func(cmd *cobra.Command, _ []string) error {
			need := toReport
			if options.Notify {
				need = toRun
			}
			h, in, err := a.open(need)
			if err != nil {
				return err
			}
			options.Selector = a.selection(h)
			findings, err := setup.Check(cmd.Context(), setup.Target{Home: h, In: in}, options)
			if err != nil {
				return err
			}
			return a.printFindings(findings)
		},
	}
	cmd.Flags().BoolVar(&options.Notify, "notify", false, "send a test message to each notifier")
	return cmd
}

func (a *app) printFindings(findings []setup.Finding) error {
	ok := !slices.ContainsFunc(findings, func(f setup.Finding) bool { return f.Status == setup.Problem })
	var rows [][]string
	for _, f := range findings {
		if rows = append(rows, []string{f.Name, string(f.Status), f.Detail}); f.Fix != "" {
			rows = append(rows, []string{"", "", "Fix: " + f.Fix})
		}
	}
	if a.json {
		a.screen.JSON(readinessResult{ok, findings})
	} else {
		a.screen.Table(rows)
	}
	if !ok {
		return exitCode(1)
	}
	return nil
}
