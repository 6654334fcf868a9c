package main

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func (a *app) onceCommand() *cobra.Command {
	var flags repairFlags
	cmd := &cobra.Command{
		Use:   "once",
		Short: "Handle what is new, then exit",
		Long: "Diagnose new failures, check the installation and, with --restore or --repair, make one attempt at each.\n" +
			"It prints only what is new, and exits 0 when it did its job, whatever OpenClaw's health.",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var mu sync.Mutex
			changed := map[incident.ID]incident.Incident{} // to be printed as one JSON document
			runner, err := a.runner(&flags, func(item event.Item) {
				a.screen.Tell(item)
				mu.Lock()
				defer mu.Unlock()
				if item.Incident.ID != "" {
					changed[item.Incident.ID] = item.Incident
				}
			})
			if err != nil {
				return err
			}
			repeats := daemon.QuietRepeats
			if a.screen.AsJSON || a.screen.OnTerminal() {
				repeats = daemon.PrintRepeats
			}
			err = daemon.Once(cmd.Context(), runner, buildVersion(), repeats)
			if errors.Is(err, daemon.ErrAlreadyTold) {
				return exitCode(1)
			}
			newestFirst := func(a, b incident.Incident) int { return b.Time.Compare(a.Time) }
			a.screen.JSON(incidentList{display.Summarize(slices.SortedFunc(maps.Values(changed), newestFirst)...)})
			return err
		},
	}
	flags.addTo(cmd)
	return cmd
}

type incidentList struct {
	Incidents []display.Summary `json:"incidents"`
}
