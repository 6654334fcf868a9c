package agent

import (
	"os"
	"runtime"
	"slices"
	"strings"
)

// inherit returns env, or this process's environment if env is nil.
func inherit(env []string) []string {
	if env == nil {
		return os.Environ()
	}
	return env
}

// envValue returns the value a child started with env would see for key.
func envValue(env []string, key string) string {
	for _, entry := range slices.Backward(env) {
		if sets(entry, key) {
			return entry[len(key)+1:]
		}
	}
	return ""
}

// withEnv returns a copy of env in which each entry replaces any of its name.
func withEnv(env []string, entries ...string) []string {
	env = slices.Clone(env)
	for _, entry := range entries {
		key, _, _ := strings.Cut(entry, "=")
		env = append(slices.DeleteFunc(env, func(old string) bool { return sets(old, key) }), entry)
	}
	return env
}

func sets(entry, key string) bool {
	name, _, ok := strings.Cut(entry, "=")
	return ok && (name == key || runtime.GOOS == "windows" && strings.EqualFold(name, key))
}
