package agent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Grant is the least an unattended agent needs to repair an installation: to
// run openclaw, to reach the Gateway and to write in the listed folders.
type Grant struct {
	StateDir string
	// Writable lists further folders. Empty entries are ignored.
	Writable []string
}

// Folders returns the granted folders, each once.
func (g *Grant) Folders() ([]string, error) {
	var dirs []string
	for i, dir := range append([]string{g.StateDir}, g.Writable...) {
		if dir == "" && i > 0 {
			continue
		}
		if !filepath.IsAbs(dir) {
			return nil, fmt.Errorf("cannot grant %q: not an absolute path", dir)
		}
		if !utf8.ValidString(dir) || strings.ContainsFunc(dir, unicode.IsControl) {
			return nil, fmt.Errorf("cannot grant %q: the path is not printable text", dir)
		}
		dir = filepath.Clean(dir)
		if dir == filepath.Dir(dir) {
			return nil, fmt.Errorf("cannot grant %q: it is the whole file system", dir)
		}
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, nil
}
