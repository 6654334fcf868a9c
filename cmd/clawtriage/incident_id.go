package main

import (
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

// steerCommand returns the command that applies event to one incident.
func (a *app) steerCommand(event incident.Event, short, reason string) *cobra.Command {
	return &cobra.Command{
		Use:               string(event) + " ID",
		Short:             short,
		Args:              arguments(1, 1),
		ValidArgsFunction: a.completeIncident,
		RunE: func(_ *cobra.Command, args []string) error {
			store, inc, err := a.findIncident(args[0], toRecord)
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

func (a *app) findIncident(prefix string, need access) (*incident.Store, incident.Incident, error) {
	h, err := a.home(need)
	if err != nil {
		return nil, incident.Incident{}, err
	}
	store := incident.Open(h)
	inc, err := store.FindOrAdvise(prefix, a.command("status"))
	return store, inc, err
}

func (a *app) completeIncident(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var ids []string
	if h, err := a.home(toReport); err == nil && len(args) == 0 {
		ids, _ = incident.Open(h).IDs() // completion has nowhere to report an error
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
