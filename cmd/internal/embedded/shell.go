package embedded

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

const (
	commandLimit    = 2 * time.Minute
	maxCommandLimit = 10 * time.Minute
	commandGrace    = 2 * time.Second
	maxCaptured     = 1 << 20 // bytes
)

// shellArgs come before a command.
func shellArgs() []string {
	if runtime.GOOS == "windows" {
		return []string{"powershell", "-NoProfile", "-NonInteractive", "-Command"}
	}
	return []string{"/bin/sh", "-c"}
}

// shell runs a command under a keeper of its own, which ends all that it started.
func (l *loop) shell(ctx context.Context, command string, seconds int) (string, error) {
	if strings.Contains(command, placeholder) {
		return "", errPlaceholder
	}
	// Redacted output names the state folder by this variable.
	env := openclaw.Env(os.Environ()).With("OPENCLAW_STATE_DIR", l.StateDir)
	if l.KeepServices {
		env = env.With("OPENCLAW_SERVICE_REPAIR_POLICY", "external") // or Doctor may restart the Gateway
	}
	limit := commandLimit
	if seconds > 0 {
		limit = time.Duration(min(seconds, int(maxCommandLimit.Seconds()))) * time.Second
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	args, out := shellArgs(), &capture{}
	exit, err := keeper.Run(limited, nil, keeper.Spec{
		Path: args[0], Args: append(args[1:], command), Env: env, Stdout: out, Stderr: out, Grace: commandGrace,
	})
	switch {
	case err != nil:
	case exit.Stopped && ctx.Err() != nil:
		err = errInterrupted
	case exit.Stopped:
		err = fmt.Errorf("stopped at the time limit of %s", limit)
	case exit.Signal != "":
		err = fmt.Errorf("ended by signal %s", exit.Signal)
	case exit.ExitCode != 0:
		err = fmt.Errorf("exit status %d", exit.ExitCode)
	}
	return out.String(), err
}

// A capture keeps the start of a command's output.
type capture struct {
	mu   sync.Mutex
	kept strings.Builder
	cut  bool
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := min(len(p), maxCaptured-c.kept.Len())
	c.kept.Write(p[:n])
	c.cut = c.cut || n < len(p)
	return len(p), nil
}

// String leaves out a line that was cut, since half a secret is hard to recognise.
func (c *capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := c.kept.String()
	if !c.cut {
		return kept
	}
	return kept[:strings.LastIndexByte(kept, '\n')+1] + fmt.Sprintf("(Output after the first %d MiB was dropped.)", maxCaptured>>20)
}
