//go:build unix

package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// storedUser is where the homes in testdata/stored were written.
const storedUser = "/home/user"

// storedComment is in the config of their snapshots.
const storedComment = "  // as it was\n"

// moves pairs each text in a stored home with what it has become in a world.
type moves [][2]string

func (m moves) forward(text string) string {
	for _, pair := range m {
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

func (m moves) back(text string) string {
	for _, pair := range m {
		text = strings.ReplaceAll(text, pair[1], pair[0])
	}
	return text
}

// storedWorld has a copy of such a home, with its paths moved to the world's. That changes the
// installation's key and the snapshots' ids, which are hashes. Files that are not text are copied as they are.
func storedWorld(t *testing.T, dir string) (*e2etest.World, moves) {
	w := e2etest.New(t)
	h, from := e2etest.Must(home.Open(w.Env)), os.DirFS(filepath.Join(dir, "home"))
	key := filepath.Base(h.InstallationDir(&openclaw.Installation{StateDir: w.State()}))
	m := moves{{storedUser, w.Home()}, {e2etest.Must(fs.ReadDir(from, "installations"))[0].Name(), key}}
	for _, name := range e2etest.Must(fs.Glob(from, "snapshots/*/manifests/*.json")) {
		sum := sha256.Sum256([]byte(m.forward(string(e2etest.Must(fs.ReadFile(from, name))))))
		m = append(m, [2]string{strings.TrimSuffix(filepath.Base(name), ".json"), fmt.Sprintf("%.6x", sum)})
	}
	e2etest.Must(0, fs.WalkDir(from, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		text := string(e2etest.Must(fs.ReadFile(from, name)))
		if utf8.ValidString(text) {
			text = m.forward(text)
		}
		e2etest.Write(h.Path(m.forward(name)), text)
		return nil
	}))
	return w, m
}

// readings maps each command that reads the home to its JSON.
func readings(w *e2etest.World, m moves) map[string]any {
	all := map[string]any{}
	take := func(command string) {
		var raw json.RawMessage
		var value any
		w.Decode(&raw, strings.Fields(command)...)
		e2etest.Must(0, json.Unmarshal([]byte(m.back(string(raw))), &value))
		all[command] = value
	}
	for _, command := range []string{"debug check", "debug claims", "debug queue", "status", "auto defaults", "snapshot list"} {
		take(command)
	}
	for _, inc := range w.Incidents() {
		take("show " + string(inc.ID))
	}
	for _, t := range w.Tasks() {
		take("auto inspect " + string(t.ID))
		take("auto logs " + string(t.ID))
	}
	return all
}

// workedOut are the fields that are measured now, not stored.
var workedOut = []string{"liveness", "note", "warnings", "health", "gateway", "schedule", "storedBytes"}

// wantWithin requires all of want in got, which may have gained fields.
func wantWithin(t *testing.T, path string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for key, value := range want {
			if !slices.Contains(workedOut, key) {
				wantWithin(t, path+"."+key, fields[key], value)
			}
		}
		return
	case []any:
		if items, _ := got.([]any); len(items) == len(want) {
			for i := range want {
				wantWithin(t, fmt.Sprint(path, ".", i), items[i], want[i])
			}
			return
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %v, want %v", path, got, want)
	}
}

// Invariants 2 and 4: an upgrade loses no incident, attempt, fence or task, and carries on from them.
func TestStoredHomesOpen(t *testing.T) {
	t.Parallel()
	for _, entry := range e2etest.Must(os.ReadDir("testdata/stored")) {
		dir := filepath.Join("testdata/stored", entry.Name())
		w, m := storedWorld(t, dir)
		var golden map[string]any
		e2etest.Must(0, json.Unmarshal(e2etest.Must(os.ReadFile(filepath.Join(dir, "golden.json"))), &golden))
		wantWithin(t, entry.Name(), readings(w, m), golden)

		w.Script(e2etest.Finish)
		e2etest.Write(w.Home("project/notes"), "some notes\n")
		w.Run("auto", "resume", string(w.WantTask(task.Paused, 1).ID))
		w.Run("once")
		w.WantTask(task.Done, 2)
		e2etest.WantText(t, w.Launch(1).Prompt, "wait for the build")
		w.WantLaunches(1)
		e2etest.WantText(t, w.Run("debug", "claims"), "fenced")
		w.Run("debug", "check")
	}
}

// Invariant 9: a snapshot that this version stored still restores.
func TestStoredSnapshotRestores(t *testing.T) {
	t.Parallel()
	w, _ := storedWorld(t, "testdata/stored/v1-snapshots")
	e2etest.Must(0, os.RemoveAll(w.Own("claims.db"))) // its fence is another test's subject
	e2etest.Must(0, os.RemoveAll(w.Own("claims")))
	w.AddToConfig(fake.BadKey)
	e2etest.Must(0, os.Remove(w.Pkg("package.json")))
	w.Run("restore", "--yes")
	if config := e2etest.Read(w.Config()); !strings.Contains(config, storedComment) || !e2etest.Exists(w.Pkg("package.json")) {
		t.Errorf("the package or the config is not back:\n%s", config)
	}
}

// Invariant 4: a file of a newer version is refused by name, and stays as it is.
// The claims package tests the same of its store.
func TestNewerFormatsAreRefusedUntouched(t *testing.T) {
	t.Parallel()
	w, _ := storedWorld(t, "testdata/stored/v1")
	bot := w.Telegram()
	bot.SetOffline(true)
	w.Configure(map[string]any{
		"postmortem.enabled": true,
		"notify.telegram":    map[string]any{"chat": 42, "token": bot.Token, "baseUrl": bot.URL},
	})
	w.Fail(w.Captured("invalid-config")) // so that intake reads what it has seen
	paused, done := string(w.Tasks()[0].ID), string(w.Tasks()[1].ID)
	for _, c := range []struct{ command, files string }{
		{"auto budget 1", "task-defaults.json"},
		{"auto logs " + done, "tasks/" + done + "/log.jsonl"},
		{"auto inspect " + done, "tasks/" + done + "/audit.jsonl"},
		{"debug check", "*/open/*.json"},
		{"debug check", "installations/*/seen.json installations/*/journal.json installations/*/alerts.json"},
		{"setup check", "installations/*/stalls.json installations/*/housekeeping.json"},
		{"once", "installations/*/seen.json"},
		{"once", "installations/*/journal.json"},
		{"once", "installations/*/alerts.json installations/*/runs.json installations/*/stalls.json installations/*/housekeeping.json"},
		{"once", "installations/*/postmortem.json"},
		{"once", "queue/open/*.json task-queue/open/" + paused + ".json"},
	} {
		old, newer := map[string]string{}, map[string]string{}
		for pattern := range strings.FieldsSeq(c.files) {
			paths := e2etest.Must(filepath.Glob(w.Home(".clawtriage", pattern)))
			if len(paths) == 0 {
				t.Fatalf("nothing is stored as %s", pattern)
			}
			for _, path := range paths {
				old[path] = e2etest.Read(path)
				newer[path] = formatNumber.ReplaceAllString(old[path], "${1}99")
				e2etest.Write(path, newer[path])
			}
		}
		p := w.Start(strings.Fields(c.command)...)
		_ = p.Cmd.Wait() // the output tells
		for path := range old {
			if out := p.Output(); e2etest.Read(path) != newer[path] || !strings.Contains(out, filepath.Base(path)) || !strings.Contains(out, " 99") {
				t.Errorf("%s changed %s, or did not name it:\n%s", c.command, path, out)
			}
			e2etest.Write(path, old[path])
		}
	}
}

var formatNumber = regexp.MustCompile(`(?m)^(\{\s*"version": ?)\d+`)
