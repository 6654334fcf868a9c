//go:build unix

package e2etest

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

const (
	Patience = time.Minute // for an event that is due; only a failing test waits this long
	Poll     = 20 * time.Millisecond
)

// A World is a scratch home with a healthy OpenClaw that has no Gateway, and a
// PATH that holds only clawtriage and the fakes.
type World struct {
	fake.Stage
	T   testing.TB
	Env osutil.Env
}

// New returns a healthy world, which ends with the test.
func New(t testing.TB) *World {
	t.Helper()
	built, err := buildOnce()
	if err != nil {
		t.Fatal(err)
	}
	w := &World{T: t, Stage: fake.Stage{Dir: Must(filepath.EvalSymlinks(t.TempDir())), Captures: built.captures}}
	w.Install(fake.Installed)
	Write(w.Config(), fake.GoodConfig)
	w.Configure(nil)
	for _, dir := range []string{w.Bin(""), w.Fake(""), w.Temp()} {
		Must(0, os.MkdirAll(dir, 0o700))
	}
	Must(0, os.Symlink(w.Pkg("openclaw.mjs"), w.Bin("openclaw")))
	Must(0, os.Symlink(built.product, w.Bin("clawtriage")))
	for name := range fake.Programs {
		Must(0, os.Symlink(built.fakes, w.Bin(name)))
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/", w.serveGateway)
	routes.HandleFunc(fake.StatePath, w.changeState)
	gateway := httptest.NewServer(routes)
	t.Cleanup(gateway.Close)
	w.Env = osutil.Env{
		"HOME=" + w.Home(), "PATH=" + w.Bin(""), "TMPDIR=" + w.Temp(), "XDG_RUNTIME_DIR=" + w.Temp(),
		"OPENCLAW_GATEWAY_PORT=" + gateway.Listener.Addr().String(),
		"FAKE_ADDRESS=" + gateway.Listener.Addr().String(),
		"FAKE_STAGE=" + w.Dir, "FAKE_CAPTURES=" + w.Captures, "GORACE=atexit_sleep_ms=0",
	}.With("GOCOVERDIR", os.Getenv("GOCOVERDIR"))
	if testing.Short() {
		w.Env = w.Env.With("GOMAXPROCS", "1") // each process starts sooner
	}
	return w
}

func (w *World) serveGateway(answer http.ResponseWriter, r *http.Request) {
	status, body := w.Probe(r.URL.Path)
	if status == 0 {
		panic(http.ErrAbortHandler)
	}
	answer.WriteHeader(status)
	fmt.Fprint(answer, body)
}

// NewBroken returns a world with a failed update, and a config that only an agent can mend.
func NewBroken(t *testing.T, turns ...fake.Turn) *World {
	w := New(t)
	w.AddToConfig(fake.BadKey)
	w.Fail(w.Captured("invalid-config"))
	w.Script(turns...)
	return w
}

// Bin names a program on PATH.
func (w *World) Bin(name string) string { return w.Home(".npm-global/bin", name) }

// Temp is the world's TMPDIR.
func (w *World) Temp() string { return filepath.Join(w.Dir, "tmp") }

// Uninstall takes programs off PATH.
func (w *World) Uninstall(names ...string) {
	for _, name := range names {
		Must(0, os.Remove(w.Bin(name)))
	}
}

// Configure replaces clawtriage's config. Keys are "name" or "section.name". A stopped tree gets little grace.
func (w *World) Configure(settings map[string]any) {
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
	fake.WriteJSON(w.Home(".clawtriage/config.json5"), sections)
}

// AddToConfig adds a line to OpenClaw's config.
func (w *World) AddToConfig(line string) {
	Write(w.Config(), strings.Replace(Read(w.Config()), "{\n", "{\n"+line, 1))
}

// Await waits until an event has happened, for at most Patience.
func (w *World) Await(event string, happened func() bool) {
	w.T.Helper()
	for deadline := time.Now().Add(Patience); !happened(); time.Sleep(Poll) {
		if time.Now().After(deadline) {
			w.T.Fatalf("still waiting for %s\n%s", event, w.Run("status"))
		}
	}
}

// WantText requires each phrase in text.
func WantText(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// Route makes model the installation's default.
func (w *World) Route(model *modeltest.Server) {
	w.AddToConfig(fmt.Sprintf("  agents: {defaults: {model: 'p/m'}}, models: {providers: {p: {api: 'anthropic-messages', baseUrl: %q, apiKey: %q}}},\n",
		model.URL, rand.Text()))
}

// Own names a file in clawtriage's own folder.
func (w *World) Own(elem ...string) string { return w.Home(".clawtriage", filepath.Join(elem...)) }

// ByLedger records self as a live updater in OpenClaw's ledger. The function it returns ends that.
func ByLedger(w *World, self openclawtest.Process) func() {
	openclawtest.WriteRun(w.T, w.State(), openclawtest.Run{ID: "live", Status: "running", Driver: self})
	return func() {
		openclawtest.WriteRun(w.T, w.State(), openclawtest.Run{ID: "live", Status: "skipped", Reason: "dry-run"})
	}
}

// UnitFile is the Gateway's systemd unit, within the home.
const UnitFile = fake.UnitFile

// Service gives the Gateway a systemd unit in a state, and has it serve a version; "" is down.
func (w *World) Service(state, serving string) {
	Write(w.Home(UnitFile), "[Service]\nExecStart="+w.Bin("node")+" "+w.Pkg("openclaw.mjs")+" gateway\n")
	Write(w.Fake("service"), state)
	Write(w.Fake("gateway"), serving)
}

// StandIn puts a shell script on PATH, in which $F is the fakes' folder.
func (w *World) StandIn(name, script string) {
	Write(w.Bin(name), "#!/bin/sh\nPATH=/usr/bin:/bin F="+shell.Join(w.Fake(""))+"\n"+script+"\n")
}
