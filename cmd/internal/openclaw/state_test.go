//go:build unix

package openclaw

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// processes returns this process, and one that had its PID before.
func processes(t *testing.T) (live, dead openclawtest.Process) {
	t.Helper()
	self, err := boot.Self()
	must(t, err)
	return openclawtest.Process{PID: self.PID, Start: self.Start}, openclawtest.Process{PID: self.PID, Start: "1"}
}

func readState(t *testing.T, in *Installation) statedb.State {
	t.Helper()
	state, err := in.ReadState(t.Context())
	must(t, err)
	return state
}

func TestReadCapturedState(t *testing.T) {
	in := files{}.install(t, Selector{StateDir: "~/a b#?%41"})
	openclawtest.WriteState(t, in.StateDir, testdata(t, "state.sql"))
	state := readState(t, in)
	if len(state.Runs) != 2 || state.Notice == nil {
		t.Fatalf("got %+v", state)
	}
	equal(t, "target", state.Runs[0].Target, "2026.9.7")
	later := state.Runs[0].Updated.Add(time.Hour)
	for i, want := range []string{"bf1ddf65|invalid-config|2026.9.6|invalid-config: exit 1", "cce84924|abandoned-while-requested|2026.9.6|"} {
		f, _ := RunFailure(state.Runs[i], later)
		equal(t, "run", summary(f), want)
	}
	notice, _ := NoticeFailure(state.Notice)
	equal(t, "notice", summary(notice),
		"1a7139da|global-install-failed|2026.9.6|global update: exit 3; global update (omit optional): exit 3; gateway recovery verification: exit 1")
	loop, ok := state.CrashLoop()
	equal(t, "loop", ok && strings.Contains(LoopFailure(loop).Text(), "Cannot find module"), true)
	equal(t, "tripped", loop.Tripped.UnixMilli(), 1798216691420)
}

func TestRunFailure(t *testing.T) {
	live, dead := processes(t)
	elsewhere := openclawtest.Process{Host: "another-host", PID: 1}
	in, now := files{}.install(t, Selector{}), time.Now()
	cases := map[string]struct {
		run  openclawtest.Run
		want bool
	}{
		"failed":          {openclawtest.Run{}, true},
		"rolled back":     {openclawtest.Run{Status: "rolled-back"}, true},
		"succeeded":       {openclawtest.Run{Status: "succeeded"}, false},
		"refused":         {openclawtest.Run{Status: "skipped", Reason: "dirty"}, true},
		"dry run":         {openclawtest.Run{Status: "skipped", Reason: "dry-run"}, false},
		"current":         {openclawtest.Run{Status: "skipped", Reason: "already-current"}, false},
		"waiting":         {openclawtest.Run{Status: "running", Driver: live, Time: now.Add(-time.Hour)}, false},
		"killed":          {openclawtest.Run{Status: "running", Driver: dead}, true},
		"elsewhere":       {openclawtest.Run{Status: "running", Driver: elsewhere}, false},
		"elsewhere, idle": {openclawtest.Run{Status: "running", Driver: elsewhere, Time: now.Add(-time.Hour)}, true},
	}
	for name, tt := range cases {
		tt.run.ID = name
		openclawtest.WriteRun(t, in.StateDir, tt.run)
	}
	runs := readState(t, in).Runs
	equal(t, "runs", len(runs), len(cases))
	for _, run := range runs {
		_, failed := RunFailure(run, now)
		equal(t, run.ID, failed, cases[run.ID].want)
	}
}

func TestNotice(t *testing.T) {
	in := files{}.install(t, Selector{})
	openclawtest.WriteNotice(t, in.StateDir, openclawtest.Notice{Reason: "r", Route: "private-route", Steps: []openclawtest.Step{{Name: "s", Stderr: "tail"}}})
	for range 2 { // reading does not consume it
		f, _ := NoticeFailure(readState(t, in).Notice)
		equal(t, "text", f.Text(), "update\nerror\nnpm\nr\ns\ntail\n")
	}
	openclawtest.WriteNotice(t, in.StateDir, openclawtest.Notice{Status: "skipped", Reason: "restart-health-pending"})
	_, failed := NoticeFailure(readState(t, in).Notice)
	equal(t, "pending", failed, false)
	_, failed = NoticeFailure(&statedb.Notice{Payload: []byte("{")})
	equal(t, "malformed", failed, false)
	f, _ := NoticeFailure(&statedb.Notice{Payload: []byte(`{"status":"error","stats":{"steps":[{"name":"a","advisory":true,"log":{"exitCode":1}},
		{"name":"b","log":{"exitCode":0}},{"name":"c","log":{"exitCode":2}}]}}`)})
	equal(t, "advisory", summary(f), "||unknown|c: exit 2")
}

