package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// maxSingleFiles is the most damaged files that are put back one by one. Past it, the whole package is.
const maxSingleFiles = 200

// A comparer builds one Difference.
type comparer struct {
	*Store
	*Difference
	program openclaw.Program
	node    string
}

// Compare measures how the installation differs from a snapshot. It reads every file that it
// compares, and writes nothing. node is one that runs OpenClaw, for a service whose own is gone.
func (s *Store) Compare(ctx context.Context, snap Snapshot, program openclaw.Program, node string) (*Difference, error) {
	s.say("Comparing with %s...", snap.Source())
	pkg := program.Package()
	d := &Difference{Snapshot: snap, Installed: pkg.Version, root: program.Root, reads: pkg.OpenClaw.Schemas, of: s.in}
	d.OtherBuild = isOtherBuild(snap, program)
	d.configTooNew = isNewer(s.in.Config().WrittenBy(), snap.Version)
	c := comparer{Store: s, Difference: d, program: program, node: node}
	for _, item := range snap.Items {
		if err := c.compareItem(ctx, item); errors.Is(err, tree.ErrDamaged) {
			return nil, fmt.Errorf("%s: the copy of %s %w", snap.Source(), item.Path, err)
		} else if err != nil {
			return nil, err
		}
	}
	c.nestDependencies()
	c.leaveUnwritableCode()
	c.findStaleService()
	c.findNewPlugins()
	c.findNewerState(ctx)
	if isNewer(d.Installed, snap.Version) || d.Installed == "" {
		d.Shared = s.whoElseBreaks(ctx, snap.Version, snap.Reads, snap.Program.Root, program.Root)
	}
	return d, ctx.Err()
}

// isOtherBuild is false of a package that cannot be read: that is damage.
func isOtherBuild(snap Snapshot, program openclaw.Program) bool {
	version, commit := program.Package().Version, program.BuildInfo().Commit
	if version == "" || snap.Version == "" {
		return false
	}
	return version != snap.Version || program.Root != snap.Program.Root || (commit != "" && commit != snap.Commit)
}

func isNewer(version, than string) bool {
	order, ok := openclaw.CompareVersions(version, than)
	return ok && order > 0
}

// leaveUnwritableCode treats code that we may no longer put back like code that was never copied.
func (c comparer) leaveUnwritableCode() {
	unwritable := func(change Change) bool {
		return change.isPackage() && slices.ContainsFunc(change.paths, func(path string) bool {
			target := filepath.Join(change.root, path)
			info, err := os.Lstat(target)
			// Moving a folder writes to it too.
			return !osutil.Writable(existingParent(target)) || (err == nil && info.IsDir() && !osutil.Writable(target))
		})
	}
	if c.CodeUnwritable = slices.ContainsFunc(c.Changes, unwritable); c.CodeUnwritable {
		c.Changes = slices.DeleteFunc(c.Changes, Change.isPackage)
		c.Snapshot.Items = slices.DeleteFunc(slices.Clone(c.Snapshot.Items), func(item Item) bool { return item.Kind == Package })
	}
}

func (c comparer) compareItem(ctx context.Context, item Item) (err error) {
	change := Change{Item: item, paths: []string{tree.Whole}}
	if change.root, change.refusal = c.locate(item, c.program); change.refusal != nil {
		change.root = item.Path // reading through the symlink does no harm
	}
	switch item.Kind {
	case Database:
		change.Fault = c.databaseFault(ctx, item, change.root)
	case Definition:
		err = c.compareDefinition(ctx, &change)
	case ServiceFile:
		change.Fault = c.serviceFileFault(item, change.root)
	default:
		err = c.compareFiles(ctx, &change)
	}
	if err == nil && change.Fault != "" {
		c.Changes = append(c.Changes, change)
	}
	return err
}

