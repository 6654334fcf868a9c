package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// maxStateFile is the largest state file that is kept, databases aside.
const maxStateFile = 256 << 20

// A taker builds one snapshot.
type taker struct {
	*Store
	snap    Snapshot
	earlier []Item // of the stored snapshots, newest first
	last    Snapshot
	started time.Time // of the Gateway that serves; zero if none does
}

// Take copies the installation, which the caller has just found to work, and prunes older snapshots.
// It stores nothing unless the installation is the same at the end as at the start.
func (s *Store) Take(ctx context.Context, program openclaw.Program, byHand bool) (snap Snapshot, err error) {
	if s.Unfinished() {
		return snap, errors.New("a restore has yet to be finished; run: " + s.in.Command("restore"))
	}
	t := &taker{Store: s, snap: Snapshot{Taken: time.Now().UTC(), ByHand: byHand, Program: program}}
	stored, _ := s.Whole() // one that cannot be read shares nothing
	for _, snap := range stored {
		t.earlier = append(t.earlier, snap.Items...)
	}
	if len(stored) > 0 {
		t.last = stored[0]
	}
	if status := s.in.Gateway().Status(ctx); status.Down == nil {
		t.started = time.Now().Add(-status.Uptime)
	}
	t.snap.Number = s.nextNumber()
	before := Stamp(s.in, program)
	osutil.AtLowPriority(func() { err = t.takeParts(ctx) })
	if err == nil && Stamp(s.in.Reload(), program) != before {
		err = errors.New("the installation changed while it was being copied")
	}
	if err == nil {
		snap, err = s.save(t.snap)
	}
	if err != nil {
		return snap, errors.Join(err, s.removeUnusedTrees())
	}
	s.pruneHistory()
	return snap, s.Prune(snap)
}

func (s *Store) nextNumber() int {
	all, _ := s.List() // one that cannot be read has no place in the order
	return append(all, Snapshot{})[0].Number + 1
}

// Stamp changes when the code, config or service does. It is cheap enough for every idle run, and so
// sees only the top of each plugin's code.
func Stamp(in *openclaw.Installation, program openclaw.Program) string {
	paths := slices.Concat(in.ConfigFiles(), in.EnvFiles())
	if service := in.Service(); service != nil {
		paths = slices.Concat(paths, []string{service.Path}, service.Companions())
	}
	for _, parent := range in.PluginDirs() {
		plugins, _ := os.ReadDir(parent)
		for _, plugin := range plugins {
			dir := filepath.Join(parent, plugin.Name())
			files, _ := os.ReadDir(dir)
			for _, file := range files {
				if name := file.Name(); openclaw.IsPluginCode(name) || slices.Contains([]string{"dist", "src"}, name) {
					paths = append(paths, filepath.Join(dir, name))
				}
			}
		}
	}
	return tree.Stamp([]tree.Entry{{Path: program.Root + program.Stamp() + osutil.Stamp(paths...)}})
}

