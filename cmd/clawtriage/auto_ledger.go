package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

func (a *app) ledgerCommand() *cobra.Command {
	run := func(_ *cobra.Command, r *runner.Runner, args []string) error {
		period, err := task.ParsePeriod(append(args, string(task.All))[0])
		if err != nil {
			return err
		}
		// What can be read is shown, and the rest is the error.
		tasks, err := r.Store.All(r.In.Name())
		ledger := task.LedgerOf(tasks, period, time.Now())
		a.print(ledger, func() { a.screen.Ledger(ledger) })
		return err
	}
	cmd := a.taskCommand("ledger [day|week|all]", "Add up what tasks have cost", 1, toRead, run)
	cmd.Aliases = []string{"cost"}
	return cmd
}
