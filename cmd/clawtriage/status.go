package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/display"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/postmortem"
)

// maxSettled is how many settled incidents the table shows without --all.
const maxSettled = 10

type statusResult struct {
	Incidents []display.Summary  `json:"incidents"`
	Probes    []postmortem.Probe `json:"probes"`
	Warnings  []string           `json:"warnings"`
}

func (a *app) statusCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "List the installation's incidents, newest first",
		Args:  arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			h, in, err := a.open()
			if err != nil {
				return err
			}
			// What can be read is shown, and the rest is the error.
			incidents, listErr := incident.Open(h).All(in.StateDir)
			result := statusResult{Incidents: display.Summarize(incidents...), Warnings: []string{}}
			view, viewErr := intake.Look(h, in)
			if viewErr == nil {
				result.Warnings = append(result.Warnings, view.Warnings...)
			}
			probes, probesErr := postmortem.Open(h).Of(in.StateDir)
			off, offErr := postmortem.Warnings(h, in)
			result.Probes, result.Warnings = display.List(probes), append(result.Warnings, off...)
			listErr = errors.Join(listErr, probesErr, offErr)
			if a.json {
				a.screen.JSON(result)
				return errors.Join(listErr, viewErr)
			}
			a.listIncidents(in.StateDir, incidents, all)
			a.listProbes(probes, all)
			for _, warning := range result.Warnings {
				a.screen.Warn(warning)
			}
			return errors.Join(listErr, viewErr)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every settled incident, as --json does")
	return cmd
}

func (a *app) listIncidents(installation string, incidents []incident.Incident, all bool) {
	if len(incidents) == 0 {
		a.screen.Say("No incidents for %s.", installation)
		return
	}
	var shown []incident.Incident
	settled := 0
	for _, inc := range incidents {
		if inc.Settled() {
			settled++
		}
		if all || !inc.Settled() || settled <= maxSettled {
			shown = append(shown, inc)
		}
	}
	a.screen.Incidents(shown)
	if hidden := len(incidents) - len(shown); hidden > 0 {
		a.screen.Say("Older settled incidents: %d. List them with --all.", hidden)
	}
}
