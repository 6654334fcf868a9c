package codex

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestEmptyGitFolderHidesNoRepositoryFromCodex(t *testing.T) {
	t.Parallel()
	top := t.TempDir()
	for _, dir := range []string{".git/objects", "sub/.git"} {
		if err := os.MkdirAll(filepath.Join(top, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if got := gitFolders(filepath.Join(top, "sub")); !slices.Equal(got, []string{filepath.Join(top, ".git")}) {
		t.Errorf("the sandbox opens %q", got)
	}
}
