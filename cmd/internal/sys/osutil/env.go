package osutil

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// An Env is a process environment, as NAME=value entries.
type Env []string

// Get returns the value of name, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if key, value, _ := strings.Cut(entry, "="); sameVariable(key, name) {
			return value
		}
	}
	return ""
}

// With returns a copy in which name is value, or is unset if value is "".
func (e Env) With(name, value string) Env {
	out := slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return sameVariable(key, name)
	})
	if value != "" {
		out = append(out, name+"="+value)
	}
	return out
}

// PathDirs lists PATH's absolute folders. Relative ones would depend on where we were started.
func (e Env) PathDirs() []string {
	return slices.DeleteFunc(filepath.SplitList(e.Get("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

func sameVariable(a, b string) bool {
	return a == b || (runtime.GOOS == "windows" && strings.EqualFold(a, b))
}
