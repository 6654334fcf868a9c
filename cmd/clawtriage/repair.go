package main

import (
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

type repairResult struct {
	Incident *display.Detail `json:"incident"` // nil if no check failed, and none was open
	Report   *check.Report   `json:"report"`   // nil if the checks did not get to run
}

func (a *app) repairCommand() *cobra.Command {
	var flags repairFlags
	cmd := &cobra.Command{
		Use:   "repair [ID]",
		Short: "Make one attempt at a repair now",
		Long: "Repair the incident, or the newest open one, or else whatever the checks find. It puts back what broke,\n" +
			"from a snapshot or else from the registry, then runs safe remedies and an agent, which spends your tokens.\n" +
			"With --restore alone it launches no agent. It exits 0 only if the checks pass at the end.",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeIncident,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.options.Repair = flags.options.Repair || !flags.options.Restore
			flags.options.ByHand = true
			runner, err := a.runner(&flags, a.tellByHand)
			if err != nil {
				return err
			}
			if runner.Home.ConfigFault != nil {
				return runner.Home.ConfigFault
			}
			var inc incident.Incident
			if len(args) > 0 {
				if inc, err = incident.Open(runner.Home).FindOrAdvise(args[0], a.command("status")); err != nil {
					return err
				}
			}
			runner.Options.Restore = true
			inc, report, err := runner.RepairNow(cmd.Context(), inc.ID)
			if err == nil || report != nil {
				a.showRepair(inc, report)
			}
			if inc.State == incident.Repaired && !a.json && !restores(runner.Home, runner.In) {
				a.screen.Say("To have this done for you next time, from a snapshot: %s", a.command("setup", "--restore"))
			}
			if err == nil && (report == nil || report.Status() != check.Pass) {
				return exitCode(1)
			}
			return err
		},
	}
	flags.addTo(cmd)
	return cmd
}

func (a *app) showRepair(inc incident.Incident, report *check.Report) {
	switch {
	case a.json && inc.ID == "":
		a.screen.JSON(repairResult{Report: report})
	case a.json:
		a.screen.JSON(repairResult{Incident: new(display.Describe(inc)), Report: report})
	case report == nil:
		a.screen.Say("No attempt was made. Incident %s is %s: %s", inc.ID, inc.State, inc.Reason)
	case inc.ID == "" && report.Status() == check.Unknown:
		a.screen.Say("No attempt was made, as a check could not be measured.")
		a.screen.Checks(*report)
	case inc.ID == "":
		a.screen.Say("Nothing to repair: no check fails.")
		fallthrough
	case inc.State != incident.Repaired:
		a.screen.Checks(*report)
	}
}

// tellByHand prints what a command meets on its way. With --json, stdout is kept for the result.
func (a *app) tellByHand(item event.Item) {
	switch {
	case !a.json:
		a.screen.Tell(item)
	case item.Incident.ID == "":
		a.screen.Aside(item)
	}
}
