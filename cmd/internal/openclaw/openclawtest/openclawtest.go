// Package openclawtest writes OpenClaw's databases for tests.
package openclawtest

import (
	"cmp"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // the driver
)

// Columns are in OpenClaw's order, so that captured INSERT statements run as they are.
const stateSchema = `
	PRAGMA journal_mode = WAL;
	PRAGMA user_version = 18;
	CREATE TABLE update_runs (run_id PRIMARY KEY, created_at_ms, updated_at_ms, "trigger", phase, status, reason,
		origin_json, target_json, before_json, after_json, steps_json, verification_json, repair_json,
		confirmed_at_ms, finished_at_ms, downtime_ms);
	CREATE TABLE gateway_boot_lifecycle (boot_id PRIMARY KEY, pid, started_at_ms, completed_at_ms, outcome, startup_reason, reason);
	CREATE TABLE gateway_restart_sentinel (sentinel_key PRIMARY KEY, version, kind, status, ts, session_key, thread_id,
		delivery_channel, delivery_to, delivery_account_id, message, continuation_json, doctor_hint, stats_json,
		payload_json, updated_at_ms)`

const leaseSchema = `CREATE TABLE managed_update_handoffs (install_root PRIMARY KEY, owner, payload_json, updated_at)`

// WriteState executes statements in the state database, which it creates if
// absent. It closes the database again, as a stopped OpenClaw leaves it.
func WriteState(t testing.TB, stateDir string, statements ...string) {
	t.Helper()
	_ = OpenState(t, stateDir, statements...).Close()
}

// OpenState is WriteState, but holds the database open on one connection until
// the test ends, as a running Gateway does.
func OpenState(t testing.TB, stateDir string, statements ...string) *sql.DB {
	t.Helper()
	return open(t, filepath.Join(stateDir, "state", "openclaw.sqlite"), stateSchema, statements)
}

func open(t testing.TB, path, schema string, statements []string) *sql.DB {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(path); err != nil {
		statements = append([]string{schema}, statements...)
	}
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_pragma=busy_timeout(10000)&_pragma=synchronous(off)"}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxOpenConns(1)
	for _, statement := range statements {
		if _, err := db.ExecContext(t.Context(), statement); err != nil {
			t.Fatalf("%.200s: %v", statement, err)
		}
	}
	return db
}

// A Process is a process as OpenClaw records it. For a live one, copy PID and Start from boot.Self.
type Process struct {
	Host  string `json:"host,omitempty"`
	PID   int    `json:"pid"`
	Start string `json:"startIdentity,omitempty"`
}

// A Step is a failed step of a run or a notice.
type Step struct {
	Name, Stderr string
}

// A Run is a row of the update ledger.
type Run struct {
	ID                    string    // default: random
	Status                string    // default: failed
	Phase                 string    // default: validating while running, else finished
	Time                  time.Time // default: now
	Reason                string
	Before, After, Target string // versions
	Driver                Process
	Steps                 []Step
}

// WriteRun inserts a ledger row, or replaces the one with its id.
func WriteRun(t testing.TB, stateDir string, r Run) {
	t.Helper()
	phase, finished := "finished", any(millis(r.Time))
	if r.Status == "running" {
		phase, finished = "validating", nil
	}
	steps := []object{}
	for _, s := range r.Steps {
		steps = append(steps, object{"step": s.Name, "status": "failed", "exitCode": 1, "detail": s.Stderr})
	}
	WriteState(t, stateDir, insert("update_runs", cmp.Or(r.ID, rand.Text()), millis(r.Time), millis(r.Time), "cli",
		cmp.Or(r.Phase, phase), cmp.Or(r.Status, "failed"), r.Reason, object{"driver": r.Driver},
		object{"kind": "package", "version": r.Target, "installationMethod": "npm-global"},
		object{"version": r.Before}, object{"version": r.After}, steps, "{}", "[]", nil, finished, nil))
}

