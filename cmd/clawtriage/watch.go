package main

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
)

func (a *app) watchCommand() *cobra.Command {
	var flags repairFlags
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
			tell := a.watchTell(log)
			runner, err := a.runner(&flags, tell)
			if err != nil {
				return err
			}
			if log == nil {
				a.screen.Note("Watching %s", runner.In.StateDir)
			} else {
				log.Say(event.Remark, "Watching "+runner.In.StateDir)
			}
			debug.SetGCPercent(50) // it lives for months, and its heap is small
			reload := keepSoundConfig(runner, func() (*repair.Runner, error) { return a.runner(&flags, tell) })
			daemon.Watch(cmd.Context(), runner, reload, buildVersion())
			return nil
		},
	}
	flags.addTo(cmd)
	cmd.Flags().StringVar(&logFormat, "log-format", "", "log on stderr in this `format`: text or json (default text, unless on a terminal)")
	return cmd
}

// keepSoundConfig wraps load so that, after an edit with a fault, the last sound config still
// says whom to alert. The fault stays, so nothing is launched.
func keepSoundConfig(first *repair.Runner, load func() (*repair.Runner, error)) func() (*repair.Runner, error) {
	last := first
	return func() (*repair.Runner, error) {
		r, err := load()
		if err != nil {
			return nil, err
		}
		if r.Home.ConfigFault == nil || last.Home.ConfigFault != nil {
			last = r
			return r, nil
		}
		earlier := *last.Home
		earlier.ConfigFault = fmt.Errorf("%w (the earlier config stays in force for alerts)", r.Home.ConfigFault)
		r.Home = &earlier
		if r.In.StateDir == last.In.StateDir {
			r.In = last.In // which knows that config's program and secrets
		}
		return r, nil
	}
}

// watchTell sends events to the log or, without one, to a person. With --json, stdout gets each incident.
func (a *app) watchTell(log event.Tell) event.Tell {
	return func(item event.Item) {
		if item.Incident.ID != "" {
			a.screen.JSONLine(display.Summarize(item.Incident)[0])
		}
		if log != nil {
			log(item)
		} else {
			a.screen.Tell(item)
		}
	}
}
