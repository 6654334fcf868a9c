//go:build unix

package codex

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

func TestCodexGrantCreatesItsFoldersAndPrecedesResume(t *testing.T) {
	state, cache := filepath.Join(t.TempDir(), `a b,"c"*`), filepath.Join(t.TempDir(), "cache", "openclaw")
	l := must(Driver{}.Launch(agent.Turn{Grant: &agent.Grant{StateDir: state, Writable: []string{cache}}, Resume: "c1"}))
	want := []string{
		"--sandbox", "workspace-write", "--config", "sandbox_workspace_write.network_access=true", "--config", `approval_policy="never"`,
		"--add-dir", state, "--add-dir", cache, "resume", "c1", "-",
	}
	if !slices.Equal(l.Args[len(l.Args)-len(want):], want) {
		t.Errorf("args = %q", l.Args)
	}
	if _, err := os.Stat(cache); err != nil {
		t.Error(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