func TestReadStateChangesNothing(t *testing.T) {
	const row = `INSERT INTO gateway_boot_lifecycle (boot_id, pid, started_at_ms) VALUES ('b', 1, 1)`
	grow := func(t *testing.T, in *Installation) { must(t, os.Truncate(in.StatePath(), 512<<20)) }
	closed := func(t *testing.T, in *Installation) { openclawtest.WriteState(t, in.StateDir, row) }
	open := func(t *testing.T, in *Installation) { openclawtest.OpenState(t, in.StateDir, row) }
	restored := func(t *testing.T, in *Installation) {
		other := files{}.install(t, Selector{})
		open(t, other)
		for _, side := range []string{"", "-wal"} {
			data, err := os.ReadFile(other.StatePath() + side)
			must(t, err)
			must(t, os.WriteFile(in.StatePath()+side, data, 0o600))
		}
	}
	exec := func(statements ...string) func(*testing.T, *Installation) {
		return func(t *testing.T, in *Installation) { openclawtest.OpenState(t, in.StateDir, statements...) }
	}
	garble := func(t *testing.T, in *Installation) {
		must(t, os.WriteFile(in.StatePath(), []byte(strings.Repeat("junk", 2000)), 0o600))
	}
	cut := func(t *testing.T, in *Installation) { must(t, os.Truncate(in.StatePath(), 5000)) }
	type steps []func(*testing.T, *Installation)
	for name, tt := range map[string]struct {
		steps          steps
		copies, locked bool
		err            string
	}{
		"closed":          {steps: steps{closed}},
		"closed, large":   {steps: steps{closed, grow}},
		"open":            {steps: steps{open}},
		"open, large":     {steps: steps{closed, grow, exec("PRAGMA user_version = 19")}},
		"being written":   {steps: steps{exec(row, "BEGIN IMMEDIATE", "DELETE FROM gateway_boot_lifecycle")}},
		"restored":        {steps: steps{restored}, copies: true},
		"restored, large": {steps: steps{restored, grow}, err: "too large", locked: true},
		"locked":          {steps: steps{exec(row, "PRAGMA locking_mode = EXCLUSIVE", "BEGIN EXCLUSIVE")}, err: "locked", locked: true},
		"no ledger yet":   {steps: steps{exec(row, "DROP TABLE update_runs")}},
		"unknown schema":  {steps: steps{exec("ALTER TABLE update_runs RENAME phase TO stage")}, err: "schema is unknown"},
		"not a database":  {steps: steps{garble}, err: "not a database"},
		"cut short":       {steps: steps{closed, cut}, err: "malformed"},
	} {
		t.Run(name, func(t *testing.T) {
			in := files{".openclaw/state/other": ""}.install(t, Selector{})
			for _, step := range tt.steps {
				step(t, in)
			}
			if !tt.copies {
				t.Setenv("TMPDIR", filepath.Join(in.Home, "missing")) // a copy would fail
			}
			snapshot := func() string {
				paths, err := filepath.Glob(filepath.Join(in.StateDir, "state", "*"))
				must(t, err)
				return fmt.Sprint(paths, osutil.Stamp(paths...))
			}
			before := snapshot()
			state, err := in.ReadState(t.Context())
			fault(t, "ReadState", err, tt.err)
			equal(t, "locked", statedb.Locked(err), tt.locked)
			equal(t, "files", snapshot(), before)
			if err == nil {
				equal(t, "boots", len(state.Boots), 1)
			}
		})
	}
}

func TestStateStamp(t *testing.T) {
	in, target := files{".openclaw/state/other": ""}.install(t, Selector{}), files{}.install(t, Selector{})
	_, err := in.ReadState(t.Context())
	equal(t, "missing", errors.Is(err, fs.ErrNotExist), true)

	openclawtest.OpenState(t, target.StateDir)
	must(t, os.Symlink(target.StatePath(), in.StatePath()))
	before := in.StateStamp()
	openclawtest.WriteState(t, target.StateDir, "PRAGMA user_version = 19") // only the WAL changes
	equal(t, "changed", in.StateStamp() != before, true)
	equal(t, "newer schema", readState(t, in).Schema, 19)
}

func TestBusy(t *testing.T) {
	live, dead := processes(t)
	p := Program{Root: filepath.Join(t.TempDir(), "openclaw")}
	for name, tt := range map[string]struct {
		lease openclawtest.Lease
		runs  []statedb.Run
		want  string
	}{
		"update":          {lease: openclawtest.Lease{Holder: live}, want: "true OpenClaw's own update is running"},
		"triage":          {lease: openclawtest.Lease{Holder: live, Kind: "triage"}, want: "true OpenClaw's own triage is running"},
		"first format":    {lease: openclawtest.Lease{Holder: live, Version: 1}, want: "true "},
		"child":           {lease: openclawtest.Lease{Holder: live, Root: "/.openclaw-update-child-1"}, want: "true "},
		"another package": {lease: openclawtest.Lease{Holder: live, Root: "-other"}, want: "free"},
		"killed":          {lease: openclawtest.Lease{Holder: dead}, want: "free"},
		"newer format":    {lease: openclawtest.Lease{Holder: dead, Version: 3}, want: "false cannot verify"},
		"ledger":          {lease: openclawtest.Lease{Holder: dead}, runs: []statedb.Run{{Status: "running", Driver: statedb.Process(live)}}, want: "true "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TMPDIR", t.TempDir())
			tt.lease.Root = p.Root + tt.lease.Root
			openclawtest.WriteLease(t, os.TempDir(), tt.lease)
			got := "free"
			if busy := p.Busy(t.Context(), tt.runs, time.Now()); busy != nil {
				got = fmt.Sprint(busy.Live, " ", busy.Reason)
			}
			if !strings.HasPrefix(got, tt.want) {
				t.Errorf("got %q, want %q", got, tt.want)
			}
			must(t, os.Chmod(tempDirs()[len(tempDirs())-1], 0o777))
			equal(t, "a folder that others can write", p.Busy(t.Context(), nil, time.Now()), nil)
		})
	}
}
