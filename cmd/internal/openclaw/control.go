package openclaw

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

const (
	// stopLimit is over the 330 s that OpenClaw's unit gives the Gateway to finish its work.
	stopLimit = 6 * time.Minute
	// exitLimit is how long a Gateway may go on answering once its manager says that it has stopped.
	exitLimit  = 30 * time.Second
	readyPoll  = 200 * time.Millisecond
	statePolls = 5 // of readiness, for each question to the service manager
)

var (
	// ErrStopped means that someone stopped the service while it was starting.
	ErrStopped = errors.New("its service was stopped")

	errUnmanaged = errors.New("it has no service manager; stop and start it yourself, or set gateway.stop and gateway.start")
)

// A CommandError means that the service manager, or the user's command, did not do as it was told.
type CommandError struct {
	Command string
	Err     error
}

func (e *CommandError) Error() string { return fmt.Sprintf("%s failed: %v", e.Command, e.Err) }

func (e *CommandError) Unwrap() error { return e.Err }

// Commands start and stop a Gateway that runs under something other than OpenClaw's own service.
type Commands struct{ Start, Stop []string }

// IsSet reports whether the user gave them.
func (c Commands) IsSet() bool { return len(c.Start) > 0 }

// Commands are the user's, if any.
func (in *Installation) Commands() Commands { return in.selector.Commands }

// A Control stops and starts the Gateway through its service manager, so it needs no working openclaw.
type Control struct {
	CLI   CLI
	Lease *claims.Lease
	// Patience is how long a Gateway that keeps running gets to become ready.
	Patience time.Duration
}

// RestartsAsChild reports that openclaw gateway restart may start the Gateway as its own child, which the keeper would end.
func (in *Installation) RestartsAsChild() bool {
	return in.Service() != nil && in.Service().Manager == TaskScheduler
}

// fresh reads the config and the service anew, as a restore replaces them.
func (c Control) fresh() Control {
	c.CLI.In = c.CLI.In.Reload()
	return c
}

// Ready returns nil if the Gateway is ready now.
func (c Control) Ready(ctx context.Context) error { return c.CLI.In.Reload().Gateway().Ready(ctx) }

// Stop returns once the Gateway no longer answers. One that is not running needs no manager.
func (c Control) Stop(ctx context.Context) error {
	c = c.fresh()
	gateway := c.CLI.In.Gateway()
	if gateway.Remote {
		return nil
	}
	// Managers refuse to stop what is not running, so only the Gateway's silence counts.
	err := c.tellToStop(ctx)
	if err != nil && (errors.Is(err, keeper.ErrUnproven) || gateway.Answers(ctx) || c.CLI.ServiceState(ctx) == Running) {
		return err
	}
	if !poll(ctx, exitLimit, func() bool { return !gateway.Answers(ctx) }) {
		return fmt.Errorf("it still answers on port %d, so it was not started by its service; stop it yourself", gateway.Port)
	}
	return nil
}

func (c Control) tellToStop(ctx context.Context) error {
	in := c.CLI.In
	if in.Commands().IsSet() {
		return c.run(ctx, in.Commands().Stop...)
	}
	s := in.Service()
	if s == nil {
		s = in.lostService() // a manager goes on running a service whose file is gone
		// launchd would keep such a job loaded, and refuse the restored file.
		if isLaunchd := s != nil && s.Manager == Launchd; !isLaunchd && !in.Gateway().Answers(ctx) {
			return nil
		}
	}
	switch {
	case s == nil:
		return errUnmanaged
	case s.Manager == Launchd:
		return c.unload(ctx, s)
	case s.Manager == TaskScheduler:
		return c.endTask(ctx, s)
	}
	return c.run(ctx, "systemctl", "--user", "stop", s.Name)
}

// unload waits, as bootout returns before the job is gone, and bootstrap fails until it is.
func (c Control) unload(ctx context.Context, s *Service) error {
	err := c.run(ctx, "launchctl", "bootout", launchdDomain()+"/"+s.Name)
	if err != nil && !strings.Contains(err.Error(), "in progress") {
		return err
	}
	if !poll(ctx, stopLimit, func() bool { return !c.CLI.stateOf(ctx, s).IsWanted() }) {
		return fmt.Errorf("launchd has not unloaded %s", s.Name)
	}
	return nil
}

// endTask turns to OpenClaw for a Gateway that is no task's: one from the Startup folder, or one that outlived its script.
func (c Control) endTask(ctx context.Context, s *Service) error {
	err := c.run(ctx, "schtasks", "/End", "/TN", s.Name)
	isSilent := func() bool { return !c.CLI.In.Gateway().Answers(ctx) }
	if errors.Is(err, keeper.ErrUnproven) || isSilent() || (err == nil && poll(ctx, askLimit, isSilent)) {
		return err
	}
	if err = c.run(ctx, c.CLI.Argv("gateway", "stop", "--force")...); err != nil && LacksOption(err.Error()) {
		err = c.run(ctx, c.CLI.Argv("gateway", "stop")...)
	}
	return err
}

