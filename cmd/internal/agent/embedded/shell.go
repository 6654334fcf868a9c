package embedded

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

const (
	commandLimit    = 2 * time.Minute
	maxCommandLimit = 10 * time.Minute
	commandGrace    = 2 * time.Second
	maxCaptured     = 1 << 20 // bytes
)

// shell runs a command under a keeper of its own, which ends all that it started.
func (l *loop) shell(ctx context.Context, command string, seconds int) (string, error) {
	if strings.Contains(command, placeholder) {
		return "", errPlaceholder
	}
	// Redacted output names the state folder by this variable.
	env := osutil.Env(os.Environ()).With("OPENCLAW_STATE_DIR", l.StateDir)
	if l.KeepServices {
		env = env.With("OPENCLAW_SERVICE_REPAIR_POLICY", "external") // or Doctor may restart the Gateway
	}
	limit := commandLimit
	if seconds > 0 {
		limit = time.Duration(min(seconds, int(maxCommandLimit.Seconds()))) * time.Second
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	args, out := shell.Interpreter(command), &keeper.Head{Max: maxCaptured}
	exit, err := keeper.Run(limited, nil, keeper.Spec{
		Path: args[0], Args: args[1:], Env: env, Stdout: out, Stderr: out, Grace: commandGrace,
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
	kept, cut := out.Kept()
	if cut {
		kept = fmt.Appendf(kept, "(Output after the first %d MiB was dropped.)", maxCaptured>>20)
	}
	return string(kept), err
}
