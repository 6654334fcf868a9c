//go:build unix

package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

// TestScripts runs each script in a healthy world, with the captured failures in $FAILURES.
func TestScripts(t *testing.T) {
	t.Parallel()
	for _, file := range e2etest.Must(filepath.Glob("testdata/script/*.txtar")) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			w := e2etest.New(t)
			testscript.Run(t, testscript.Params{
				Files: []string{file}, RequireExplicitExec: true,
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, w.Env...)
					env.Setenv("STATE", w.State())
					env.Setenv("FAILURES", filepath.Join(w.Captures, "failures"))
					return nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					// newest puts the id of the newest incident in $ID.
					"newest": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Setenv("ID", string(w.Newest().ID)) },
				},
			})
		})
	}
}
