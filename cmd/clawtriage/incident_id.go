package main

import (
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func (a *app) retryCommand() *cobra.Command {
	return a.steerCommand("retry", "Queue an incident again, and allow it one more attempt",
		func(store *incident.Store, id incident.ID) (incident.Incident, error) {
			return store.Steer(id, incident.Retry, "the operator asked for a retry; the next once or watch takes it up")
		})
}

func (a *app) dismissCommand() *cobra.Command {
	return a.steerCommand("dismiss", "Close an incident",
		func(store *incident.Store, id incident.ID) (incident.Incident, error) {
			return store.Steer(id, incident.Dismiss, "closed by the operator")
		})
}

// steerCommand returns a command that changes one incident.
func (a *app) steerCommand(
	name, short string, steer func(*incident.Store, incident.ID) (incident.Incident, error),
) *cobra.Command {
	return &cobra.Command{
		Use:               name + " ID",
		Short:             short,
		Args:              arguments(1, 1),
		ValidArgsFunction: a.completeIncident,
		RunE: func(_ *cobra.Command, args []string) error {
			store, inc, err := a.findIncident(args[0], toRecord)
			if err != nil {
				return err
			}
			if inc, err = steer(store, inc.ID); err == nil {
				a.screen.JSON(incidentList{display.Summarize(inc)})
				a.screen.Changed(inc)
			}
			return err
		},
	}
}

func (a *app) findIncident(prefix string, need access) (*incident.Store, incident.Incident, error) {
	h, err := a.openHome(need)
	if err != nil {
		return nil, incident.Incident{}, err
	}
	store := incident.Open(h)
	inc, err := store.FindOrAdvise(prefix, a.command("status"))
	return store, inc, err
}

func (a *app) completeIncident(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var ids []string
	if h, err := a.openHome(toReport); err == nil && len(args) == 0 {
		ids, _ = incident.Open(h).IDs() // completion has nowhere to report an error
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
