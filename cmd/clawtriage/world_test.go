//go:build unix

package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	patience = time.Minute // for an event that is due; only a failing test waits this long
	poll     = 20 * time.Millisecond
)

// A world is a scratch home with a healthy OpenClaw that has no Gateway, and a
// PATH that holds only clawtriage and the fakes.
type world struct {
	stage
	t   testing.TB
	env osutil.Env
}

func newWorld(t testing.TB) *world {
	w := &world{t: t, stage: stage{dir: must(filepath.EvalSymlinks(t.TempDir())), captures: must(filepath.Abs("testdata"))}}
	w.install(installed)
	write(w.config(), goodConfig)
	w.configure(nil)
	for _, dir := range []string{w.bin(""), w.fake(""), w.temp()} {
		must(0, os.MkdirAll(dir, 0o700))
	}
	must(0, os.Symlink(w.pkg("openclaw.mjs"), w.bin("openclaw")))
	for _, name := range []string{"clawtriage", "node", "npm", "systemctl", "claude", "codex", "linger"} {
		must(0, os.Symlink(must(exec.LookPath(name)), w.bin(name)))
	}
	gateway := httptest.NewServer(http.HandlerFunc(w.serveGateway))
	t.Cleanup(gateway.Close)
	w.env = osutil.Env{
		"HOME=" + w.home(), "PATH=" + w.bin(""), "TMPDIR=" + w.temp(), "XDG_RUNTIME_DIR=" + w.temp(),
		"OPENCLAW_GATEWAY_PORT=" + gateway.Listener.Addr().String(),
		"FAKE_STAGE=" + w.dir, "FAKE_CAPTURES=" + w.captures, "GORACE=atexit_sleep_ms=0",
	}.With("GOCOVERDIR", os.Getenv("GOCOVERDIR"))
	return w
}

// brokenWorld has a failed update, and a config that only an agent can mend.
func brokenWorld(t *testing.T, turns ...turn) *world {
	w := newWorld(t)
	w.addToConfig(badKey)
	w.fail(w.captured("invalid-config"))
	w.script(turns...)
	return w
}

func (w *world) bin(name string) string { return w.home(".npm-global/bin", name) }
func (w *world) temp() string           { return filepath.Join(w.dir, "tmp") }

// uninstall takes programs off PATH.
func (w *world) uninstall(names ...string) {
	for _, name := range names {
		must(0, os.Remove(w.bin(name)))
	}
}

// configure replaces clawtriage's config. Keys are "name" or "section.name". A stopped tree gets little grace.
func (w *world) configure(settings map[string]any) {
	all, sections := map[string]any{"repair.graceSec": 0.2}, map[string]any{}
	maps.Copy(all, settings)
	for key, value := range all {
		section, name, nested := strings.Cut(key, ".")
		if !nested {
			sections[key] = value
			continue
		}
		if sections[section] == nil {
			sections[section] = map[string]any{}
		}
		sections[section].(map[string]any)[name] = value
	}
	write(w.home(".clawtriage/config.json5"), string(must(json.Marshal(sections))))
}

// addToConfig adds a line to OpenClaw's config.
func (w *world) addToConfig(line string) {
	write(w.config(), strings.Replace(read(w.config()), "{\n", "{\n"+line, 1))
}

// captured returns a real failure from testdata, as a run of its own.
func (w *world) captured(name string) openclaw.Failure {
	f := must(openclaw.ParseFailure(must(os.ReadFile(filepath.Join(w.captures, "failures", name+".json")))))
	f.Result.RunID = fmt.Sprint("run-", time.Now().UnixNano())
	return f
}

// fail writes a failure artifact, as the updater would now.
func (w *world) fail(f openclaw.Failure) { w.failAt(f, time.Now()) }

func (w *world) failAt(f openclaw.Failure, when time.Time) {
	draft := w.fake("artifact")
	write(draft, string(must(json.Marshal(f))))
	must(0, os.Chtimes(draft, when, when))
	must(0, os.MkdirAll(w.state("logs/support"), 0o700))
	must(0, os.Rename(draft, w.state("logs/support", "openclaw-update-failure-"+rand.Text()+".json")))
}

// script says what the agents' runs do, from the first. A run with no script only replies.
func (w *world) script(turns ...turn) {
	for i, script := range turns {
		write(w.turnFile(i+1, "script"), string(must(json.Marshal(script))))
	}
}

// launch waits until the nth run of an agent has its children, and describes it.
func (w *world) launch(n int) (l launch) {
	w.t.Helper()
	w.await(fmt.Sprint("agent run ", n), func() bool { return exists(w.turnFile(n, "launch")) })
	must(0, json.Unmarshal([]byte(read(w.turnFile(n, "launch"))), &l))
	return l
}

// release lets the nth run go on from Block.
func (w *world) release(n int) { write(w.turnFile(n, "release"), "") }

