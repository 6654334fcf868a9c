package openclaw

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"
)

// A ServiceState is what the service manager says of the Gateway.
type ServiceState string

// The states of a service.
const (
	NoAnswer   ServiceState = "no answer" // there is no service, or its manager cannot say
	Running    ServiceState = "running"
	Stopping   ServiceState = "stopping"
	Stopped    ServiceState = "stopped"    // it was told to stop
	Restarting ServiceState = "restarting" // it died, and will be started again
	GivenUp    ServiceState = "given up"   // it died, and will not
)

var systemdStates = map[string]ServiceState{
	"active": Running, "reloading": Running, "deactivating": Stopping, "inactive": Stopped,
	"activating": Restarting, "failed": GivenUp,
}

// IsWanted reports that the service was last told to run.
func (s ServiceState) IsWanted() bool { return s == Running || s == Restarting || s == GivenUp }

const askLimit = 10 * time.Second

// ServiceState asks the service manager. It needs no working openclaw.
func (c CLI) ServiceState(ctx context.Context) ServiceState { return c.stateOf(ctx, c.In.Service()) }

func (c CLI) stateOf(ctx context.Context, s *Service) ServiceState {
	if s == nil || s.Manager == TaskScheduler || c.In.Commands().IsSet() { // a task's stop looks like its failure
		return NoAnswer
	}
	argv := []string{"systemctl", "--user", "is-active", s.Name}
	if s.Manager == Launchd {
		argv = []string{"launchctl", "print", launchdDomain() + "/" + s.Name}
	}
	if argv[0] = c.LookPath(argv[0]); argv[0] == "" {
		return NoAnswer
	}
	out, err := c.Exec(ctx, nil, askLimit, time.Second, argv)
	said := strings.TrimSpace(string(out.Stdout))
	state, isSystemd := systemdStates[said]
	switch {
	case err != nil:
	case s.Manager == Systemd && isSystemd:
		return state
	case s.Manager == Launchd && isUnloaded(out): // stopping unloads the job
		return Stopped
	case s.Manager == Launchd && out.ExitCode == 0 && strings.Contains(said, "state = spawn scheduled"):
		return Restarting
	case s.Manager == Launchd && out.ExitCode == 0 && strings.Contains(said, "\n\tstate = not running"):
		return GivenUp
	case s.Manager == Launchd && out.ExitCode == 0:
		return Running
	}
	return NoAnswer
}

func launchdDomain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

func isUnloaded(out Output) bool {
	return strings.Contains(string(out.Stderr), "Could not find service")
}

// ServiceStopped reports whether the Gateway was told to stop, as opposed to running,
// starting or having failed. managed is false if nothing answers for it, or can start it.
func (c CLI) ServiceStopped(ctx context.Context) (stopped, managed bool) {
	state, s := c.ServiceState(ctx), c.In.Service()
	return state == Stopped, state != NoAnswer || c.In.Commands().IsSet() || (s != nil && s.Manager == TaskScheduler)
}
