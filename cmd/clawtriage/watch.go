package main

import (
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/display"
	"github.com/clawtriage/clawtriage/cmd/internal/duty"
	"github.com/clawtriage/clawtriage/cmd/internal/news"
)

func (a *app) watchCommand() *cobra.Command {
	var flags handoffFlags
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Handle failures as they appear, until stopped",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			runner, err := a.runner(&flags, func(item news.Item) {
				switch {
				case !a.json:
					a.screen.Tell(item)
				case item.Incident.ID == "":
					a.screen.Aside(item)
				default:
					a.screen.JSONLine(display.Summarize(item.Incident)[0])
				}
			})
			if err != nil {
				return err
			}
			a.screen.Note("Watching %s", runner.In.StateDir)
			duty.Watch(cmd.Context(), a.duties(runner), func(fault string) { runner.Tell.Say(news.Warning, fault) })
			return nil
		},
	}
	flags.addTo(cmd)
	return cmd
}
