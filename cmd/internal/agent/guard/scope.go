package guard

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

const maxLinks = 40

// A scope is a policy with its paths resolved as they are now.
type scope struct {
	*Policy
	getenv  func(string) string
	home    string // without one, ~ cannot be judged
	roots   []string
	links   map[string]string // symlinks that the script makes, and their targets
	newTemp []string          // what it creates in a temporary folder
}

func newScope(p *Policy) *scope {
	s := &scope{Policy: p, getenv: p.Getenv, links: map[string]string{}}
	if s.getenv == nil {
		s.getenv = os.Getenv
	}
	s.home = cmp.Or(s.getenv("HOME"), s.getenv("USERPROFILE"))
	for _, root := range append([]string{p.Dir}, p.Scope...) {
		s.roots = append(s.roots, s.resolve(s.absolute(p.Dir, root)))
	}
	s.roots = append(s.roots, p.earlierTemp()...)
	return s
}

// absolute reads a path that a tool was given.
func (s *scope) absolute(cwd, path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return s.home + "/" + path[1:]
	}
	return join(cwd, path)
}

// join does not clean, because .. after a symlink leaves the link's target.
func join(dir, path string) string {
	switch {
	case path == "":
		return dir
	case filepath.IsAbs(path):
		return path
	case os.IsPathSeparator(path[0]):
		return filepath.VolumeName(dir) + path
	}
	return dir + string(filepath.Separator) + path
}

// resolve follows symlinks as the system would. Unlike filepath.EvalSymlinks it
// follows one whose target does not exist yet, which a write would create.
func (s *scope) resolve(path string) string {
	for range maxLinks {
		volume := filepath.VolumeName(path)
		done, parts := volume+string(filepath.Separator), strings.Split(filepath.ToSlash(path[len(volume):]), "/")
		linked := false
		for i, part := range parts {
			next := filepath.Join(done, part)
			target := s.links[next]
			if target == "" {
				target, _ = os.Readlink(next) // empty unless it is a link
			}
			linked = target != ""
			if linked {
				path = join(done, target) + "/" + strings.Join(parts[i+1:], "/")
				break
			}
			done = next
		}
		if !linked {
			return done
		}
	}
	return unknown // a loop, which is inside no root
}

// entry resolves all but a path's last name, for a command that acts on a link itself.
func (s *scope) entry(path string) string {
	dir, name := filepath.Split(path)
	return filepath.Join(s.resolve(dir), name)
}

func within(root, path string) bool {
	rel, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(rel)
}

func (s *scope) holds(resolved string) bool {
	return slices.ContainsFunc(s.roots, func(root string) bool { return within(root, resolved) })
}

var device = lazyregexp.MustCompile(`^/dev/(null|zero|tty|std(in|out|err)|fd/\d+)$`)

// write checks a change to an absolute path, through a final symlink if follow is set.
func (s *scope) write(path string, follow bool) error {
	if follow && device.MatchString(filepath.ToSlash(path[len(filepath.VolumeName(path)):])) {
		return nil
	}
	if s.ReadOnly {
		return errReadOnly
	}
	if follow {
		s.takeNewTemp(s.resolve(path))
		return s.confine("writing to", s.resolve(path))
	}
	s.takeNewTemp(s.entry(path))
	return s.confine("changing", s.entry(path))
}

func (s *scope) confine(action, resolved string) error {
	if s.Unsafe || s.holds(resolved) || s.isScratchpad(resolved) {
		return nil
	}
	return fmt.Errorf("%s %s is denied: it is outside the task's folder and scope", action, shown(resolved))
}
