//go:build linux

package snapshot

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
)

// A manifest that parses can be compared and planned without a panic, and plans no write among the user's files.
func FuzzManifest(f *testing.F) {
	world := fixtureIn(f, f.TempDir())
	write(world.Home(fake.UnitFile), "[Service]\nExecStart="+world.Pkg("openclaw.mjs")+"\nEnvironment=A=1\n")
	snap, s := world.take(), world.open()
	world.migrate()
	seed := strings.ReplaceAll(read(s.manifestPath(snap.ID)), world.Home(), "~")
	f.Add(seed)
	f.Add(strings.Replace(seed, `"systemd"`, `"other"`, 1))
	f.Add(strings.ReplaceAll(seed, ".npm-global/lib/node_modules/openclaw", "documents"))
	f.Add(`{"version":2}`)
	f.Fuzz(func(t *testing.T, text string) {
		data := []byte(strings.ReplaceAll(text, "~", world.Home()))
		snap, err := parseManifest(manifestID(data), data)
		if err != nil {
			return
		}
		for _, item := range snap.Items {
			if !tree.Holds(world.Home(), filepath.Clean(item.Path)) || !tree.Holds(world.Home(), filepath.Clean(item.Real)) {
				return // read nothing but the fixture
			}
		}
		d, err := s.Compare(t.Context(), snap, world.program(), "")
		if err != nil {
			return
		}
		r, err := s.Plan(d, d.Changes)
		for i := 0; err == nil && i < len(r.Moves); i++ {
			if m := r.Moves[i]; m.Target == world.Home() || m.Target == world.Home("documents") {
				t.Errorf("a %s would be written to %s", m.Kind, m.Target)
			}
		}
	})
}
