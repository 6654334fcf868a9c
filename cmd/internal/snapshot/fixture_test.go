//go:build linux

package snapshot

import (
	"bufio"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	nextVersion = "2026.9.7"
	stateDB     = "state/openclaw.sqlite"
	agentDB     = "agents/main/agent/openclaw-agent.sqlite"
	holdEnv     = "HOLD_DATABASE"
)

// TestMain also plays a process that stores a row in a database's WAL, and keeps it open.
func TestMain(m *testing.M) {
	if path := os.Getenv(holdEnv); path != "" {
		must(must(sql.Open("sqlite", path)).Exec("INSERT INTO notes VALUES (?)", os.Args[1]))
		fmt.Println("open")
		must(io.Copy(io.Discard, os.Stdin))
		return
	}
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(path, text string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	must(0, os.WriteFile(path, []byte(text), 0o644))
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// store runs statements in a database in WAL mode, which it creates if need be.
func store(path, statements string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	db := must(sql.Open("sqlite", path+"?_pragma=synchronous(off)&_pragma=journal_mode(wal)"))
	defer db.Close()
	must(db.Exec("CREATE TABLE IF NOT EXISTS notes (text); " + statements))
}

// notes reads a copy, which leaves the WAL as it is.
func (f *fixture) notes(path string) (all string) {
	copied := filepath.Join(f.t.TempDir(), "copy")
	write(copied, read(path))
	write(copied+"-wal", read(path+"-wal"))
	db := must(sql.Open("sqlite", copied+"?_pragma=synchronous(off)"))
	defer db.Close()
	must(0, db.QueryRow("SELECT group_concat(text) FROM notes").Scan(&all))
	return all
}

// A fixture is a small installation under npm, and its Gateway.
type fixture struct {
	fake.Stage
	t testing.TB

	calls  string // to the Gateway
	onStop func()
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return fixtureIn(t, t.TempDir())
}

func fixtureIn(t testing.TB, dir string) *fixture {
	f := &fixture{Stage: fake.Stage{Dir: osutil.Resolve(dir)}, t: t}
	f.Install(fake.Installed)
	write(f.Config(), fake.GoodConfig)
	must(0, os.MkdirAll(filepath.Dir(f.launcher()), 0o755))
	must(0, os.Symlink("../lib/node_modules/openclaw/openclaw.mjs", f.launcher()))
	store(f.State(stateDB), fmt.Sprintf("PRAGMA user_version = %d; INSERT INTO notes VALUES ('before')", fake.Schema))
	return f
}

func (f *fixture) launcher() string { return f.Home(".npm-global/bin/openclaw") }

func (f *fixture) program() openclaw.Program {
	return openclaw.Program{CLI: f.launcher(), Root: f.Pkg()}
}

// open reads the installation anew, as each run does.
func (f *fixture) open() *Store {
	env := osutil.Env{"HOME=" + f.Home()}
	return Open(must(home.Open(env)), must(openclaw.Select(openclaw.Selector{}, env)))
}

func (f *fixture) Stop(context.Context) error {
	if f.calls += "stop "; f.onStop != nil {
		f.onStop()
	}
	return nil
}

func (f *fixture) Start(context.Context) error { f.calls += "start "; return nil }
func (f *fixture) Ready(context.Context) error { return nil }

func (f *fixture) take() Snapshot { return must(f.open().Take(f.t.Context(), f.program(), false)) }

func (f *fixture) compare() *Difference {
	s := f.open()
	return must(s.Compare(f.t.Context(), must(s.Find("")), f.program(), ""))
}

// plan reverses the changes that choose picks. Like each repair, it has a claim of its own.
func (f *fixture) plan(choose func(*Difference) []Change) *Restore {
	d := f.compare()
	r := must(f.open().Plan(d, choose(d)))
	r.Start, r.Claim = true, claims.ID(rand.Text())
	return r
}

func everything(d *Difference) []Change { return must(d.Choose(true)) }

func (f *fixture) run(r *Restore) error { return f.open().Restore(f.t.Context(), r, f) }

func (f *fixture) restore(choose func(*Difference) []Change) *Restore {
	r := f.plan(choose)
	return must(r, f.run(r))
}

func (f *fixture) undo() *Restore {
	r := must(planUndo(f.open()))
	return must(r, f.run(r))
}

// killAfter leaves a restore as a kill would, once it has made some moves. With -1, it has not begun to swap.
func (f *fixture) killAfter(r *Restore, moves int) {
	dead := make(chan struct{})
	f.onStop = runtime.Goexit
	go func() {
		defer close(dead)
		f.t.Errorf("the restore ended before the stop: %v", f.run(r))
	}()
	<-dead
	if f.onStop = nil; moves >= 0 {
		must(0, f.open().advance(r, onStopped))
		for _, m := range r.Moves[:moves] {
			must(0, m.do(context.Background()))
		}
	}
}

// migrate installs a release that raises the state's schema, and stores a row.
func (f *fixture) migrate() {
	f.Install(nextVersion)
	write(f.Pkg("package.json"), strings.Replace(read(f.Pkg("package.json")), `"state":18`, `"state":19`, 1))
	store(f.State(stateDB), "PRAGMA user_version = 19; INSERT INTO notes VALUES ('after')")
}

// hold has another process store a row, and keep the database open until kill, which leaves its WAL behind.
func (f *fixture) hold(path, row string) (kill func()) {
	cmd := exec.Command(must(os.Executable()), row)
	cmd.Env = append(os.Environ(), holdEnv+"="+path)
	must(cmd.StdinPipe())
	said := bufio.NewReader(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	f.t.Cleanup(kill)
	must(said.ReadString('\n'))
	return kill
}

// files describes all that lies under root, our own home and SQLite's indexes aside.
func files(root string) map[string]string {
	all := map[string]string{}
	must(0, filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case d.Name() == ".clawtriage":
			return fs.SkipDir
		case d.Type() == fs.ModeSymlink:
			all[path] = "-> " + must(os.Readlink(path))
		case !strings.HasSuffix(path, "-shm"):
			all[path] = must(d.Info()).Mode().String() + read(path)
		}
		return err
	}))
	return all
}

func (f *fixture) wantFiles(root string, want map[string]string) {
	f.t.Helper()
	got := files(root)
	both := maps.Clone(got)
	maps.Copy(both, want)
	for path := range both {
		if got[path] != want[path] {
			f.t.Errorf("%s is %.60q, want %.60q", path, got[path], want[path])
		}
	}
}

func (f *fixture) want(what string, got, want any) {
	f.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.t.Errorf("%s: got %q, want %q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (f *fixture) wantError(err error, phrase string) {
	f.t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		f.t.Fatalf("got the error %v, want %q", err, phrase)
	}
}

// wantRefusal requires a restore to fail with nothing changed, and nothing left to finish.
func (f *fixture) wantRefusal(r *Restore, phrase string) {
	f.t.Helper()
	before := files(f.Dir)
	f.wantError(f.run(r), phrase)
	f.wantFiles(f.Dir, before)
	f.want("the step, and a journal", []any{r.Step, f.open().Unfinished()}, []any{Abandoned, false})
}

func itemOf(snap Snapshot, kind Kind) *Item {
	for i := range snap.Items {
		if snap.Items[i].Kind == kind {
			return &snap.Items[i]
		}
	}
	panic("the snapshot has no " + kind)
}

func planUndo(s *Store) (*Restore, error) {
	latest, err := s.Latest()
	if err != nil {
		return nil, err
	}
	return s.PlanUndo(latest...)
}
