package home

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func write(t *testing.T, name, text string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOpenCreatesNothing(t *testing.T) {
	user := t.TempDir()
	h, err := Open(osutil.Env{"HOME=" + user, "XDG_STATE_HOME=" + t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	if entries, _ := os.ReadDir(user); len(entries) > 0 || h.Dir != filepath.Join(user, ".clawtriage") {
		t.Errorf("home %s, created %v", h.Dir, entries)
	}
}

func TestMatch(t *testing.T) {
	for typed, want := range map[string]string{" C": "cd", "ab": "ab", "abc": "abc1", "a": `"a" fits 2 ids, such as ab and abc1`, "": `no task has an id that starts with ""`} {
		got, err := matchID("task", typed, []string{"abc1", "ab", "cd"})
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestRecord(t *testing.T) {
	path, n := filepath.Join(t.TempDir(), "new", "record.json"), 0
	record, err := Load(path, 1, &n)
	if err == nil {
		err = record.Save(7)
	}
	if err == nil {
		_, err = Load(path, 1, &n)
	}
	if err != nil || n != 7 {
		t.Errorf("got %d, %v", n, err)
	}
	for text, want := range map[string]string{"": "damaged", "{}": "damaged", `{"version":1,"data":"x"}`: "damaged", `{"version":2}`: "newer version"} {
		if _, err := Load(write(t, "record.json", text), 1, &n); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
