package main

import (
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func (a *app) retryCommand() *cobra.Command {
	return a.steerCommand(incident.Retry, "Queue an incident again, and allow it one more attempt",
		"the operator asked for a retry; the next once or watch takes it up")
}

func (a *app) dismissCommand() *cobra.Command {
	return a.steerCommand(incident.Dismiss, "Close an incident", "closed by the operator")
}

func (a *app) steerCommand(event incident.Event, short, reason string) *cobra.Command {
	return &cobra.Command{
		Use:               string(event) + " ID",
		Short:             short,
		Args:              arguments(1, 1),
		ValidArgsFunction: a.completeIncident,
		RunE: func(_ *cobra.Command, args []string) error {
			store, inc, err := a.findIncident(args[0])
			if err == nil {
				inc, err = store.Steer(inc.ID, event, reason)
			}
			switch {
			case err != nil:
				return err
			case a.json:
				a.screen.JSON(incidentList{display.Summarize(inc)})
			default:
				a.screen.Changed(inc)
			}
			return nil
		},
	}
}
