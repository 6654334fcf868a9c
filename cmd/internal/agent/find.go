package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// ErrNotFound means that none of the wanted agents is on PATH.
var ErrNotFound = errors.New("no coding agent found on PATH")

const helpTimeout = 30 * time.Second

// ForRepair lists the agents that a repair may use, best first: the one that the
// flag or else the config names, or else the defaults. With a grant, the embedded agent comes first.
func ForRepair(flag Name, configured string, grant bool) []Name {
	named, _ := Parse(cmp.Or(string(flag), configured)) // "" if none is named
	switch {
	case named != "":
		return []Name{named}
	case grant:
		return []Name{Embedded, Claude, Codex}
	}
	return []Name{Claude, Codex}
}

// NotFound is the ErrNotFound of a search for names.
func NotFound(names []Name) error {
	return fmt.Errorf("%w (looked for %s): install one, or add its folder to PATH", ErrNotFound, list(names))
}

// Locate returns where program is on env's PATH, or "". Relative entries are
// ignored, so the current folder cannot supply an agent.
func Locate(program string, env []string) string {
	for _, dir := range inherit(env).PathDirs() {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path
		}
	}
	return ""
}

// inherit returns env, or this process's environment if env is nil.
func inherit(env []string) osutil.Env {
	if env == nil {
		return os.Environ()
	}
	return env
}

// At returns the agent installed at path, if it can be run safely.
func At(ctx context.Context, name Name, path string, env []string) (Agent, error) {
	found, err := Agent{Name: name, Path: path}.Unshim(env)
	if err == nil {
		err = found.checkHelp(ctx, env)
	}
	if err != nil {
		return Agent{}, err
	}
	return found, nil
}

// checkHelp checks that the agent's help lists the flag it is always run with.
func (a Agent) checkHelp(ctx context.Context, env []string) error {
	p := a.Name.profile()
	if p.needsFlag == "" {
		return nil
	}
	entry := cmp.Or(a.Script, a.Path)
	limited, cancel := context.WithTimeout(ctx, helpTimeout)
	defer cancel()
	help, exit, err := a.query(limited, env, "--help")
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("checking %s: %w", p.title, ctx.Err())
	case limited.Err() != nil:
		return fmt.Errorf("%s did not answer --help within %s: check that %s runs", p.title, helpTimeout, entry)
	case err != nil:
		return fmt.Errorf("checking %s for %s: %w", p.title, p.needsFlag, err)
	case !exitedCleanly(exit):
		return fmt.Errorf("%s --help failed (%s), so %s could not be confirmed: repair %s, or choose another agent with --agent",
			entry, describeExit(exit), p.needsFlag, p.title)
	case !regexp.MustCompile(`(^|[^\w-])` + regexp.QuoteMeta(p.needsFlag) + `($|[^\w-])`).MatchString(help):
		return fmt.Errorf("%s at %s does not offer %s: update it, or choose another agent with --agent", p.title, entry, p.needsFlag)
	}
	return nil
}

// Probe checks that the agent starts and answers: --version, or ACP's greeting.
// It calls no model.
func (a Agent) Probe(ctx context.Context, env []string) error {
	if a.Name == Embedded {
		return nil // it is this program
	}
	ctx, cancel := context.WithTimeout(ctx, helpTimeout)
	defer cancel()
	if d, ok := a.Driver.(ProtocolDriver); ok {
		a.Driver = d.Greeting()
		r, err := Run(ctx, nil, Turn{Agent: a, Dir: os.TempDir(), Env: env, Grace: time.Second})
		if err == nil && r.Outcome != NoReply {
			err = fmt.Errorf("%s did not answer over ACP: %s", a.Name.Title(), strings.Join(r.Evidence, "; "))
		}
		return err
	}
	_, exit, err := a.query(ctx, env, "--version")
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s did not answer --version: %w", a.Name.Title(), ctx.Err())
	case err == nil && !exitedCleanly(exit):
		return fmt.Errorf("%s --version failed (%s): repair or reinstall it", a.Name, describeExit(exit))
	}
	return err
}

// query runs the agent outside any project, with arguments that call no model, and returns its output.
func (a Agent) query(ctx context.Context, env []string, args ...string) (string, keeper.Result, error) {
	out := &keeper.Tail{Max: 1 << 20}
	exit, err := keeper.Run(ctx, nil, keeper.Spec{
		Path: a.Path, Args: a.Args(args...), Env: env, Dir: os.TempDir(), Stdout: out, Grace: time.Second,
	})
	return out.String(), exit, err
}
