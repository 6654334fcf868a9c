package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

const defaultPause = time.Hour

type pauseResult struct {
	PausedUntil *time.Time `json:"pausedUntil"`
}

func (a *app) pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pause [DURATION]",
		Short: "Change nothing for a while, as you work on OpenClaw",
		Long: "For DURATION, such as 30m or 2h (default 1h), once and watch diagnose and alert, but begin no repair,\n" +
			"restore or snapshot. A repair that has begun goes on, and commands that you run yourself still work.",
		Args: arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			length := defaultPause
			if len(args) > 0 {
				if length, err = time.ParseDuration(args[0]); err != nil || length < time.Second {
					return fmt.Errorf("%q is no length for a pause: use one such as 90s, 30m or 48h", args[0])
				}
			}
			h, in, err := a.open(toRecord)
			if err != nil {
				return err
			}
			until := time.Now().Add(length).UTC()
			if err := incident.Pause(h, in, until); err != nil {
				return err
			}
			a.screen.JSON(pauseResult{&until})
			a.screen.Say("Paused until %s: failures are diagnosed, and no repair begins. End it with: %s",
				display.Time(until), in.Command("resume"))
			return nil
		},
	}
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "End a pause",
		Args:  arguments(0, 0),
		RunE: a.with(toRecord, func(c call) error {
			outcome := "Resumed. The next once or watch takes up what is open."
			if incident.PausedUntil(c.home, c.in).IsZero() {
				outcome = "There was no pause."
			}
			if err := incident.Resume(c.home, c.in); err != nil {
				return err
			}
			a.screen.JSON(pauseResult{})
			a.screen.Say("%s", outcome)
			return nil
		}),
	}
}
