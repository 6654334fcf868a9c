package agent

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

// A Session is one run of an agent on our terminal.
type Session struct {
	Agent      Agent
	Prompt     string
	PromptPath string // "" if it could not be saved
	Dir        string
	Env        []string // nil means ours
}

// RunInteractive runs a session under the keeper and returns the agent's exit code, or
// 128+n if signal n ended it. The lease may be nil. With an error, the code is
// never 0.
//
// The terminal sends Ctrl-C to the caller too, which must catch it and leave
// ctx alone.
func RunInteractive(ctx context.Context, lease *claims.Lease, s Session) (exitCode int, err error) {
	// An agent that is killed cannot take the terminal out of raw mode.
	if state, err := term.GetState(int(os.Stdin.Fd())); err == nil {
		defer func() { _ = term.Restore(int(os.Stdin.Fd()), state) }()
	}
	quit := make(chan os.Signal, 1) // Ctrl-\ is the agent's too
	signal.Notify(quit, syscall.SIGQUIT)
	defer signal.Stop(quit)
	spec := keeper.Spec{
		Path: s.Agent.Path, Args: s.Agent.Args(s.args()...), Env: s.Env, Dir: s.Dir,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Foreground: true, Grace: 5 * time.Second,
	}
	if s.Env != nil && s.Dir != "" {
		spec.Env = append(slices.Clone(s.Env), "PWD="+s.Dir) // OpenCode believes PWD over its real folder
	}
	exit, err := keeper.Run(ctx, lease, spec)
	exitCode = exit.Status()
	if err != nil {
		return max(exitCode, 1), fmt.Errorf("running %s: %w", InteractiveTitle(s.Agent.Name), err)
	}
	return exitCode, nil
}

// args passes the prompt itself, unless the system would refuse its length.
func (s Session) args() []string {
	limit := 128<<10 - 1 // of one argument on Linux
	if runtime.GOOS == "windows" {
		limit = 24 << 10 // the whole line may have 32,767 characters, quoting included
	}
	prompt := s.Prompt
	if len(prompt) > limit && s.PromptPath != "" {
		prompt = pointTo(s.PromptPath)
	}
	return append(slices.Clone(s.Agent.Name.profile().session), prompt)
}
