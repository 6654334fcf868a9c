package agent

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// install puts the fake agent in a new folder under each name.
func install(t *testing.T, names ...Name) string {
	dir := t.TempDir()
	for _, name := range names {
		path := filepath.Join(dir, string(name))
		if runtime.GOOS == "windows" {
			must(0, os.WriteFile(path+".exe", must(os.ReadFile(must(os.Executable()))), 0o700))
		} else {
			must(0, os.Symlink(must(os.Executable()), path))
		}
	}
	return dir
}

func pathOf(dirs ...string) string {
	return "PATH=" + strings.Join(dirs, string(os.PathListSeparator))
}

func TestFindPrefersNamesToPathOrder(t *testing.T) {
	first, second := install(t, Codex), install(t, Claude)
	env := append(fake{Stdout: "Options:\n  --safe-mode   no hooks\n"}.env(), pathOf(first, second))
	for dir, names := range map[string][]Name{second: {Pi, Claude, Codex}, first: {Codex, Claude}} {
		if a, err := FindOnPath(t.Context(), names, env); err != nil || filepath.Dir(a.Path) != dir {
			t.Errorf("%v: got %+v, %v; want it in %s", names, a, err, dir)
		}
	}
}

func TestFindTriesNoOtherAfterAnUnsafeClaude(t *testing.T) {
	path := pathOf(install(t, Claude, Codex))
	for _, f := range []fake{{Stdout: "--verbose"}, {Stdout: "--safe-mode-x --no--safe-mode"}, {Stdout: "--safe-mode", Exit: 1}} {
		a, err := FindOnPath(t.Context(), []Name{Claude, Codex}, append(f.env(), path))
		if err == nil || errors.Is(err, ErrNotFound) || !strings.Contains(err.Error(), "--safe-mode") {
			t.Errorf("%+v: got %+v, %v", f, a, err)
		}
	}
}

func TestFindIgnoresRelativeEntriesAndOtherFiles(t *testing.T) {
	t.Chdir(install(t, Codex))
	decoys := t.TempDir()
	must(0, os.WriteFile(filepath.Join(decoys, "codex"), nil, 0o600))
	must(0, os.Mkdir(filepath.Join(decoys, "pi"), 0o700))
	relative := filepath.Join("..", filepath.Base(must(os.Getwd())))
	if a, err := FindOnPath(t.Context(), Names(), []string{pathOf(".", "", relative, decoys)}); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestNames(t *testing.T) {
	var commands []string
	for _, name := range Names() {
		if got, err := Parse(" " + strings.ToUpper(string(name))); got != name || err != nil {
			t.Errorf("Parse(%s) = %q, %v", name, got, err)
		}
		commands = append(commands, strings.Join(name.StdinCommand(), " "))
	}
	if want := []string{"claude -p", "codex exec --skip-git-repo-check -", "opencode run", "pi --print"}; !slices.Equal(commands, want) {
		t.Errorf("commands = %q", commands)
	}
	if _, err := Parse("vim"); err == nil || !strings.Contains(err.Error(), "claude, codex, opencode, pi") {
		t.Errorf("Parse(vim): %v", err)
	}
}

func TestInside(t *testing.T) {
	for entry, want := range map[string]bool{
		"CLAWTRIAGE_CLAIM=c1": true, "OPENCLAW_SHELL=exec": true,
		"CLAUDECODE=1": true, "CODEX_THREAD_ID=t1": true, "OPENCODE=1": true, "PI_CODING_AGENT=true": true,
		"OPENCLAW_SHELL=tui-local": false, "CLAUDECODE=": false, "OPENCODE=0": false, "AGENT=1": false, "CODEX_HOME=/x": false,
	} {
		marker, inside := Inside(func(key string) string { return osutil.Env([]string{entry}).Get(key) })
		if inside != want || strings.HasPrefix(entry, marker+"=") != want {
			t.Errorf("%s: got %q, %t", entry, marker, inside)
		}
	}
}