// Start starts the Gateway, and returns an error unless it becomes ready.
func (c Control) Start(ctx context.Context) error {
	c = c.fresh()
	if c.CLI.In.Commands().IsSet() {
		return c.startByCommand(ctx, "gateway.start", c.CLI.In.Commands().Start)
	}
	err := c.tellToStart(ctx)
	if s := c.CLI.In.Service(); err != nil && s != nil && s.Manager == TaskScheduler && !errors.Is(err, keeper.ErrUnproven) {
		// With no task, the Startup folder runs the same script.
		return c.startByCommand(ctx, s.Path, []string{"cmd", "/d", "/c", "call", s.Path})
	}
	if err != nil {
		return err
	}
	return c.CLI.AwaitReady(ctx, c.Patience)
}

func (c Control) tellToStart(ctx context.Context) error {
	switch s := c.CLI.In.Service(); {
	case s == nil:
		return &CommandError{"starting the Gateway", errUnmanaged}
	case s.Manager == Launchd && c.CLI.ServiceState(ctx).IsWanted():
		return c.run(ctx, "launchctl", "kickstart", launchdDomain()+"/"+s.Name)
	case s.Manager == Launchd:
		return c.run(ctx, "launchctl", "bootstrap", launchdDomain(), s.Path)
	case s.Manager == TaskScheduler:
		return c.run(ctx, "schtasks", "/Run", "/TN", s.Name)
	default:
		// The unit may have been replaced, and a crash loop may have used up its starts. If either mattered, start fails.
		_ = c.run(ctx, "systemctl", "--user", "daemon-reload")
		_ = c.run(ctx, "systemctl", "--user", "reset-failed", s.Name)
		return c.run(ctx, "systemctl", "--user", "start", s.Name)
	}
}

func (c Control) find(name string) (string, error) {
	if filepath.IsAbs(name) {
		return name, nil
	}
	if path := c.CLI.LookPath(name); path != "" {
		return path, nil
	}
	return "", &CommandError{name, errors.New("it was not found on PATH")}
}

func (c Control) run(ctx context.Context, argv ...string) error {
	path, err := c.find(argv[0])
	if err != nil {
		return err
	}
	out, err := c.CLI.Exec(ctx, c.Lease, stopLimit, time.Second, append([]string{path}, argv[1:]...))
	if err == nil && (out.ExitCode != 0 || out.Signal != "") {
		err = errors.New(c.CLI.In.Excerpt(out.Complaint(), 300))
	}
	if err != nil {
		return &CommandError{c.CLI.In.Redact(shell.Join(argv...)), err}
	}
	return nil
}

// startByCommand runs a command outside the keeper, which would end what it leaves running.
func (c Control) startByCommand(ctx context.Context, name string, argv []string) error {
	path, err := c.find(argv[0])
	if err != nil {
		return err
	}
	// A pipe would break when we exit.
	output, err := os.CreateTemp("", "clawtriage-start-")
	if err != nil {
		return err
	}
	defer func() { _, _ = output.Close(), os.Remove(output.Name()) }()
	cmd := exec.Command(path, argv[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = c.CLI.UserEnv(), c.CLI.In.Home, output, output
	osutil.Detach(cmd)
	if err := cmd.Start(); err != nil {
		return &CommandError{name, err}
	}
	waiting, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		if err := cmd.Wait(); err != nil {
			said, _ := io.ReadAll(io.NewSectionReader(output, 0, maxOutput))
			fail(&CommandError{name, fmt.Errorf("%w: %s", err, c.CLI.In.Excerpt(string(said), 300))})
		}
	}()
	return c.CLI.AwaitReady(waiting, c.Patience)
}

// AwaitReady waits for the Gateway, for at most limit. It gives up at once if the service manager says that it died.
func (c CLI) AwaitReady(ctx context.Context, limit time.Duration) (err error) {
	polls := 0
	poll(ctx, limit, func() bool {
		if err = c.In.Gateway().Ready(ctx); err == nil || limit <= 0 {
			return true
		}
		if polls++; polls%statePolls != 1 {
			return false
		}
		state := c.ServiceState(ctx)
		if state == Stopped {
			err = fmt.Errorf("%w: %w", ErrStopped, err)
		}
		return state == Stopped || state == Restarting || state == GivenUp
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// poll reports whether done became true within limit. It asks at least once.
func poll(ctx context.Context, limit time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); !done(); {
		if !time.Now().Before(deadline) {
			return false
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(readyPoll):
		}
	}
	return true
}