func (w *world) wantLaunches(want int) {
	w.t.Helper()
	got := 0
	for exists(w.turnFile(got+1, "taken")) {
		got++
	}
	if got != want {
		w.t.Fatalf("agents were launched %d times, want %d\n%s", got, want, w.run("status"))
	}
}

// changes lists the commands that altered the installation.
func (w *world) changes() (all []change) {
	for line := range strings.Lines(read(w.fake("changes"))) {
		var c change
		must(0, json.Unmarshal([]byte(line), &c))
		all = append(all, c)
	}
	return all
}

// wantChanges takes the start of each such command.
func (w *world) wantChanges(want ...string) {
	w.t.Helper()
	var got []string
	for _, c := range w.changes() {
		got = append(got, c.Command)
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		w.t.Fatalf("ran %q, want %q\n%s", got, want, w.run("status"))
	}
}

// A process is a running clawtriage. It is killed if it outlasts the test.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr string // files, which a test may read at any time
}

func (w *world) start(args ...string) *process {
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	cmd := exec.CommandContext(ctx, w.bin("clawtriage"), args...)
	stdout, stderr := must(os.CreateTemp(w.fake(""), "stdout")), must(os.CreateTemp(w.fake(""), "stderr"))
	defer stdout.Close()
	defer stderr.Close()
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = w.env, w.home(), stdout, stderr
	must(0, cmd.Start())
	w.t.Cleanup(func() { cancel(); _ = cmd.Wait() })
	return &process{t: w.t, cmd: cmd, stdout: stdout.Name(), stderr: stderr.Name()}
}

func (p *process) signal(sig os.Signal) { must(0, p.cmd.Process.Signal(sig)) }

// output is stdout so far, then stderr.
func (p *process) output() string { return read(p.stdout) + read(p.stderr) }

// wait requires an exit code, which is -1 after a kill, and returns the output.
func (p *process) wait(want int) string {
	p.t.Helper()
	_ = p.cmd.Wait() // the exit code tells
	if got := p.cmd.ProcessState.ExitCode(); got != want {
		p.t.Fatalf("%q exited %d, want %d\n%s", p.cmd.Args[1:], got, want, p.output())
	}
	return p.output()
}

// run requires success, and returns the output.
func (w *world) run(args ...string) string {
	w.t.Helper()
	return w.start(args...).wait(0)
}

// quiet requires a run to have nothing to say.
func (w *world) quiet(args ...string) {
	w.t.Helper()
	if out := w.run(args...); out != "" {
		w.t.Fatalf("%q printed:\n%s", args, out)
	}
}

// decode runs a command with --json.
func (w *world) decode(into any, args ...string) {
	w.t.Helper()
	p := w.start(append(args, "--json")...)
	p.wait(0)
	must(0, json.Unmarshal([]byte(read(p.stdout)), into))
}

// incidents are newest first.
func (w *world) incidents() []display.Summary {
	w.t.Helper()
	var status incidentList
	w.decode(&status, "status")
	return status.Incidents
}

// newest returns the newest incident, or one with no state.
func (w *world) newest() display.Summary {
	w.t.Helper()
	return append(w.incidents(), display.Summary{})[0]
}

// want requires the newest incident's state, its attempts and phrases of its reason.
func (w *world) want(state incident.State, attempts int, reason ...string) display.Summary {
	w.t.Helper()
	got := w.newest()
	if got.State != state || got.Attempts != attempts {
		w.t.Fatalf("the incident is %s after %d attempts, want %s after %d\n%s",
			got.State, got.Attempts, state, attempts, w.run("show", string(got.ID)))
	}
	wantText(w.t, got.Reason, reason...)
	return got
}

// claims are newest first.
func (w *world) claims() []claims.Claim {
	w.t.Helper()
	var list claimList
	w.decode(&list, "debug", "claims")
	return list.Claims
}

// wantClaim requires the state of the newest claim, and sound stores.
func (w *world) wantClaim(state claims.State) claims.Claim {
	w.t.Helper()
	w.run("debug", "check")
	got := append(w.claims(), claims.Claim{})[0]
	if got.State != state {
		w.t.Fatalf("the claim is %s, want %s\n%s", cmp.Or(got.State, "missing"), state, w.run("debug", "claims"))
	}
	return got
}

func (w *world) await(event string, happened func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(poll) {
		if time.Now().After(deadline) {
			w.t.Fatalf("still waiting for %s\n%s", event, w.run("status"))
		}
	}
}

// awaitOutput waits until p has printed text.
func (w *world) awaitOutput(p *process, text string) {
	w.t.Helper()
	w.await(text, func() bool { return strings.Contains(p.output(), text) })
}

func gone(processes ...boot.Instance) bool {
	return !slices.ContainsFunc(processes, func(p boot.Instance) bool {
		liveness, _ := p.Liveness()
		return liveness != boot.Dead
	})
}

func wantText(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is missing from:\n%s", phrase, text)
		}
	}
}
