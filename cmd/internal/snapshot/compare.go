package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
	program    openclaw.Program
	node       string
	readsState bool
}

// Compare measures how the installation differs from a snapshot. It reads every file that it
// compares, and writes nothing. node is one that runs OpenClaw, for a service whose own is gone.
func (s *Store) Compare(ctx context.Context, snap Snapshot, program openclaw.Program, node string) (*Difference, error) {
	return comparer{Store: s, program: program, node: node, readsState: true}.compare(ctx, snap)
}

// Glance is Compare, but reads only the schema versions of a state that no migration has touched.
func (s *Store) Glance(ctx context.Context, snap Snapshot, program openclaw.Program, node string) (*Difference, error) {
	return comparer{Store: s, program: program, node: node}.compare(ctx, snap)
}

func (c comparer) compare(ctx context.Context, snap Snapshot) (*Difference, error) {
	c.say("Comparing with %s...", snap.Source())
	pkg := c.program.Package()
	d := &Difference{Snapshot: snap, Installed: pkg.Version, root: c.program.Root, reads: pkg.OpenClaw.Schemas, of: c.in}
	d.OtherBuild, d.InstalledAt = isOtherBuild(snap, c.program), c.program.Installed()
	d.configTooNew = isNewer(c.in.Config().WrittenBy(), snap.Version)
	c.Difference = d
	c.findNewerState(ctx)
	for _, item := range snap.Items { // the state files come after the databases
		if item.Kind == StateFiles && !c.readsState && !d.OtherBuild && len(d.UnreadableState()) == 0 {
			continue
		}
		if err := c.compareItem(ctx, item); err != nil {
			return nil, err
		}
	}
	c.nestDependencies()
	c.leaveUnwritableCode()
	c.findStaleService()
	c.findDropIns()
	c.findNewPlugins()
	if isNewer(d.Installed, snap.Version) || d.Installed == "" {
		d.Shared = c.WhoElseBreaks(ctx, snap.Version, snap.Reads, snap.Program.Root, c.program.Root)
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

func isNewer(version, than string) bool { return openclaw.IsBefore(than, version) }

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
	c.CodeUnwritable = slices.ContainsFunc(c.Changes, unwritable)
	if c.CodeUnwritable {
		c.Changes = slices.DeleteFunc(c.Changes, Change.isPackage)
		c.Snapshot.Items = slices.DeleteFunc(slices.Clone(c.Snapshot.Items), func(item Item) bool { return item.Kind == Package })
	}
}

// compareItem turns to the copy that has served, if the item is as in one that has not.
func (c comparer) compareItem(ctx context.Context, item Item) error {
	changes, err := c.changesOf(ctx, item)
	if errors.Is(err, tree.ErrDamaged) {
		change := WholeChange(item, Unverified)
		change.refusal = fmt.Errorf("%s: the copy of %s %w", c.Snapshot.Source(), item.Path, err)
		changes, err = []Change{change}, nil
	}
	c.Changes = append(c.Changes, changes...)
	if len(changes) == 0 && item.Served != "" && err == nil {
		item.Tree = item.Served
		untried, _ := c.changesOf(ctx, item) // a damaged one only rules out a guess
		c.untried = append(c.untried, untried...)
	}
	return err
}

func (c comparer) changesOf(ctx context.Context, item Item) (_ []Change, err error) {
	change := Change{Item: item, paths: []string{tree.Whole}}
	if change.root, change.refusal = c.locate(item, c.program); change.refusal != nil {
		change.root = item.Path // reading through the symlink does no harm
	}
	switch {
	case item.Kind == Database:
		change.Fault = c.databaseFault(ctx, item, change.root)
	case item.Kind == Imported && !osutil.Present(item.Path) && c.OtherBuild:
		change.Fault = Missing
	case item.Kind == Imported:
	case item.Kind == Plugin && c.successor(item) != "":
		// OpenClaw deletes the old folder soon after its next start, so that is put back whole in any case.
		newer := newItem(Plugin, c.successor(item))
		change.Fault, newer.Plugin, change.written = Replaced, item.Plugin, map[string]time.Time{tree.Whole: osutil.ModTime(newer.Path)}
		return []Change{change, WholeChange(newer, Added).dated()}, nil
	case item.Kind == Definition:
		err = c.compareDefinition(ctx, &change)
	case item.Kind == ServiceFile:
		change.Fault = c.serviceFileFault(item, change.root)
	case item.Kind == Package && c.OtherBuild:
		change.Fault = Replaced
	default:
		return c.compareFiles(ctx, change)
	}
	if err != nil || change.Fault == "" {
		return nil, err
	}
	return []Change{change.dated()}, nil
}

func (c comparer) compareFiles(ctx context.Context, change Change) ([]Change, error) {
	item := change.Item
	t, err := c.trees().Open(item.Tree)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	paths, err := t.Differing(ctx, change.root)
	switch {
	case err != nil:
	case item.Kind == Dependencies:
		paths, err = c.dependenciesToRestore(ctx, t, change, paths)
	case item.Kind == StateFiles:
		paths = slices.DeleteFunc(paths, c.keepsStateFile)
	case item.Kind == Plugin:
		paths = pluginCode(t, paths)
	}
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	switch change.paths = paths; {
	case !osutil.Present(change.root):
		change.Fault = Missing
	case item.Kind == Package:
		return splitDamage(t, change), nil
	case change.isPackage() && c.OtherBuild:
		change.Fault = Replaced
	case item.Kind == Launcher && c.Snapshot.Program.Launches(change.root), !change.isPackage():
		change.Fault = Edited
	default:
		change.Fault = Damaged
	}
	if item.Kind == StateFiles {
		c.renamed = change
		c.renamed.paths = renamedAmong(change.root, paths)
		return []Change{change}, nil
	}
	return []Change{change.dated()}, nil
}

// renamedAmong keeps the paths that are gone from root, and lie there with a further ending.
// Doctor does that to a file that it has imported. Each folder is listed once.
func renamedAmong(root string, paths []string) []string {
	isListed, hasLonger := map[string]bool{}, map[string]bool{}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		if dir := filepath.Dir(path); !isListed[dir] {
			isListed[dir] = true
			entries, _ := os.ReadDir(filepath.Join(root, dir)) // one that is gone holds none
			for _, e := range entries {
				for name := e.Name(); filepath.Ext(name) != ""; {
					name = strings.TrimSuffix(name, filepath.Ext(name))
					hasLonger[filepath.Join(dir, name)] = true
				}
			}
		}
		return !hasLonger[path] || osutil.Present(filepath.Join(root, path))
	})
}

