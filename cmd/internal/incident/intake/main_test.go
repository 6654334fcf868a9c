package intake

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestMain(m *testing.M) {
	openclaw.SharedTemp = ""
	keeper.Main()
	os.Exit(m.Run())
}

// A world is an installation and a clawtriage home in a scratch folder.
type world struct {
	*testing.T
	Intake
	in   *openclaw.Installation
	root string // the package
	told []event.Item
}

func newWorld(t *testing.T) *world {
	dir := osutil.Resolve(t.TempDir())
	w := &world{T: t, root: filepath.Join(dir, "lib", "node_modules", "openclaw")}
	env, cli := osutil.Env{"HOME=" + dir}, filepath.Join(w.root, "openclaw")
	w.write(filepath.Join(w.root, "package.json"), `{"name":"openclaw","version":"2026.9.6"}`, time.Hour)
	w.write(cli, "#!/bin/sh\necho \"Error: Cannot find module 'zod'\" >&2\nexit 1\n", time.Hour)
	w.must(os.Chmod(cli, 0o700))
	var err error
	w.in, err = openclaw.Select(openclaw.Selector{CLI: cli}, env)
	w.must(err)
	w.Home, err = home.Open(env)
	w.must(err)
	w.Tell = func(item event.Item) { w.told = append(w.told, item) }
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func ago(age time.Duration) time.Time { return time.Now().Add(-age) }

func (w *world) write(path, text string, age time.Duration) string {
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(text), 0o600))
	w.must(os.Chtimes(path, ago(age), ago(age)))
	return path
}

func artifactName(id string) string { return "openclaw-update-failure-" + id + ".json" }

func (w *world) artifact(id, text string, age time.Duration) string {
	return w.write(filepath.Join(w.in.SupportDir(), artifactName(id)), text, age)
}

const noSpace = "npm error code ENOSPC"

// record is an artifact. The updater's first copy has no error.
func record(run, errorText, stderr string) string {
	return fmt.Sprintf(`{"error":%q,"novel":1,"result":{"runId":%q,"status":"error","mode":"npm","reason":"novel-reason",
		"steps":[{"name":"package-install","exitCode":1,"stderrTail":%q}]}}`, errorText, run, stderr)
}

// run makes a pass, and checks how many incidents there are after it.
func (w *world) run(want int) []incident.Incident {
	w.Helper()
	w.told = nil
	_, err := w.Intake.Run(w.Context(), w.in.Reload())
	w.must(err)
	return w.incidents(want)
}

func (w *world) incidents(want int) []incident.Incident {
	w.Helper()
	all, err := incident.Open(w.Home).All("")
	if err != nil || len(all) != want {
		w.Fatalf("%d incidents, want %d: %v\n%+v", len(all), want, err, all)
	}
	return all
}

// quiet is run, and checks that there was nothing to tell.
func (w *world) quiet(want int) []incident.Incident {
	w.Helper()
	all := w.run(want)
	if len(w.told) > 0 {
		w.Fatalf("told %+v", w.told)
	}
	return all
}

func (w *world) toldOf(kind event.Kind) (items []event.Item) {
	for _, item := range w.told {
		if item.Kind == kind {
			items = append(items, item)
		}
	}
	return items
}
