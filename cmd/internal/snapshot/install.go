package snapshot

import (
	"os"
	"path/filepath"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/mend"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func buildOf(p openclaw.Program) Build {
	pkg := p.Package()
	return Build{Version: pkg.Version, Root: p.Root, Reads: pkg.OpenClaw.Schemas}
}

// PlanInstall works out the step that swaps a staged package for the installed one, and links a launcher that is lost.
func (s *Store) PlanInstall(installed, staged openclaw.Program, drafts ...mend.Draft) (*Restore, error) {
	r, err := s.Plan(&Difference{}, nil, drafts...)
	if err != nil {
		return nil, err
	}
	r.Before, r.After, r.What = buildOf(installed), buildOf(staged), append(r.What, "the package")
	r.After.Root = installed.Root
	r.Moves = append(r.Moves, Move{Kind: Package, Target: installed.Root, Whole: true, From: staged.Root})
	if path, link := installed.NPMLauncher(); path != "" && !osutil.Present(path) {
		r.Moves = append(r.Moves, Move{Kind: Launcher, Target: path, Whole: true, Link: link})
	}
	return r, nil
}

// stagePrepared moves into place what needs no unpacking.
func (m Move) stagePrepared() error {
	if err := os.MkdirAll(filepath.Dir(m.Staged), 0o700); err != nil {
		return err
	}
	if m.Link != "" {
		return os.Symlink(m.Link, m.Staged)
	}
	return os.Rename(m.From, m.Staged)
}