// successor is the folder into which an update has installed a plugin anew, or "".
func (c comparer) successor(item Item) string {
	for _, plugin := range c.in.Plugins() {
		isStored := slices.ContainsFunc(c.Snapshot.Items, func(stored Item) bool { return stored.Path == plugin.Dir })
		if plugin.ID == item.Plugin && !isStored {
			return plugin.Dir
		}
	}
	return ""
}

// pluginCode keeps those of paths that are a plugin's code, or hold some. Its own data stays as it is.
func pluginCode(t *tree.Tree, paths []string) []string {
	holdsCode := map[string]bool{tree.Whole: true}
	for _, e := range t.Entries {
		for path := e.Path; openclaw.IsPluginCode(e.Path) && !holdsCode[path]; path = filepath.Dir(path) {
			holdsCode[path] = true
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !holdsCode[path] })
}

// splitDamage parts the package's broken files from those that the user may have patched.
func splitDamage(t *tree.Tree, change Change) (changes []Change) {
	byFault, differs := map[Fault][]string{}, map[string]bool{}
	for _, path := range change.paths {
		differs[path] = true
	}
	for _, e := range t.Entries {
		if differs[e.Path] && e.IsBroken(filepath.Join(change.root, e.Path)) {
			byFault[Damaged] = append(byFault[Damaged], e.Path)
		} else if differs[e.Path] {
			byFault[Edited] = append(byFault[Edited], e.Path)
		}
	}
	for _, fault := range []Fault{Damaged, Edited} {
		change.Fault, change.paths = fault, byFault[fault]
		if len(change.paths) > maxSingleFiles {
			change.paths = []string{tree.Whole}
			return []Change{change.dated()}
		}
		if len(change.paths) > 0 {
			changes = append(changes, change.dated())
		}
	}
	return changes
}

// keepsStateFile reports a file whose newer copy stays: a credential, or a transcript, which only grows.
func (c comparer) keepsStateFile(path string) bool {
	live := filepath.Join(c.in.StateDir, path)
	return c.in.InWorkspace(live) || (osutil.Present(live) && (openclaw.IsCredential(path) || filepath.Ext(path) == ".jsonl"))
}

func (c comparer) databaseFault(ctx context.Context, item Item, path string) Fault {
	db := statedb.Database{Path: path, Kind: item.Database}
	schema, err := db.Schema(ctx) // a database that is locked is judged again once the Gateway has stopped
	if err == nil && c.readsState {
		err = db.Verify(ctx)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && item.Database == statedb.AgentDatabase && !osutil.Present(filepath.Dir(path)):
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
		if !isStored && isTooNew && !c.Snapshot.Thinned {
			c.Changes = append(c.Changes, WholeChange(item, Migrated))
		}
	}
}

func (c comparer) findNewPlugins() {
	for _, plugin := range c.in.Plugins() {
		isStored := slices.ContainsFunc(c.Snapshot.Items, func(item Item) bool { return item.Plugin == plugin.ID })
		if !isStored && c.Snapshot.ID != "" && !c.in.Config().PluginDisabled(plugin.ID) {
			c.NewPlugins = append(c.NewPlugins, NewPlugin{plugin.ID, osutil.ModTime(plugin.Dir)})
		}
	}
}

// WhoElseBreaks names a profile that shares the package, and whose state or config a version would refuse.
func (s *Store) WhoElseBreaks(ctx context.Context, version string, reads statedb.Schemas, roots ...string) string {
	for _, other := range s.in.OtherProfiles(ctx, roots...) {
		if isNewer(other.Config().WrittenBy(), version) || MayNotRead(ctx, other, reads) != "" {
			return fmt.Sprintf("%s shares the package, and a newer version has written there", other.StateDir)
		}
	}
	return ""
}

// MayNotRead names a database that is not known to have one of these schemas or an older one, or returns "".
func MayNotRead(ctx context.Context, in *openclaw.Installation, reads statedb.Schemas) string {
	for _, db := range in.CoreDatabases() {
		schema, err := db.Schema(ctx)
		if newest, declared := reads[db.Kind]; err != nil || !declared || schema > newest {
			return db.Path
		}
	}
	return ""
}
