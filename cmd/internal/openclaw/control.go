package openclaw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// exitLimit is how long a Gateway may go on answering once its manager says that it has stopped.
const exitLimit = 30 * time.Second

var (
	errUnmanaged = errors.New("it has no service manager; stop and start it yourself, or set gateway.stop and gateway.start")
	errNotOnPath = errors.New("it was not found on PATH")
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
	// Patience is how long a start may take without showing progress.
	Patience time.Duration
}

// Ready returns nil if the Gateway is ready now.
func (c Control) Ready(ctx context.Context) error { return c.CLI.In.Reload().Gateway().Ready(ctx) }

// Stop returns once the Gateway no longer answers. One that is not running needs no manager.
func (c Control) Stop(ctx context.Context) error {
	c.CLI.In = c.CLI.In.Reload() // a restore replaces the config and the service
	gateway := c.CLI.In.Gateway()
	if gateway.Remote {
		return nil
	}
	// One that answers may finish its work, which can take minutes. One that does not would only use them up.
	if !gateway.Answers(ctx) {
		stopping, stopped := context.WithCancel(ctx)
		var watcher sync.WaitGroup
		watcher.Go(func() { c.CLI.endIfHung(stopping, c.Patience) })
		defer func() { stopped(); watcher.Wait(); c.CLI.In.seen.isHung.Store(false) }()
	}
	// Managers refuse to stop what is not running, so only the Gateway's silence counts.
	err := c.tellToStop(ctx)
	if err != nil && (errors.Is(err, keeper.ErrUnproven) || gateway.Answers(ctx) ||
		c.CLI.ServiceState(ctx) == service.Running) {
		return err
	}
	if !osutil.Poll(ctx, exitLimit, func() bool { return !gateway.Answers(ctx) }) {
		return fmt.Errorf("it still answers on port %d, so it was not started by its service; stop it yourself", gateway.Port)
	}
	return nil
}

func (c Control) tellToStop(ctx context.Context) error {
	in := c.CLI.In
	if in.Commands().IsSet() {
		return c.run(ctx, in.Commands().Stop...)
	}
	// A manager goes on running a service whose file is gone.
	if s := cmp.Or(in.Service(), service.Lost(in.owner())); s != nil {
		return s.Stop(ctx, c.host())
	}
	if in.Gateway().Answers(ctx) {
		return errUnmanaged
	}
	return nil
}

func (c Control) host() service.Host {
	return service.Host{Query: c.CLI.query, Run: c.run, Answers: c.CLI.In.Gateway().Answers, StopByCLI: c.stopByCLI}
}

func (c Control) stopByCLI(ctx context.Context) error {
	err := c.run(ctx, c.CLI.Argv("gateway", "stop", "--force")...)
	if err != nil && LacksOption(err.Error()) {
		return c.run(ctx, c.CLI.Argv("gateway", "stop")...)
	}
	return err
}

// Start starts the Gateway, and returns an error unless it becomes ready.
func (c Control) Start(ctx context.Context) error {
	c.CLI.In = c.CLI.In.Reload() // a restore replaces the config and the service
	if c.CLI.In.Commands().IsSet() {
		return c.startByCommand(ctx, "gateway.start", c.CLI.In.Commands().Start)
	}
	s := c.CLI.In.Service()
	if s == nil {
		return &CommandError{"starting the Gateway", errUnmanaged}
	}
	err := s.Start(ctx, c.host())
	if err != nil && s.Script != nil && !errors.Is(err, keeper.ErrUnproven) {
		return c.startByCommand(ctx, s.Path, s.Script)
	}
	if err != nil {
		return err
	}
	return c.CLI.AwaitReady(ctx, c.Patience)
}

// Overhear is the error that a service dies with where nothing keeps its output, redacted, or "". It costs one more start.
func (c Control) Overhear(ctx context.Context) string {
	in := c.CLI.In
	if in.Service() == nil || in.Commands().IsSet() {
		return ""
	}
	said := in.Service().Overhear(ctx, c.host(), c.CLI.Env().Get("XDG_RUNTIME_DIR"))
	if said == "" {
		return ""
	}
	return Output{Stderr: []byte(in.Redact(said))}.Complaint()
}

func (c Control) run(ctx context.Context, argv ...string) error {
	path := c.CLI.find(argv[0])
	if path == "" {
		return &CommandError{argv[0], errNotOnPath}
	}
	out, err := c.CLI.Exec(ctx, c.Lease, service.StopLimit, time.Second, append([]string{path}, argv[1:]...))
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
	path := c.CLI.find(argv[0])
	if path == "" {
		return &CommandError{argv[0], errNotOnPath}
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
