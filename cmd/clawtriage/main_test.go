//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

// TestMain makes the test binary clawtriage and every program at its edge, by the name it is run under.
func TestMain(m *testing.M) {
	openclaw.SharedTemp = "" // each world has its own TMPDIR instead
	keeper.Main()
	testscript.Main(m, map[string]func(){
		"clawtriage": main,
		"node":       fakeNode, // which also plays openclaw, a script
		"npm":        fakeNPM,
		"systemctl":  fakeSystemctl,
		"claude":     func() { fakeAgent("claude") },
		"codex":      func() { fakeAgent("codex") },
		"linger":     linger,
	})
}

// TestScripts runs each script in a healthy world, with the captured failures in $FAILURES.
func TestScripts(t *testing.T) {
	t.Parallel()
	for _, file := range must(filepath.Glob("testdata/script/*.txtar")) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			testscript.Run(t, testscript.Params{
				Files: []string{file}, RequireExplicitExec: true,
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, w.env...)
					env.Setenv("STATE", w.state())
					env.Setenv("FAILURES", filepath.Join(w.captures, "failures"))
					return nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					// newest puts the id of the newest incident in $ID.
					"newest": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Setenv("ID", string(w.newest().ID)) },
				},
			})
		})
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// read returns a file's text, or "" if it is missing.
func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// write replaces a file at once, since other processes are watching.
func write(path, text string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path+".tmp", []byte(text), 0o700))
	must(0, os.Rename(path+".tmp", path))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
