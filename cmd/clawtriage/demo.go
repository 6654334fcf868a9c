package main

import (
	"context"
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

type demoResult struct {
	Incidents []display.Summary `json:"incidents"` // of the sample failure
	Restored  []display.Summary `json:"restored"`  // of the stand-in
}

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Diagnose a sample failure, then break and restore a stand-in, in a scratch folder",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			scratch, err := os.MkdirTemp("", "clawtriage-demo-")
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
			diagnosed, err := a.demoDiagnosis(cmd.Context(), scratch)
			if err != nil {
				return err
			}
			restored, err := a.demoRestore(cmd.Context(), filepath.Join(scratch, "stand-in"))
			if err != nil {
				return err
			}
			a.screen.JSON(demoResult{display.Summarize(diagnosed...), display.Summarize(restored...)})
			a.screen.Say("\nThe scratch folder is now removed. For your own installation, run: clawtriage setup --restore")
			return nil
		},
	}
}

// tellDemo leaves out the warnings, which would be about the OpenClaw that the scratch folder lacks.
func (a *app) tellDemo(item event.Item) {
	if !a.screen.AsJSON && item.Kind != event.Warning {
		a.screen.Tell(item)
	}
}

func (a *app) demoDiagnosis(ctx context.Context, home string) ([]incident.Incident, error) {
	// Nothing of the user's is in reach: no selectors, no PATH, another home and a port that no Gateway uses.
	env := osutil.Env{"HOME=" + home, "USERPROFILE=" + home, "OPENCLAW_GATEWAY_PORT=" + freePort()}
	runner, err := (&app{env: env, screen: a.screen}).runner(&repairFlags{}, a.tellDemo)
	if err != nil {
		return nil, err
	}
	if err := queue.WriteFile(filepath.Join(runner.In.SupportDir(), "openclaw-update-failure-demo.json"), sampleFailure); err != nil {
		return nil, err
	}
	a.screen.Say("A sample update has failed in a scratch folder, which holds no real OpenClaw.\n\n$ clawtriage once")
	if err := runner.Run(ctx); err != nil {
		return nil, err
	}
	incidents, err := incident.Open(runner.Home).All("")
	if err == nil {
		a.screen.Say("\n$ clawtriage status")
		a.screen.Incidents(incidents)
	}
	return incidents, err
}

// freePort is "" where nothing can listen, and so no Gateway does.
func freePort() string {
	l, err := listenOnLoopback()
	if err != nil {
		return ""
	}
	defer l.Close()
	_, port, _ := net.SplitHostPort(l.Addr().String())
	return port
}
