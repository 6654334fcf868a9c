package main

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/standin"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
)

// demoRestore breaks a stand-in for OpenClaw in home, and has the real code bring it back.
// It returns no incident on a machine that has no room or no loopback for that.
func (a *app) demoRestore(ctx context.Context, home string) ([]incident.Incident, error) {
	skip := func(why error) ([]incident.Incident, error) {
		a.screen.Warn("a restore cannot be shown here: " + why.Error())
		return nil, nil
	}
	l, err := listenOnLoopback()
	if err != nil {
		return skip(err)
	}
	defer l.Close()
	openclaw, env, err := standin.Install(home, l)
	if err != nil {
		return nil, err
	}
	demo := &app{env: env, screen: a.screen}
	runner, err := demo.runner(&repairFlags{options: repair.Options{Restore: true}}, a.tellDemo)
	if err != nil {
		return nil, err
	}
	a.screen.Say("\nNext, a restore. OpenClaw, its Node and its Gateway are stand-ins here: a package of three files, and this\n" +
		"program. The snapshot, the checks and the restore are the real code.\n\n$ clawtriage snapshot")
	snap, err := runner.Snapshot(ctx, true)
	if errors.Is(err, tree.ErrNoRoom) {
		return skip(err)
	}
	if err != nil {
		return nil, err
	}
	a.screen.SnapshotTaken(describeSnapshot(snapshot.Open(runner.Home, runner.In), snap))
	if err := openclaw.Update(); err != nil {
		return nil, err
	}
	a.screen.Say("\nAn update installs %s, whose Gateway dies as it starts.\n\n$ clawtriage once --restore", standin.Bad)
	if err := runner.Run(ctx); err != nil {
		return nil, err
	}
	incidents, err := incident.Open(runner.Home).All("")
	if err == nil && (len(incidents) == 0 || incidents[0].State != incident.Repaired) {
		err = fmt.Errorf("the stand-in did not come back to %s", standin.Good)
	}
	return incidents, err
}

func listenOnLoopback() (*net.TCPListener, error) {
	return net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
}
