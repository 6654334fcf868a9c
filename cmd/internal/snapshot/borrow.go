package snapshot

import (
	"context"
	"os"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Borrow makes a snapshot of OpenClaw's own copies, for an installation that has none of ours:
// its last good config, and the newest package that its updater kept and isWhole accepts.
// The result is not listed, has no state, and may be empty.
func (s *Store) Borrow(ctx context.Context, program openclaw.Program, isWhole func(openclaw.Program) bool) (Snapshot, error) {
	t := &taker{Store: s, snap: Snapshot{Program: program}}
	// It goes back only with an older package, which refuses a newer version's config.
	for _, backup := range s.in.ConfigBackups() {
		if config := s.in.WithConfig(backup).Config(); config.Err == nil && len(config.Settings()) > 0 {
			if err := t.add(ctx, newItem(ConfigFile, s.in.ConfigPath), backup, tree.Whole); err != nil {
				return Snapshot{}, err
			}
			break
		}
	}

	var best openclaw.Program
	for _, dir := range program.Backups() {
		kept := openclaw.Program{Root: dir}
		pkg := kept.Package()
		// Without declared schemas, nothing shows that it can read the state.
		usable := pkg.Name == "openclaw" && len(pkg.OpenClaw.Schemas) > 0 && isWhole(kept)
		if usable && (best.Root == "" || isNewer(pkg.Version, t.snap.Version)) {
			best = kept
			t.snap.Version, t.snap.Commit, t.snap.Reads = pkg.Version, kept.BuildInfo().Commit, pkg.OpenClaw.Schemas
		}
	}
	if best.Root == "" {
		return t.snap, nil
	}
	if err := t.add(ctx, Item{Kind: Package, Path: program.Root, Real: program.Root}, best.Root, tree.Whole); err != nil {
		return Snapshot{}, err
	}
	return t.snap, t.addLostLauncher(ctx, program)
}

// addLostLauncher stores the symlink that npm would make, if the launcher is gone.
func (t *taker) addLostLauncher(ctx context.Context, program openclaw.Program) error {
	path, link := program.NPMLauncher()
	if path == "" || osutil.Present(path) {
		return nil
	}
	item := newItem(Launcher, path)
	entries := []tree.Entry{{Path: tree.Whole, Member: true, Mode: os.ModeSymlink | os.ModePerm, Link: link}}
	id, _, err := t.trees().Write(ctx, "", entries)
	item.Tree = id
	t.snap.Items = append(t.snap.Items, item)
	return err
}
