package openclaw

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
)

// Service returns the Gateway's service definition, or nil if it has none.
func (in *Installation) Service() *service.Definition { return in.service() }

func (in *Installation) owner() service.Owner {
	return service.Owner{
		System: in.system, Home: in.Home, StateDir: in.StateDir, Profile: in.Profile,
		Suffix: suffix(in.Profile), Env: in.Env,
	}
}

// ServiceDirs lists the folders that may hold a service's files.
func (in *Installation) ServiceDirs() []string {
	return append(in.ConfigDirs(),
		filepath.Join(in.Home, ".config", "systemd", "user"), filepath.Join(in.Home, "Library", "LaunchAgents"))
}

// presentOrLostService is nil if OpenClaw's own service is not what runs this Gateway.
func (in *Installation) presentOrLostService() *service.Definition {
	switch {
	case in.Commands().IsSet():
		return nil
	case in.Service() != nil:
		return in.Service()
	case in.ExternallySupervised():
		return nil
	}
	return service.Lost(in.owner())
}

// ServiceState asks the service manager. It needs no working openclaw.
func (c CLI) ServiceState(ctx context.Context) service.State {
	if s := c.In.Service(); s != nil && !c.In.Commands().IsSet() {
		return s.State(ctx, c.query)
	}
	return service.NoAnswer
}

// ServiceStopped reports whether the Gateway was told to stop, as opposed to running,
// starting or having failed. managed is false if nothing answers for it, or can start it.
func (c CLI) ServiceStopped(ctx context.Context) (stopped, managed bool) {
	state, s := c.ServiceState(ctx), c.In.Service()
	return state == service.Stopped, state != service.NoAnswer || c.In.Commands().IsSet() || (s != nil && s.Script != nil)
}

// InspectService needs no working openclaw, and changes nothing.
func (c CLI) InspectService(ctx context.Context) service.Report {
	if s := c.In.presentOrLostService(); s != nil {
		return s.Inspect(ctx, c.query)
	}
	return service.Report{State: service.NoAnswer}
}

// query is a service.Query in the installation's environment.
func (c CLI) query(ctx context.Context, argv ...string) (service.Reply, error) {
	path := c.LookPath(argv[0])
	if path == "" {
		return service.Reply{}, errors.New(argv[0] + " was not found on PATH")
	}
	out, err := c.Exec(ctx, nil, service.AskLimit, time.Second, append([]string{path}, argv[1:]...))
	return service.Reply{
		Stdout: string(out.Stdout), Stderr: string(out.Stderr), Complaint: out.Complaint(), ExitCode: out.ExitCode,
	}, err
}
