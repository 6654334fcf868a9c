package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/keeper"
)

// ErrNotFound means that none of the wanted agents is on PATH.
var ErrNotFound = errors.New("no coding agent found on PATH")

const helpTimeout = 30 * time.Second

// Find returns the first of names that is on env's PATH. A nil env is this
// process's. Relative PATH entries are ignored, so the current folder cannot
// supply an agent.
//
// If the first one found cannot be run safely, Find says why and tries no
// other: which provider is paid must not depend on a fault.
func Find(ctx context.Context, names []Name, env []string) (Agent, error) {
	env = inherit(env)
	for _, name := range names {
		if _, err := name.dialect(); err != nil {
			return Agent{}, err
		}
		for _, dir := range filepath.SplitList(envValue(env, "PATH")) {
			if !filepath.IsAbs(dir) {
				continue
			}
			path, err := exec.LookPath(filepath.Join(dir, string(name)))
			if err != nil {
				continue
			}
			found := Agent{Name: name, Path: path}
			if err := found.vet(ctx, env); err != nil {
				return Agent{}, err
			}
			return found, nil
		}
	}
	return Agent{}, fmt.Errorf("%w (looked for %s): install one, or add its folder to PATH", ErrNotFound, list(names))
}

// vet checks that the agent's help lists the flag it is always run with.
func (a Agent) vet(ctx context.Context, env []string) error {
	p := a.Name.profile()
	if p.needsFlag == "" {
		return nil
	}
	limited, cancel := context.WithTimeout(ctx, helpTimeout)
	defer cancel()
	help := &tail{max: 1 << 20}
	exit, err := keeper.Run(limited, nil, keeper.Spec{
		Path: a.Path, Args: []string{"--help"}, Env: env, Dir: os.TempDir(), Stdout: help, Grace: time.Second,
	})
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("checking %s: %w", p.title, ctx.Err())
	case limited.Err() != nil:
		return fmt.Errorf("%s did not answer --help within %s: check that %s runs", p.title, helpTimeout, a.Path)
	case err != nil:
		return fmt.Errorf("checking %s for %s: %w", p.title, p.needsFlag, err)
	case exit.ExitCode != 0 || exit.Signal != "":
		return fmt.Errorf("%s --help failed (%s), so %s could not be confirmed: repair %s, or choose another agent with --agent",
			a.Path, describeExit(exit), p.needsFlag, p.title)
	case !regexp.MustCompile(`(^|[^\w-])` + regexp.QuoteMeta(p.needsFlag) + `($|[^\w-])`).MatchString(help.String()):
		return fmt.Errorf("%s at %s does not offer %s: update it, or choose another agent with --agent", p.title, a.Path, p.needsFlag)
	}
	return nil
}