// A Boot is one start of the Gateway.
type Boot struct {
	ID      string    // default: random
	Time    time.Time // default: now
	PID     int
	Outcome string // such as clean_stop or startup_failed; "" is running or crashed
	Reason  string
	Tripped bool // the crash-loop breaker was on
}

// WriteBoot inserts a boot, or replaces the one with its id.
func WriteBoot(t testing.TB, stateDir string, b Boot) {
	t.Helper()
	var ended, breaker any
	if b.Outcome != "" {
		ended = millis(b.Time)
	}
	if b.Tripped {
		breaker = "gateway.crash_loop_breaker"
	}
	WriteState(t, stateDir, insert("gateway_boot_lifecycle",
		cmp.Or(b.ID, rand.Text()), b.PID, millis(b.Time), ended, b.Outcome, breaker, b.Reason))
}

// A Notice is the pending notification of an update.
type Notice struct {
	Status        string    // default: error
	Time          time.Time // default: now
	RunID, Reason string
	Steps         []Step
	Route         string // stored as its recipient and its continuation
}

// WriteNotice replaces the pending notification.
func WriteNotice(t testing.TB, stateDir string, n Notice) {
	t.Helper()
	steps := []object{}
	for _, s := range n.Steps {
		steps = append(steps, object{"name": s.Name, "log": object{"exitCode": 1, "stderrTail": s.Stderr}})
	}
	status, continuation := cmp.Or(n.Status, "error"), object{"kind": "agentTurn", "message": n.Route}
	stats := object{"runId": n.RunID, "mode": "npm", "reason": n.Reason, "steps": steps}
	payload := object{
		"kind": "update", "status": status, "stats": stats,
		"deliveryContext": object{"to": n.Route}, "continuation": continuation,
	}
	WriteState(t, stateDir, insert("gateway_restart_sentinel", "current", 1, "update", status, millis(n.Time),
		nil, nil, nil, n.Route, nil, nil, continuation, nil, stats, payload, millis(n.Time)))
}

// A Lease is OpenClaw's own hold on a package.
type Lease struct {
	Root    string // the package root, symlinks resolved
	Version int    // of the payload; default: 2
	Kind    string // default: update
	Holder  Process
}

// WriteLease inserts a lease where a process whose system temp folder is tempDir looks for it.
func WriteLease(t testing.TB, tempDir string, l Lease) {
	t.Helper()
	dir := "openclaw"
	if uid := os.Getuid(); uid >= 0 {
		dir = fmt.Sprintf("openclaw-%d", uid)
	}
	action := object{"kind": cmp.Or(l.Kind, "update")}
	payload := object{"version": cmp.Or(l.Version, 2), "helper": l.Holder, "executor": l.Holder, "action": action}
	if l.Version == 1 {
		payload = object{"version": 1, "pid": l.Holder.PID, "startIdentity": l.Holder.Start}
	}
	row := insert("managed_update_handoffs", l.Root, rand.Text(), payload, time.Now().UnixMilli())
	_ = open(t, filepath.Join(tempDir, dir, "managed-update-handoffs.sqlite"), leaseSchema, []string{row}).Close()
}

type object map[string]any

func millis(t time.Time) int64 { return cmp.Or(t, time.Now()).UnixMilli() }

// insert builds a statement in which "" is NULL and objects are JSON text.
func insert(table string, values ...any) string {
	literals := make([]string, len(values))
	for i, value := range values {
		text, isText := value.(string)
		if !isText {
			data, _ := json.Marshal(value) // only plain values are passed
			text = string(data)
		}
		switch value.(type) {
		case nil, int, int64:
			literals[i] = text
		default:
			literals[i] = "nullif('" + strings.ReplaceAll(text, "'", "''") + "', '')"
		}
	}
	return "INSERT OR REPLACE INTO " + table + " VALUES (" + strings.Join(literals, ", ") + ")"
}
