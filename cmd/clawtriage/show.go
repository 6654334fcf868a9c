package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func (a *app) showCommand() *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{
		Use:               "show ID",
		Short:             "Show an incident: diagnosis, checks, attempts and timeline",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.completeIncident,
		RunE: func(_ *cobra.Command, args []string) error {
			if markdown && a.json {
				return errors.New("--markdown and --json exclude each other")
			}
			_, inc, err := a.findIncident(args[0])
			switch {
			case err != nil:
				return err
			case a.json:
				a.screen.JSON(display.Describe(inc))
			case markdown:
				// The incident may belong to another profile than the selected one.
				a.selector.StateDir, a.selector.Profile = inc.Installation, ""
				_, in, err := a.open()
				if err != nil {
					return err
				}
				a.screen.Markdown(inc, in.Redact)
			default:
				a.screen.Incident(inc)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print a redacted report to paste into a bug")
	return cmd
}

func (a *app) findIncident(prefix string) (*incident.Store, incident.Incident, error) {
	h, err := home.Open(a.env)
	if err != nil {
		return nil, incident.Incident{}, err
	}
	store := incident.Open(h)
	inc, err := store.Find(prefix)
	return store, inc, err
}

func (a *app) completeIncident(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var ids []string
	if h, err := home.Open(a.env); err == nil && len(args) == 0 {
		ids, _ = incident.Open(h).IDs() // completion has nowhere to report an error
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
