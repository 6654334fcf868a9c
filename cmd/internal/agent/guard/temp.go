package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// takeNewTemp adds to the scope a file or folder that path would create in a temporary folder. Being new, it holds
// nothing of the user's.
func (s *scope) takeNewTemp(resolved string) {
	for _, temp := range s.tempFolders() {
		if s.holds(resolved) {
			return
		}
		rel, _ := filepath.Rel(temp, resolved) // "" is not local
		name, _, _ := strings.Cut(filepath.ToSlash(rel), "/")
		top := filepath.Join(temp, name)
		if _, err := os.Lstat(top); filepath.IsLocal(rel) && errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(name, "*?["+unknown) {
			s.roots, s.newTemp = append(s.roots, top), append(s.newTemp, top)
		}
	}
}

var scratchpad = lazyregexp.MustCompile(`^claude-\d+/[^/]+/[^/]+/scratchpad(/|$)`)

// isScratchpad reports a path in the folder that Claude Code makes for a session and tells its model to use.
func (s *scope) isScratchpad(resolved string) bool {
	return slices.ContainsFunc(s.tempFolders(), func(temp string) bool {
		rel, _ := filepath.Rel(temp, resolved) // "" does not match
		return scratchpad.MatchString(filepath.ToSlash(rel))
	})
}

func (s *scope) tempFolders() (folders []string) {
	for _, temp := range []string{s.getenv("TMPDIR"), "/tmp"} {
		if filepath.IsAbs(temp) {
			folders = append(folders, s.resolve(temp))
		}
	}
	return folders
}

// tempList is the file that keeps those paths for later calls, one quoted path to a line.
func (p *Policy) tempList() string { return p.Audit + ".temp" }

func (p *Policy) earlierTemp() (paths []string) {
	if p.Audit == "" {
		return nil
	}
	list, _ := os.ReadFile(p.tempList()) // most tasks have none
	for line := range strings.Lines(string(list)) {
		if path, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func (s *scope) keepNewTemp() {
	for _, path := range s.newTemp {
		if s.Audit != "" {
			_ = appendLine(s.tempList(), []byte(strconv.Quote(path)+"\n")) // at worst a later write is denied
		}
	}
}
