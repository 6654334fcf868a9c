package main

import (
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/display"
	"github.com/clawtriage/clawtriage/cmd/internal/duty"
	"github.com/clawtriage/clawtriage/cmd/internal/news"
	"github.com/clawtriage/clawtriage/cmd/internal/pulse"
)

func (a *app) watchCommand() *cobra.Command {
	var flags handoffFlags
	var logFormat string
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Handle failures as they appear, until stopped",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			log, err := a.screen.Log(logFormat)
			if err != nil {
				return err
			}
			runner, err := a.runner(&flags, a.watchTell(log))
			if err != nil {
				return err
			}
			if log == nil {
				a.screen.Note("Watching %s", runner.In.StateDir)
			} else {
				log.Say(news.Remark, "Watching "+runner.In.StateDir)
			}
			duties := pulse.Watching(runner.Home, runner.In, runner.Tell, a.duties(runner))
			duty.Watch(cmd.Context(), duties, func(fault string) { runner.Tell.Say(news.Warning, fault) })
			return nil
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&logFormat, "log-format", "", "log on stderr in this `format`: text or json (default text, unless on a terminal)")
	return cmd
}

// watchTell sends news to the log or, without one, to a person. With --json, stdout gets each incident.
func (a *app) watchTell(log news.Tell) news.Tell {
	return func(item news.Item) {
		if a.json && item.Incident.ID != "" {
			a.screen.JSONLine(display.Summarize(item.Incident)[0])
		}
		switch {
		case log != nil:
			log(item)
		case !a.json:
			a.screen.Tell(item)
		case item.Incident.ID == "":
			a.screen.Aside(item)
		}
	}
}
