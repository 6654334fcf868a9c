package change

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// stageDir lies beside a package of npm's, so that a rename swaps the two. Another manager's is staged only for a trial.
func (s *Site) stageDir() string {
	if s.CLI.Program.Prefix() == "" {
		return s.TrialDir() + "-package"
	}
	return filepath.Join(filepath.Dir(s.CLI.Program.Root), ".clawtriage-stage")
}

// TrialDir is where a trial keeps its copy.
func (s *Site) TrialDir() string { return filepath.Join(s.Home.InstallationDir(s.CLI.In), "trial") }

// Unstage removes what Stage and a trial have left.
func (s *Site) Unstage() error {
	return errors.Join(os.RemoveAll(s.stageDir()), os.RemoveAll(s.TrialDir()))
}

// Stage has npm install a version beside the package, with its install scripts kept from the live state.
// Unless online, it uses only npm's cache. It needs the claim.
func (s *Site) Stage(ctx context.Context, version string, online bool) (openclaw.Program, error) {
	dir := s.stageDir()
	staged, argv := s.CLI.Program.InstallAt(dir, version, online)
	argv = s.CLI.ManagerArgv(argv...)
	if argv == nil {
		return staged, errors.New("npm: command not found")
	}
	scratch := filepath.Join(dir, "home")
	if err := errors.Join(s.Unstage(), os.MkdirAll(scratch, 0o700)); err != nil {
		return staged, err
	}
	cli := s.CLI
	cli.In = cli.In.Elsewhere(scratch)
	if err := s.RunProgram(ctx, cli, "npm install", argv); err != nil {
		return staged, err
	}
	if staged.Package().Version != version || !check.IsWhole(ctx, s.CLI.In, staged) {
		return staged, fmt.Errorf("npm did not install the whole of %s", version)
	}
	return staged, nil
}
