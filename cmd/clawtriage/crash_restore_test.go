//go:build crash && linux

package main

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

const (
	migrating = "2026.9.7" // a release that raises the state's schema
	// What the state holds in the snapshot, and after that release has run.
	oldRows, newRows = "before", "before,in the WAL"
)

// A rollback is a world with a snapshot, whose state has a table of notes.
type rollback struct{ *e2etest.World }

func newRollback(t *testing.T) rollback {
	w := rollback{e2etest.New(t)}
	w.Service("active", fake.Installed)
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{})
	w.execute(fmt.Sprintf("PRAGMA user_version = %d; CREATE TABLE notes (text); INSERT INTO notes VALUES ('before')", fake.Schema))
	w.Run("snapshot")
	return w
}

func (w rollback) database() string { return w.State("state/openclaw.sqlite") }

func (w rollback) execute(statements string) {
	db := e2etest.Must(sql.Open("sqlite", w.database()))
	defer db.Close()
	e2etest.Must(db.Exec(statements))
}

// update installs the migrating release, which leaves a row in the WAL as a killed Gateway does.
func (w rollback) update() {
	w.Install(migrating)
	e2etest.Write(w.Pkg("package.json"), strings.Replace(e2etest.Read(w.Pkg("package.json")), `"state":18`, `"state":19`, 1))
	w.execute("PRAGMA journal_mode = WAL; PRAGMA user_version = 19")
	db := e2etest.Must(sql.Open("sqlite", w.database()))
	e2etest.Must(db.Exec("INSERT INTO notes VALUES ('in the WAL')"))
	main, wal := e2etest.Read(w.database()), e2etest.Read(w.database()+"-wal")
	e2etest.Must(0, db.Close())
	e2etest.Write(w.database(), main)
	e2etest.Write(w.database()+"-wal", wal)
	w.StartGateway()
}

// inspect reads a copy of a database. One that a Gateway made anew has no notes.
func (w rollback) inspect(path string) (rows string, schema int) {
	copied := filepath.Join(w.T.TempDir(), "copy")
	e2etest.Write(copied, e2etest.Read(path))
	e2etest.Write(copied+"-wal", e2etest.Read(path+"-wal"))
	db := e2etest.Must(sql.Open("sqlite", copied))
	defer db.Close()
	e2etest.Must(0, db.QueryRow("PRAGMA user_version").Scan(&schema))
	_ = db.QueryRow("SELECT group_concat(text) FROM notes").Scan(&rows)
	return rows, schema
}

func (w rollback) has(version string) bool {
	return strings.Contains(e2etest.Read(w.Pkg("package.json")), version)
}

// reboot has the service manager start whatever is there. It opens the state, makes it if it is gone, and migrates it.
func (w rollback) reboot() {
	_, schema := w.inspect(w.database())
	switch {
	case w.has(migrating):
		w.execute("PRAGMA journal_mode = WAL; PRAGMA user_version = 19")
	case w.has(fake.Installed) && schema > fake.Schema:
		w.T.Fatal("old code starts on newer state")
	case w.has(fake.Installed):
		w.execute("PRAGMA journal_mode = WAL; PRAGMA user_version = 18")
	}
	w.StartGateway()
}

// wantWhole requires a Gateway that serves one version with its own state, and each of kept live or set aside.
func (w rollback) wantWhole(kept ...string) (version string) {
	version, want := fake.Installed, oldRows
	if w.has(migrating) {
		version, want = migrating, newRows
	}
	live, _ := w.inspect(w.database())
	if serving := e2etest.Read(w.Fake("gateway")); serving != version || live != want {
		w.T.Fatalf("%s is installed and %q serves, with the rows %q\n%s", version, serving, live, w.Run("status"))
	}
	all := []string{live}
	for _, path := range e2etest.Must(filepath.Glob(w.Own("set-aside/*/*/state/*.sqlite"))) {
		rows, _ := w.inspect(path)
		all = append(all, rows)
	}
	for _, rows := range kept {
		if !slices.Contains(all, rows) {
			w.T.Fatalf("no database holds %q, only %q", rows, all)
		}
	}
	e2etest.Must(0, filepath.WalkDir(w.Home(), func(path string, _ fs.DirEntry, err error) error {
		if name := filepath.Base(path); name == "staged" || name == "restoring.json" {
			w.T.Errorf("%s stayed", path)
		}
		return err
	}))
	return version
}

// ownSteps picks the points at which a snapshot or a restore writes. The other scenarios cover claims and keepers.
func ownSteps(p point) bool {
	return !p.keeper && slices.ContainsFunc([]string{"snapshots/", "set-aside/", ".openclaw/state/", ".npm-global/lib/"},
		func(prefix string) bool { return strings.HasPrefix(p.subject, prefix) })
}

// The earlier snapshot stays whole, and the new one is whole or absent.
func TestCrashDuringASnapshot(t *testing.T) {
	crashMatrix(t, func(t *testing.T) scenario {
		w := newRollback(t)
		w.update()
		return scenario{world: w.World, run: []string{"snapshot"}, next: []string{"once"}, only: ownSteps, check: func(crash) {
			e2etest.Must(0, os.RemoveAll(w.Pkg("dist")))
			e2etest.Must(0, os.RemoveAll(w.State("state")))
			w.Run("restore", "--state", "--yes")
			w.wantWhole()
		}}
	})
}

// withAndWithoutReboot runs a matrix twice: in the second, the Gateway starts between the kill and the next run.
func withAndWithoutReboot(t *testing.T, prepare func(w rollback, reboots bool) scenario) {
	t.Parallel()
	for name, reboots := range map[string]bool{"kill": false, "reboot": true} {
		t.Run(name, func(t *testing.T) {
			crashMatrix(t, func(t *testing.T) scenario {
				w := newRollback(t)
				w.update()
				s := prepare(w, reboots)
				if s.world, s.next, s.only = w.World, []string{"once"}, ownSteps; reboots {
					// The new release may migrate the state that had gone back. The restore is then taken back.
					s.meanwhile, s.mayFail = w.reboot, "would have 19, so nothing was restored"
				}
				return s
			})
		})
	}
}

// Invariant 9: the next run finishes the restore or takes it back, and what it replaced can come back.
func TestCrashDuringARestore(t *testing.T) {
	withAndWithoutReboot(t, func(w rollback, reboots bool) scenario {
		return scenario{run: []string{"restore", "--state", "--yes"}, check: func(cut crash) {
			unrecorded := strings.HasSuffix(cut.subject, "restoring.json") && cut.nth == 1
			if w.wantWhole(newRows) == fake.Installed {
				w.Run("restore", "--undo", "--yes")
			} else if !unrecorded && (!reboots || cut == crash{}) {
				w.T.Fatal("the restore was not finished")
			}
			if w.wantWhole() != migrating {
				w.T.Fatal("the undo did not bring the release back")
			}
		}}
	})
}

// Invariant 9: an undo sets aside too, and is finished or can be asked for again.
func TestCrashDuringAnUndo(t *testing.T) {
	withAndWithoutReboot(t, func(w rollback, _ bool) scenario {
		w.Run("restore", "--state", "--yes")
		run := []string{"restore", "--undo", "--yes"}
		return scenario{run: run, check: func(crash) {
			if w.wantWhole(oldRows, newRows) != migrating {
				w.Run(run...)
			}
			if w.wantWhole(oldRows, newRows) != migrating {
				w.T.Fatal("the undo did not bring the release back")
			}
		}}
	})
}
