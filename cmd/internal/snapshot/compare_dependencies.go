package snapshot

import (
	"bytes"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// pnpm keeps each version of a dependency in a folder of its own, so those simply come back.
// Bun keeps one version beside the package, for all global packages. That is mended where it
// lies, but never replaced by another version: the package gets its own copies instead.

// dependenciesToRestore turns the differing paths of the dependencies into what is put back where it was.
func (c comparer) dependenciesToRestore(ctx context.Context, t *tree.Tree, change Change, differing []string) ([]string, error) {
	nested := change.Item.Nested
	if len(nested) > 0 && c.OtherBuild {
		return nil, nil
	}
	inside, err := c.compareNested(ctx, t, nested)
	if err != nil || inside > len(nested)/2 { // an earlier restore has nested them all
		c.needsNesting = c.needsNesting || inside < len(nested)
		return nil, err
	}
	var paths []string
	reader, pinned := t.NewReader(), c.program.Package().Dependencies
	for _, member := range t.Entries {
		if !member.Member {
			continue
		}
		within := slices.DeleteFunc(slices.Clone(differing), func(path string) bool { return !tree.Holds(member.Path, path) })
		if len(within) == 0 {
			continue
		}
		live, stored := versionIn(filepath.Join(change.root, member.Path)), storedVersion(t, reader, member.Path)
		switch {
		case len(nested) > 0 && versionIn(filepath.Join(c.program.Root, "node_modules", member.Path)) == stored:
			// Bun has nested it, to make room for another package's.
		case len(nested) > 0 && live != "" && live != stored:
			// Bun may choose any version that fits. One that does not fit was left by an install that broke off.
			c.needsNesting = c.needsNesting || pinned[filepath.ToSlash(member.Path)] == stored
		case len(within) > maxSingleFiles:
			paths = append(paths, member.Path)
		default:
			paths = append(paths, within...)
		}
	}
	return paths, nil
}

// compareNested counts the shared dependencies that now lie inside the package, and notes damage to any.
func (c comparer) compareNested(ctx context.Context, t *tree.Tree, nested []openclaw.Nested) (inside int, err error) {
	reader := t.NewReader()
	for _, n := range nested {
		dir := filepath.Join(c.Snapshot.Program.Root, n.To)
		if !osutil.Present(dir) {
			continue
		}
		if inside++; versionIn(dir) != "" && versionIn(dir) != storedVersion(t, reader, n.From) {
			continue
		}
		var copied tree.Tree
		for _, e := range t.Entries {
			if tree.Holds(n.From, e.Path) {
				e.Path = tree.Whole + e.Path[len(n.From):]
				copied.Entries = append(copied.Entries, e)
			}
		}
		paths, err := copied.Differing(ctx, dir)
		if err != nil {
			return inside, err
		}
		c.needsNesting = c.needsNesting || len(paths) > 0
	}
	return inside, nil
}

// nestDependencies makes a package that goes back whole bring its shared dependencies along, inside it.
func (c comparer) nestDependencies() {
	items := c.Snapshot.Items
	deps := slices.IndexFunc(items, func(item Item) bool { return len(item.Nested) > 0 })
	pkg := slices.IndexFunc(items, func(item Item) bool { return item.Kind == Package })
	if deps < 0 || pkg < 0 {
		return
	}
	change := Change{Item: items[pkg], Fault: Damaged, paths: []string{tree.Whole}}
	change.root, change.refusal = c.locate(change.Item, c.program)
	i := slices.IndexFunc(c.Changes, func(other Change) bool { return other.Item.Kind == Package })
	if i >= 0 && slices.Contains(c.Changes[i].paths, tree.Whole) {
		change = c.Changes[i]
	} else if !c.needsNesting && c.Installed != "" { // a package that cannot be read may have been another version
		return
	}
	for _, n := range items[deps].Nested {
		change.nested = append(change.nested, Graft{Tree: items[deps].Tree, Path: n.From, To: n.To})
	}
	c.Changes = slices.DeleteFunc(c.Changes, func(other Change) bool {
		return other.Item.Kind == Package || other.Item.Kind == Dependencies
	})
	c.Changes = slices.Insert(c.Changes, 0, change)
}

func versionIn(dir string) string { return openclaw.Program{Root: dir}.Package().Version }

// storedVersion reads the version of the package in one folder of a tree, or returns "".
func storedVersion(t *tree.Tree, reader *tree.Reader, dir string) string {
	manifest := filepath.Join(dir, "package.json")
	i := slices.IndexFunc(t.Entries, func(e tree.Entry) bool { return e.Path == manifest })
	var text bytes.Buffer
	var pkg openclaw.Package
	if i >= 0 && reader.CopyEntry(&text, t.Entries[i]) == nil {
		_ = json.Unmarshal(text.Bytes(), &pkg) // a mistyped field does not hide the version
	}
	return pkg.Version
}
