// Package service reads the definition of the Gateway's service, and talks to the manager that runs it.
// What differs between managers is in one file for each.
package service

import (
	"context"
	"time"
)

// A Manager keeps the Gateway running.
type Manager string

// The service managers that OpenClaw installs itself under.
const (
	Systemd       Manager = "systemd"
	Launchd       Manager = "launchd"
	TaskScheduler Manager = "schtasks"
)

var (
	drivers  = map[Manager]driver{Systemd: systemd{}, Launchd: launchd{}, TaskScheduler: taskScheduler{}}
	bySystem = map[string]Manager{"darwin": Launchd, "windows": TaskScheduler} // any other has systemd
)

// A driver is all that is particular to one manager.
type driver interface {
	// candidates lists the names and paths that the service may have, the current one first.
	candidates(Owner) []Definition
	parse(d *Definition, text, home string)
	// replacePath and keepVariables are documented on Manager.
	replacePath(text, from, to string) string
	keepVariables(older, newer string) string
	// state is NoAnswer if the manager cannot say.
	state(context.Context, Query, *Definition) State
	// pid is that of the service's process, or 0.
	pid(context.Context, Query, *Definition) int
	// explain adds what the manager knows of a service that does not run.
	explain(context.Context, Query, *Report)
	// lastFailure is the output of the newest run that failed, if the manager keeps it.
	lastFailure(ctx context.Context, query Query, d *Definition, since time.Time) string
	// stop may fail for a service that does not run.
	stop(context.Context, Host, *Definition) error
	start(context.Context, Host, *Definition) error
}

// A Query runs a program on PATH that only reads. A non-zero exit is no error.
type Query func(ctx context.Context, argv ...string) (Reply, error)

// A Reply is how a query ended.
type Reply struct {
	Stdout, Complaint, Stderr string
	ExitCode                  int
}

// A Host is what stopping and starting need of their caller.
type Host struct {
	Query Query
	// Run runs a program on PATH. A non-zero exit is an error.
	Run func(ctx context.Context, argv ...string) error
	// Answers reports whether the Gateway does.
	Answers func(context.Context) bool
	// StopByCLI has openclaw stop the Gateway.
	StopByCLI func(context.Context) error
}

// Limits on a manager.
const (
	AskLimit = 10 * time.Second
	// StopLimit is over the 330 s that OpenClaw's unit gives the Gateway to finish its work.
	StopLimit = 6 * time.Minute
)

// Stop tells the manager to stop the service. It may fail for one that does not run.
func (d *Definition) Stop(ctx context.Context, h Host) error {
	return drivers[d.Manager].stop(ctx, h, d)
}

// Start tells the manager to start the service, and does not wait for the Gateway.
func (d *Definition) Start(ctx context.Context, h Host) error {
	return drivers[d.Manager].start(ctx, h, d)
}
