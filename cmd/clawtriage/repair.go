package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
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
			runner, err := a.runner(&flags, a.screen.Tell)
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
			if inc.State == incident.Repaired && !restores(runner.Home, runner.In) {
				a.screen.Say("To have this done for you next time, from a snapshot: %s", a.command("setup", "--restore"))
			}
			return cmp.Or(err, failUnless(report != nil && report.Status() == check.Pass))
		},
	}
	flags.addTo(cmd)
	return cmd
}

func (a *app) showRepair(inc incident.Incident, report *check.Report) {
	result := repairResult{Report: report}
	if inc.ID != "" {
		result.Incident = new(display.Describe(inc))
	}
	a.screen.JSON(result)
	switch {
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
