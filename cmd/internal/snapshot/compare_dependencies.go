package snapshot

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// dependenciesToRestore turns the differing paths of the dependencies into what is put back.
// A dependency at another version goes back whole, and only with the package: otherwise
// another global package has upgraded it.
func (c comparer) dependenciesToRestore(t *tree, root string, differing []string) (paths []string) {
	reader := t.newReader()
	for _, member := range t.Entries {
		if !member.Member {
			continue
		}
		within := slices.DeleteFunc(slices.Clone(differing), func(path string) bool { return !holds(member.Path, path) })
		if len(within) == 0 {
			continue
		}
		live := openclaw.Program{Root: filepath.Join(root, member.Path)}.Package().Version
		otherVersion := member.Mode.IsDir() && live != "" && live != storedVersion(t, reader, member.Path)
		switch {
		case otherVersion && !c.OtherBuild:
		case otherVersion, len(within) > maxSingleFiles:
			paths = append(paths, member.Path)
		default:
			paths = append(paths, within...)
		}
	}
	return paths
}

// storedVersion reads the version of the package in one folder of a tree, or returns "".
func storedVersion(t *tree, reader *packReader, dir string) string {
	manifest := filepath.Join(dir, "package.json")
	i := slices.IndexFunc(t.Entries, func(e entry) bool { return e.Path == manifest })
	var text bytes.Buffer
	var pkg openclaw.Package
	if i >= 0 && reader.copyEntry(&text, t.Entries[i]) == nil {
		_ = json.Unmarshal(text.Bytes(), &pkg) // a mistyped field does not hide the version
	}
	return pkg.Version
}
