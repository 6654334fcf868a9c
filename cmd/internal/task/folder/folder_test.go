//go:build linux

package folder

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(path, text string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	must(0, os.WriteFile(path, []byte(text), 0o644))
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func present(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// undoTask records src/f, and leaves .env out. It then does work, and undoes that.
func undoTask(t *testing.T, died time.Time, work func(at func(string) string) (files []string)) (UndoPlan, func(string) string) {
	t.Parallel()
	root := t.TempDir()
	at := func(name string) string { return filepath.Join(root, name) }
	write(at("src/f"), "mine")
	write(at(".env"), "the only copy")
	f := must(Record(t.Context(), t.TempDir(), root, Listing{Files: []string{"src/f"}}, 1<<20))
	must(0, f.End(t.Context(), Listing{Files: work(at)}, died))
	plan := must(f.PlanUndo())
	must(0, f.Undo(plan, at("aside")))
	return plan, at
}

func TestUndoOfAFolderThatBecameASymlink(t *testing.T) {
	_, at := undoTask(t, time.Time{}, func(at func(string) string) []string {
		must(0, os.Rename(at("src"), at("lib")))
		must(0, os.Symlink("lib", at("src")))
		return []string{"src", "lib/f"}
	})
	if read(at("src/f")) != "mine" || present(at("lib")) {
		t.Error("the folder is not as it was")
	}
}

func TestUndoKeepsWhatWasNeverCopied(t *testing.T) {
	_, at := undoTask(t, time.Time{}, func(at func(string) string) []string {
		must(0, os.Rename(at(".env"), at("settings")))
		return []string{"src/f", "settings"}
	})
	if read(at("aside/settings")) != "the only copy" {
		t.Error("the file is lost")
	}
}

func TestUndoLeavesWhatWasWrittenAfterAKill(t *testing.T) {
	died := time.Now().Add(-time.Hour)
	plan, at := undoTask(t, died, func(at func(string) string) []string {
		write(at("theirs"), "by the agent")
		must(0, os.Chtimes(at("theirs"), died, died.Add(-time.Minute)))
		write(at("src/f"), "edited since")
		return []string{"src/f", "theirs"}
	})
	if read(at("src/f")) != "edited since" || present(at("theirs")) || len(plan.Edited) != 1 {
		t.Errorf("got %+v", plan)
	}
}

func TestCopyThatCannotHoldAllKeepsTrackedAndSmallFiles(t *testing.T) {
	t.Parallel()
	root, sizes := t.TempDir(), map[string]int{"a-dump": 30, "env": 10, "source": 60}
	files := slices.Sorted(maps.Keys(sizes))
	for name, size := range sizes {
		write(filepath.Join(root, name), strings.Repeat("x", size))
	}
	f := must(Record(t.Context(), t.TempDir(), root, Listing{Files: files, Ignored: []string{"a-dump", "env"}}, 90))
	must(0, os.RemoveAll(root))
	changes := must(f.Survey(t.Context(), Listing{}))
	if len(changes) != 3 || !changes[0].LeftOut || changes[1].LeftOut || changes[2].LeftOut {
		t.Errorf("got %+v", changes)
	}
}