func (c comparer) compareFiles(ctx context.Context, change *Change) error {
	item := change.Item
	if item.Kind == Package && c.OtherBuild {
		change.Fault = Replaced
		return nil
	}
	t, err := c.trees().Open(item.Tree)
	if err != nil {
		return err
	}
	defer t.Close()
	paths, err := t.Differing(ctx, change.root)
	switch item.Kind {
	case Package:
		if len(paths) <= maxSingleFiles {
			change.paths = paths
		}
	case Dependencies:
		if err == nil {
			paths, err = c.dependenciesToRestore(ctx, t, *change, paths)
		}
		change.paths = paths
	case StateFiles:
		paths = slices.DeleteFunc(paths, c.keepsStateFile)
		change.paths = paths
	}
	switch {
	case err != nil || len(paths) == 0:
	case !present(change.root):
		change.Fault = Missing
	case change.isPackage() && c.OtherBuild:
		change.Fault = Replaced
	case item.Kind == Launcher && c.Snapshot.Program.Launches(change.root), !change.isPackage():
		change.Fault = Edited
	default:
		change.Fault = Damaged
	}
	return err
}

// keepsStateFile reports a file whose newer copy stays: a credential, or a transcript, which only grows.
func (c comparer) keepsStateFile(path string) bool {
	live := filepath.Join(c.in.StateDir, path)
	return c.in.InWorkspace(live) || (present(live) && (openclaw.IsCredential(path) || filepath.Ext(path) == ".jsonl"))
}

func (c comparer) databaseFault(ctx context.Context, item Item, path string) Fault {
	db := statedb.Database{Path: path}
	err := db.Verify(ctx)
	schema, _ := db.Schema(ctx) // a database that is locked is judged again once the Gateway has stopped
	switch {
	case errors.Is(err, fs.ErrNotExist) && item.Database == statedb.AgentDatabase && !present(filepath.Dir(path)):
		return "" // the agent was deleted
	case errors.Is(err, fs.ErrNotExist):
		return Missing
	case errors.Is(err, statedb.ErrCorrupt):
		return Damaged
	case item.Database != "" && schema > c.Snapshot.Reads[item.Database]:
		return Migrated
	case db.Stamp() != item.Stamp:
		return Edited
	}
	return ""
}

// findNewerState looks at OpenClaw's databases as they are, those made since the snapshot too.
func (c comparer) findNewerState(ctx context.Context) {
	for _, db := range c.in.CoreDatabases() {
		schema, _ := db.Schema(ctx) // one that cannot be read has no schema to judge
		c.TooOld = c.TooOld || c.program.Package().CheckReads(db, schema) != nil
		item := newItem(Database, db.Path)
		item.Database = db.Kind
		isStored := slices.ContainsFunc(c.Snapshot.Items, func(stored Item) bool { return stored.Real == item.Real })
		reads, known := c.Snapshot.Reads[db.Kind]
		// A release from before these databases declares no schema, and kept their content in files.
		isTooNew := (known && schema > reads) || (!known && c.Snapshot.ID != "" && c.Installed != c.Snapshot.Version)
		if !isStored && isTooNew {
			c.Changes = append(c.Changes, Change{Item: item, Fault: Migrated, root: item.Real, paths: []string{tree.Whole}})
		}
	}
}

func (c comparer) findNewPlugins() {
	for _, plugin := range c.in.Plugins() {
		isStored := slices.ContainsFunc(c.Snapshot.Items, func(item Item) bool { return item.Path == plugin.Dir })
		if !isStored && c.Snapshot.ID != "" && !c.in.Config().PluginDisabled(plugin.ID) {
			c.NewPlugins = append(c.NewPlugins, plugin.ID)
		}
	}
}

// whoElseBreaks names a profile that shares the package, and whose state or config a version would refuse.
func (s *Store) whoElseBreaks(ctx context.Context, version string, reads statedb.Schemas, roots ...string) string {
	for _, other := range s.in.OtherProfiles(roots...) {
		tooNew := isNewer(other.Config().WrittenBy(), version)
		for _, db := range other.CoreDatabases() {
			schema, err := db.Schema(ctx)
			known, declared := reads[db.Kind]
			tooNew = tooNew || err != nil || !declared || schema > known
		}
		if tooNew {
			return fmt.Sprintf("%s shares the package, and a newer version has written there", other.StateDir)
		}
	}
	return ""
}
