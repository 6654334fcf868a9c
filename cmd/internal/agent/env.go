package agent

import (
	"os"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// inherit returns env, or this process's environment if env is nil.
func inherit(env []string) osutil.Env {
	if env == nil {
		return os.Environ()
	}
	return env
}

// withEnv returns a copy of env in which each entry replaces any of its name.
func withEnv(env osutil.Env, entries ...string) osutil.Env {
	env = slices.Clone(env)
	for _, entry := range entries {
		key, _, _ := strings.Cut(entry, "=")
		env = append(env.With(key, ""), entry)
	}
	return env
}
