//go:build real

package realtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// windowsDir holds clawtriage.exe and, for each package whose tests run here, a folder with them and their testdata.
var windowsDir = os.Getenv("REALTEST_WINDOWS")

// wine writes to files, since Wine's server outlives the program and would keep a pipe open.
// Addresses are not randomized: Wine needs fixed ones, and a process that finds them taken fails to start.
func (h *home) wine(dir string, command ...string) result {
	h.t.Helper()
	const script = `cd "$1" && shift && setarch -R wine "$@" >"$HOME/out" 2>&1; code=$?; cat "$HOME/out"; exit $code`
	return h.run("", "sh", append([]string{"-c", script, "sh", dir}, command...)...)
}

func TestWindowsUnderWine(t *testing.T) {
	h := newHome(t)
	h.env = append(h.env, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=")
	script, err := os.ReadFile("testdata/prepare-wine")
	must(t, err)
	h.run(string(script), "sh", "-c", `sh -c "$(cat)" >"$HOME/out" 2>&1 || { cat "$HOME/out"; exit 1; }`).ok()
	defer h.run("", "sh", "-c", "wineserver --kill; wineserver --wait")

	tests, _ := filepath.Glob(filepath.Join(windowsDir, "*/*.test.exe"))
	if len(tests) == 0 {
		t.Fatal("there is no test in ", windowsDir)
	}
	for _, test := range tests {
		t.Run(filepath.Base(filepath.Dir(test)), func(t *testing.T) {
			if r := h.in(t).wine(filepath.Dir(test), test, "-test.timeout=10m").ok(); strings.Contains(r.stdout, "no tests") {
				t.Error(r)
			}
		})
	}

	want := func(t *testing.T, phrases []string, args ...string) {
		t.Helper()
		r := h.in(t).wine(h.dir, append([]string{filepath.Join(windowsDir, "clawtriage.exe")}, args...)...).ok()
		t.Log(r)
		for _, phrase := range phrases {
			if !strings.Contains(r.stdout, phrase) {
				t.Errorf("the output lacks %q", phrase)
			}
		}
	}
	t.Run("demo-snapshots-and-restores", func(t *testing.T) { want(t, []string{"is repaired", "went back"}, "demo") })
	t.Run("once", func(t *testing.T) {
		h.failUpdate("invalid-config.json")
		want(t, []string{"invalid-config"}, "once", "--state-dir", stateDir)
		want(t, []string{"handed-off"}, "status", "--state-dir", stateDir)
	})
	t.Run("advice", func(t *testing.T) {
		h.write("npm.log", "npm error code ENOSPC\nnpm error nospc ENOSPC: no space left on device, write\n")
		want(t, []string{"disk-full", "Get-PSDrive"}, "explain", "npm.log")
	})
	t.Run("task", func(t *testing.T) {
		want(t, []string{"<DisallowStartIfOnBatteries>false"}, "setup", "--print", "--state-dir", stateDir)
	})
}
