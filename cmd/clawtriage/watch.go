package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/display"
	"github.com/clawtriage/clawtriage/cmd/internal/news"
)

// watchInterval is how often watch looks when no file event prompts it.
const watchInterval = 5 * time.Second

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
			runner.Watch(cmd.Context(), watchInterval)
			return nil
		},
	}
	flags.addTo(cmd)
	return cmd
}
