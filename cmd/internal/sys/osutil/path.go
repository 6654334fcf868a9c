package osutil

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

// UserHome is the home that env names, or else the account's.
func UserHome(env Env) (string, error) {
	if home := cmp.Or(env.Get("HOME"), env.Get("USERPROFILE")); home != "" {
		return filepath.Abs(home)
	}
	account, err := user.Current()
	if err != nil || account.HomeDir == "" {
		return "", errors.New("cannot find your home folder: set HOME")
	}
	return account.HomeDir, nil
}

// Absolute expands a leading ~ to home and makes path absolute. "" stays "".
func Absolute(path, home string) string {
	if path == "" {
		return ""
	}
	if path == "~" || (len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1])) {
		path = filepath.Join(home, path[1:])
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// Resolve follows the symlinks in as much of path as exists.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if path == "" || parent == path {
		return path
	}
	return filepath.Join(Resolve(parent), filepath.Base(path))
}

// Exists follows symlinks.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Present is true of a dangling symlink too.
func Present(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// EscapeGlob returns the pattern that matches only path.
func EscapeGlob(path string) string {
	return strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(path)
}

// Glob lists what matches a pattern under dir, whose own name is no pattern.
func Glob(dir, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(EscapeGlob(dir), pattern)) // a malformed pattern matches nothing
	return paths
}

// IsScript reports a file that Node runs.
func IsScript(path string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs"}, filepath.Ext(path))
}

// IsDir reports whether path leads to a folder.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Private reports whether path is the user's own, is no link, and cannot be written by anyone else.
// Windows, which lists no owner, gives each user their own temp folder.
func Private(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
		return false
	}
	uid, known := Owner(info)
	return !known || (uid == os.Geteuid() && info.Mode()&0o022 == 0)
}
