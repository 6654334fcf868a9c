package main

import (
	_ "embed"
	"errors"
	"net"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

//go:embed sample/failure.json
var sampleFailure []byte

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Run the real pipeline on a sample failure, in a scratch folder",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			scratch, err := os.MkdirTemp("", "clawtriage-demo-")
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
			// Nothing of the user's is in reach: no selectors, no PATH, another home and a port that no Gateway uses.
			env := osutil.Env{"HOME=" + scratch, "USERPROFILE=" + scratch, "OPENCLAW_GATEWAY_PORT=" + freePort()}
			demo := &app{env: env, screen: a.screen, json: a.json}
			return demo.demo(cmd)
		},
	}
}

func (a *app) demo(cmd *cobra.Command) error {
	runner, err := a.runner(&repairFlags{}, func(item event.Item) {
		// The warnings would be about the OpenClaw that the scratch folder lacks.
		if !a.json && item.Kind != event.Warning {
			a.screen.Tell(item)
		}
	})
	if err != nil {
		return err
	}
	if err := queue.WriteFile(filepath.Join(runner.In.SupportDir(), "openclaw-update-failure-demo.json"), sampleFailure); err != nil {
		return err
	}
	if !a.json {
		a.screen.Say("A sample update has failed in a scratch folder, which holds no real OpenClaw.\n\n$ clawtriage once")
	}
	if err := runner.Run(cmd.Context()); err != nil {
		return err
	}
	incidents, err := incident.Open(runner.Home).All("")
	if err != nil {
		return err
	}
	if a.json {
		a.screen.JSON(incidentList{display.Summarize(incidents...)})
		return nil
	}
	a.screen.Say("\n$ clawtriage status")
	a.screen.Incidents(incidents)
	a.screen.Say("\nThe scratch folder is now removed. For your own installation, run: clawtriage once")
	return nil
}

// freePort is "" where nothing can listen, and so no Gateway does.
func freePort() string {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return ""
	}
	defer l.Close()
	_, port, _ := net.SplitHostPort(l.Addr().String())
	return port
}
