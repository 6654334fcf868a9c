package osutil

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadAll(t *testing.T) {
	for name, saved := range map[string]string{
		"UTF-8":     "a🦞",
		"UTF-8 BOM": "\ufeffa🦞",
		"UTF-16LE":  "\xff\xfea\x00\x3e\xd8\x9e\xdd",
		"UTF-16BE":  "\xfe\xff\x00a\xd8\x3e\xdd\x9e",
	} {
		if text, err := ReadAllText(strings.NewReader(saved), int64(len(saved))); err != nil || string(text) != "a🦞" {
			t.Errorf("%s: got %q, %v", name, text, err)
		}
		if _, err := ReadAllText(strings.NewReader(saved), int64(len(saved)-1)); err == nil {
			t.Errorf("%s: read past the limit", name)
		}
	}
}

func TestReadNamesTheFault(t *testing.T) {
	dir := t.TempDir()
	large := filepath.Join(dir, "large")
	if err := os.WriteFile(large, make([]byte, 1025), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{dir: "not a regular file", os.DevNull: "not a regular file", large: "larger than 1 KiB"} {
		_, err := ReadText(path, 1024)
		if fault, ok := errors.AsType[*fs.PathError](err); !ok || fault.Path != path || fault.Err.Error() != want {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	if _, err := ReadText(large+"-missing", 1024); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
}
