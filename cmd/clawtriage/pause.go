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
			switch err := incident.Pause(h, in, until); {
			case err != nil:
				return err
			case a.json:
				a.screen.JSON(pauseResult{&until})
			default:
				a.screen.Say("Paused until %s: failures are diagnosed, and no repair begins. End it with: %s",
					display.Time(until), in.Command("resume"))
			}
			return nil
		},
	}
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "End a pause",
		Args:  arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			h, in, err := a.open(toRecord)
			if err != nil {
				return err
			}
			wasPaused := !incident.PausedUntil(h, in).IsZero()
			switch err := incident.Resume(h, in); {
			case err != nil:
				return err
			case a.json:
				a.screen.JSON(pauseResult{})
			case wasPaused:
				a.screen.Say("Resumed. The next once or watch takes up what is open.")
			default:
				a.screen.Say("There was no pause.")
			}
			return nil
		},
	}
}