func (t *taker) takeParts(ctx context.Context) error {
	if err := tree.NeedRoom(ctx, t.dir, tree.KeepFree); err != nil {
		return err
	}
	for _, take := range []func(context.Context) error{t.takeService, t.takeConfig, t.takePackage, t.takePlugins, t.takeState} {
		if err := take(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (t *taker) leaveOut(format string, args ...any) {
	t.snap.LeftOut = append(t.snap.LeftOut, t.in.Excerpt(fmt.Sprintf(format, args...), 300))
}

// newItem describes a file or folder. A symlink there is followed, unless it is itself what is kept.
func newItem(kind Kind, path string) Item {
	item := Item{Kind: kind, Path: path, Real: osutil.Resolve(path)}
	if kind == Launcher || isEnableLink(path) {
		item.Real = filepath.Join(osutil.Resolve(filepath.Dir(path)), filepath.Base(path))
	}
	return item
}

// earlierCopy finds a sound copy of item with the same stamp.
func (t *taker) earlierCopy(ctx context.Context, item Item) (Item, bool) {
	i := slices.IndexFunc(t.earlier, func(old Item) bool {
		return old.Kind == item.Kind && old.Path == item.Path && old.Real == item.Real && old.Stamp == item.Stamp
	})
	if i < 0 || item.Stamp == "" || t.trees().Verify(ctx, t.earlier[i].Tree) != nil {
		return Item{}, false
	}
	return t.earlier[i], true
}

// add stores the members of root as item.
func (t *taker) add(ctx context.Context, item Item, root string, members ...string) error {
	entries, err := tree.Scan(root, members)
	if err != nil {
		return err
	}
	if slices.Contains([]Kind{Package, Dependencies, Plugin, StateFiles}, item.Kind) {
		item.Stamp = tree.Stamp(entries)
	}
	if copied, found := t.earlierCopy(ctx, item); found {
		item.Tree, item.Size = copied.Tree, copied.Size
	} else if item.Tree, item.Size, err = t.trees().Write(ctx, root, entries); err != nil {
		return err
	}
	item.Served = t.servedCopy(item, entries)
	t.snap.Items = append(t.snap.Items, item)
	return nil
}

// servedCopy is the copy to keep beside code or a service that was written after the Gateway's start, or "".
func (t *taker) servedCopy(item Item, entries []tree.Entry) tree.ID {
	isUntried := slices.ContainsFunc(entries, func(e tree.Entry) bool {
		return time.Unix(0, e.ModTime).After(t.started) && (item.Kind != Plugin || openclaw.IsPluginCode(e.Path))
	})
	i := slices.IndexFunc(t.last.Items, func(old Item) bool { return old.Kind == item.Kind && old.Path == item.Path })
	if !isUntried || i < 0 || !slices.Contains([]Kind{Package, Plugin, Definition}, item.Kind) ||
		t.last.Version != t.snap.Program.Package().Version {
		return ""
	}
	served := t.last.Items[i].Tree
	if t.last.Taken.After(t.started) { // nothing has started since, so the last copy may be untried too
		served = cmp.Or(t.last.Items[i].Served, served)
	}
	if served == item.Tree {
		return ""
	}
	return served
}

// addFiles stores those of paths that exist.
func (t *taker) addFiles(ctx context.Context, kind Kind, paths ...string) error {
	for _, path := range paths {
		if item := newItem(kind, path); osutil.Present(item.Real) {
			if err := t.add(ctx, item, item.Real, tree.Whole); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *taker) takeConfig(ctx context.Context) error {
	return errors.Join(t.addFiles(ctx, ConfigFile, t.in.ConfigFiles()...), t.addFiles(ctx, EnvFile, t.in.EnvFiles()...))
}

func (t *taker) takeService(ctx context.Context) error {
	service := t.in.Service()
	if service == nil {
		return nil
	}
	// A running Gateway passes every check, though its next start would fail.
	if node, script := service.Gone(); node+script != "" || len(service.Args) == 0 {
		return fmt.Errorf("%s names no program that exists; renew it with: %s",
			service.Path, t.in.Address().OpenClaw("gateway", "install", "--force"))
	}
	t.snap.Service.Manager = service.Manager
	t.snap.Service.Script, t.snap.Service.Node = service.Runs()
	companions := slices.DeleteFunc(service.Companions(), func(path string) bool {
		// A drop-in that no Gateway has started on would pass for one that works.
		isUntried := slices.Contains(service.DropIns, path) && !t.started.IsZero() && osutil.ModTime(path).After(t.started)
		return !t.mayHold(Service, path) || isUntried
	})
	return errors.Join(t.addFiles(ctx, Definition, service.Path), t.addFiles(ctx, ServiceFile, companions...))
}

func (t *taker) takePackage(ctx context.Context) error {
	program := t.snap.Program
	pkg := program.Package()
	if pkg.Version == "" {
		return errors.New("OpenClaw's package was not found; name its launcher with --openclaw PATH")
	}
	t.snap.Version, t.snap.Commit, t.snap.Reads = pkg.Version, program.BuildInfo().Commit, maps.Clone(pkg.OpenClaw.Schemas)
	switch {
	case program.Manager() == openclaw.Git:
		t.leaveOut("the package, which is a git checkout")
		return nil
	case program.SharesProject():
		t.leaveOut("the package, which pnpm installed in one group with others")
		return nil
	case !osutil.Writable(filepath.Dir(program.Root)) || !osutil.Writable(program.Root):
		t.leaveOut("the package, as %s cannot be written", filepath.Dir(program.Root))
		return nil
	}
	t.say("Copying OpenClaw %s...", pkg.Version)
	item := newItem(Package, program.Root)
	if err := t.add(ctx, item, item.Real, tree.Whole); err != nil {
		return err
	}
	if outside := program.Dependencies(); len(outside) > 0 {
		base, members := commonFolder(append(outside, program.Root))
		deps := Item{Kind: Dependencies, Path: base, Real: base}
		if base == filepath.Dir(program.Root) {
			deps.Nested = program.Nesting()
		}
		if err := t.add(ctx, deps, base, members[:len(outside)]...); err != nil {
			return err
		}
	}
	launchers := slices.DeleteFunc(program.Launchers(), func(path string) bool {
		return !isCode(newItem(Launcher, path)) || !osutil.Writable(filepath.Dir(path))
	})
	return t.addFiles(ctx, Launcher, launchers...)
}

// commonFolder returns the deepest folder that holds all of paths, and the paths within it.
func commonFolder(paths []string) (base string, members []string) {
	base = filepath.Dir(paths[0])
	for _, path := range paths {
		for !tree.Holds(base, filepath.Dir(path)) && base != filepath.Dir(base) {
			base = filepath.Dir(base)
		}
	}
	for _, path := range paths {
		member, _ := filepath.Rel(base, path) // one on another drive is "", which no tree accepts
		members = append(members, member)
	}
	return base, members
}

func (t *taker) takePlugins(ctx context.Context) error {
	records := t.in.StateDatabase().ReadInstallRecords(ctx)
	for _, plugin := range t.in.Plugins() {
		item := newItem(Plugin, plugin.Dir)
		item.Plugin = plugin.ID
		if plugin.IsRecordedIn(records[plugin.ID]) {
			item.Record = records[plugin.ID]
		}
		if err := t.add(ctx, item, item.Real, tree.Whole); err != nil {
			return err
		}
	}
	return nil
}

func (t *taker) takeState(ctx context.Context) error {
	t.say("Copying the state...")
	skip := []string{osutil.Resolve(t.homeDir), t.snap.Program.Root}
	for _, item := range t.snap.Items {
		skip = append(skip, item.Real)
	}
	databases, others, err := t.in.StateFiles(skip...)
	if err != nil {
		return err
	}
	for _, db := range databases {
		err := t.takeDatabase(ctx, db)
		// A plugin may hold its database exclusively, or give the name to another format.
		if err != nil && db.Kind == "" && ctx.Err() == nil && !errors.Is(err, tree.ErrNoRoom) {
			t.leaveOut("%v", err)
		} else if err != nil {
			return err
		}
	}
	others = slices.DeleteFunc(others, func(rel string) bool {
		info, err := os.Stat(filepath.Join(t.in.StateDir, rel))
		if err == nil && info.Size() > maxStateFile {
			t.leaveOut("%s, which is over %d MiB", rel, maxStateFile>>20)
		}
		return err != nil || info.Size() > maxStateFile
	})
	err = t.addFiles(ctx, Imported, slices.Concat(t.in.WorkspaceFiles(ctx), t.in.OutsideFiles())...)
	if err != nil || len(others) == 0 {
		return err
	}
	return t.add(ctx, newItem(StateFiles, t.in.StateDir), t.in.StateDir, others...)
}

func (t *taker) takeDatabase(ctx context.Context, db statedb.Database) (err error) {
	item := newItem(Database, db.Path)
	item.Database, item.Stamp = db.Kind, db.Stamp()
	if copied, found := t.earlierCopy(ctx, item); found {
		t.snap.Items = append(t.snap.Items, copied)
	} else if err := t.copyDatabase(ctx, db, item); err != nil {
		return err
	}
	// Releases that declare no schema can at least read the one that they ran on.
	if schema := t.snap.Items[len(t.snap.Items)-1].Schema; db.Kind != "" {
		if t.snap.Reads == nil {
			t.snap.Reads = statedb.Schemas{}
		}
		t.snap.Reads[db.Kind] = max(t.snap.Reads[db.Kind], schema)
	}
	return nil
}

func (t *taker) copyDatabase(ctx context.Context, db statedb.Database, item Item) error {
	info, err := os.Stat(item.Real)
	if err != nil {
		return err
	}
	if err := errors.Join(tree.NeedRoom(ctx, t.dir, tree.KeepFree+info.Size()), os.MkdirAll(t.trees().Dir, 0o700)); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(t.trees().Dir, "draft-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	copied := statedb.Database{Path: filepath.Join(dir, "copy.sqlite")}
	if err := db.CopyTo(ctx, copied.Path); err != nil {
		return err
	}
	if err = copied.VerifyPages(ctx); errors.Is(err, statedb.ErrCorrupt) {
		return fmt.Errorf("%s: %w", db.Path, statedb.ErrCorrupt)
	}
	if err == nil {
		item.Schema, err = copied.Schema(ctx)
	}
	if err = errors.Join(err, os.Chmod(copied.Path, info.Mode().Perm())); err != nil {
		return err
	}
	return t.add(ctx, item, copied.Path, tree.Whole)
}
