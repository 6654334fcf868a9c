package openclaw

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// maxOutput bounds what is kept of each output stream.
const maxOutput = 4 << 20

// ErrTimeout is the fault of a command that ran out of time.
var ErrTimeout = errors.New("no answer in time")

// A CLI runs an installation's openclaw with one particular Node.
type CLI struct {
	In      *Installation
	Program Program
	Node    string // "" leaves the choice to the launcher
	// LeaveService keeps Doctor from starting, stopping or installing the Gateway's service.
	LeaveService bool
	// Extra are more variables for what it runs.
	Extra osutil.Env
	// forOwner makes Env the same as UserEnv. An OPENCLAW_SHELL that we inherited stays.
	forOwner bool
}

// Unchecked returns a CLI that runs p with its first Node, for a caller that has run no check to choose one.
func (in *Installation) Unchecked(p Program) CLI {
	cli := CLI{In: in, Program: p}
	if len(p.Nodes) > 0 {
		cli.Node = p.Nodes[0]
	}
	return cli
}

// Output is how a command ended. Its text is not yet redacted.
type Output struct {
	Stdout, Stderr []byte
	ExitCode       int
	Signal         string
}

// Env is the environment for anything that works on the installation: the
// selectors pinned, openclaw and its Node on PATH, and OpenClaw's own automatic
// triage turned off, so that it starts no repair inside ours.
func (c CLI) Env() osutil.Env {
	if c.forOwner {
		return c.UserEnv()
	}
	return append(c.UserEnv().With("OPENCLAW_SHELL", "exec"), c.Extra...)
}

// UserEnv is Env for a person at a terminal: it leaves OpenClaw's own triage on.
func (c CLI) UserEnv() osutil.Env {
	env := c.In.Env.With("HOME", c.In.Home).With("OPENCLAW_PROFILE", "")
	for _, entry := range c.In.Selectors() {
		name, value, _ := strings.Cut(entry, "=")
		env = env.With(name, value)
	}
	for _, name := range []string{"OPENCLAW_UPDATE_IN_PROGRESS", "OPENCLAW_UPDATE_RUN_ID", "OPENCLAW_UPDATE_RUN_HANDOFF"} {
		env = env.With(name, "")
	}
	if c.LeaveService {
		env = env.With("OPENCLAW_SERVICE_REPAIR_POLICY", "external")
	}
	// Cron has no session, so systemctl --user would not find the user's bus.
	if dir := fmt.Sprintf("/run/user/%d", os.Getuid()); env.Get("XDG_RUNTIME_DIR") == "" && osutil.Private(dir) {
		env = env.With("XDG_RUNTIME_DIR", dir)
	}
	dirs := env.PathDirs()
	if len(dirs) == 0 && runtime.GOOS != "windows" {
		dirs = []string{"/usr/bin", "/bin"}
	}
	// Node's folder may hold another openclaw, and openclaw's another Node. If both do, the right Node wins.
	for _, want := range []struct{ name, path string }{{"node", c.Node}, {"openclaw", c.Program.CLI}, {"node", c.Node}} {
		if want.path != "" && lookPath(want.name, dirs) != want.path {
			dirs = slices.Insert(dirs, 0, filepath.Dir(want.path))
		}
	}
	return env.With("PATH", strings.Join(dirs, string(os.PathListSeparator)))
}

// Argv is the command line that runs openclaw with args.
func (c CLI) Argv(args ...string) []string {
	entry := c.Program.CLI
	if runtime.GOOS == "windows" {
		entry = cmp.Or(shimScript(entry), entry)
	}
	if osutil.IsScript(entry) && c.Node != "" {
		return append([]string{c.Node, entry}, args...)
	}
	return append([]string{entry}, args...)
}

// Run runs a command that only reads.
func (c CLI) Run(ctx context.Context, limit time.Duration, args ...string) (Output, error) {
	return c.Exec(ctx, nil, limit, time.Second, c.Argv(args...))
}

// Exec runs argv under the keeper, in the installation's environment. Anything
// that may change the installation needs a lease. A non-zero exit is no error.
func (c CLI) Exec(ctx context.Context, lease *claims.Lease, limit, grace time.Duration, argv []string) (Output, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	stdout, stderr := keeper.Head{Max: maxOutput}, keeper.Head{Max: maxOutput}
	result, err := keeper.Run(limited, lease, keeper.Spec{
		Path: argv[0], Args: argv[1:], Env: c.Env().With("NO_COLOR", "1"), Dir: c.Dir(),
		Stdout: &stdout, Stderr: &stderr, Grace: grace,
	})
	out := Output{ExitCode: result.ExitCode, Signal: result.Signal}
	out.Stdout, _ = stdout.Kept()
	out.Stderr, _ = stderr.Kept()
	switch {
	case errors.Is(err, keeper.ErrUnproven):
		return out, err
	case ctx.Err() != nil:
		return out, context.Cause(ctx)
	case limited.Err() != nil && (err != nil || result.Stopped):
		return out, fmt.Errorf("%w (%s)", ErrTimeout, limit.Round(time.Second))
	}
	return out, err
}

// Dir is a working directory that exists, and in which OpenClaw will load no unrelated .env.
func (c CLI) Dir() string { return firstExisting(c.In.StateDir, c.In.Home, string(os.PathSeparator)) }

// Decode reads the JSON object on stdout, past any banner or JSON log line that a plugin printed first.
func (o Output) Decode(v any) bool {
	rest, found := o.Stdout, false
	for line := range bytes.Lines(o.Stdout) {
		if bytes.HasPrefix(line, []byte("{")) && json.NewDecoder(bytes.NewReader(rest)).Decode(v) == nil {
			found = true
		}
		rest = rest[len(line):]
	}
	return found
}

// Complaint is the error message that the command printed, or else how it ended.
func (o Output) Complaint() string {
	var answer struct{ Error struct{ Message string } }
	if o.Decode(&answer) && answer.Error.Message != "" {
		return answer.Error.Message
	}
	text := cmp.Or(strings.TrimSpace(string(o.Stderr)), strings.TrimSpace(string(o.Stdout)))
	// Node prints the offending source line before the error, and a stack after it.
	for line := range strings.Lines(text) {
		if name, _, ok := strings.Cut(line, ": "); ok && strings.Contains(name, "Error") && line[0] != ' ' {
			return strings.TrimSpace(line)
		}
	}
	if o.Signal != "" {
		return cmp.Or(text, "ended by "+o.Signal)
	}
	return cmp.Or(text, fmt.Sprintf("exit status %d and no output", o.ExitCode))
}

// Version is the version that the command printed, or "".
func (o Output) Version() string { return string(versionPattern.Find(o.Stdout)) }

// LookPath finds a program on the PATH of Env, or returns "".
func (c CLI) LookPath(name string) string { return lookPath(name, c.Env().PathDirs()) }

// find is LookPath for a name that may be an absolute path already.
func (c CLI) find(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return c.LookPath(name)
}
