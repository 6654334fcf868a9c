//go:build unix

package postmortem

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// fakeCLI records a call's parameters and the queue as it then is, and answers
// with a receipt.
const fakeCLI = `#!/bin/sh
for params; do :; done
printf '%s\n' "$params" >>"$HOME/calls"
cat "$HOME"/.clawtriage/probes/open/* >"$HOME/queued"
id=${params#*'"idempotencyKey":"'}
echo '{"runId":"'"${id%%'"'*}"'","status":"ok","result":{"deliveryStatus":{"status":"sent"}}}'
`

// fakeCLIPath is written once, since a file written during another test's fork cannot be run.
var fakeCLIPath string

func TestMain(m *testing.M) {
	keeper.Main()
	dir, err := os.MkdirTemp("", "postmortem")
	if fakeCLIPath = filepath.Join(dir, "openclaw"); err == nil {
		err = os.WriteFile(fakeCLIPath, []byte(fakeCLI), 0o700)
	}
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	m.Run()
}

// The captured runs that most tests use.
const (
	silent  = "tool then empty"
	replied = "tool then empty, rescued by text-only pass"
)

// A world is an installation with one chat of its owner's, and a clock.
type world struct {
	*Prober
	t      *testing.T
	dir    string
	chat   openclawtest.Chat
	now    time.Time
	aborts []stalls.Abort
	down   atomic.Bool

	mu   sync.Mutex
	told []string
}

func newWorld(t *testing.T, settings string) *world {
	t.Parallel()
	w := &world{t: t, dir: t.TempDir(), chat: openclawtest.Chat{Key: "agent:main:main", SessionID: "s", Peer: "1004"}}
	gateway := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(rw, `{"ready": %v}`, !w.down.Load())
	}))
	t.Cleanup(gateway.Close)
	port := gateway.URL[strings.LastIndex(gateway.URL, ":")+1:]
	w.write(".openclaw/openclaw.json", `{gateway: {port: `+port+`}, commands: {ownerAllowFrom: ["*", "discord:7", "Telegram:1004", 1001]}}`)
	w.write(".clawtriage/config.json5", `{postmortem: {enabled: true, `+settings+`}}`)
	w.now = time.Now().Add(time.Second)

	env := osutil.Env{"HOME=" + w.dir, "PATH=/usr/bin:/bin"}
	h, err := home.Open(env)
	w.must(err)
	in, err := openclaw.Select(openclaw.Selector{CLI: fakeCLIPath}, env)
	w.must(err)
	w.Prober = &Prober{
		Home: h, In: in, Now: func() time.Time { return w.now }, Aborts: func() ([]stalls.Abort, error) { return w.aborts, nil },
		Tell: func(item event.Item) { w.mu.Lock(); defer w.mu.Unlock(); w.told = append(w.told, item.Text) },
	}
	w.saveChat()
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) write(name, text string) {
	path := filepath.Join(w.dir, name)
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(text), 0o600))
}

func (w *world) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(w.dir, name)) // a missing file is empty
	return string(data)
}

func (w *world) saveChat() { openclawtest.WriteChat(w.t, w.In.StateDir, w.chat) }

// turn records a captured run, a second from now, after any edits.
func (w *world) turn(name, runID string, edits ...func(*openclawtest.Turn)) {
	turn := openclawtest.CapturedTurn(w.t, name, runID)
	for _, edit := range edits {
		edit(&turn)
	}
	w.now = w.now.Add(time.Second)
	openclawtest.WriteTurn(w.t, w.In.StateDir, w.chat, turn, w.now)
}

// after lets time pass and makes one pass.
func (w *world) after(d time.Duration) {
	w.t.Helper()
	w.now = w.now.Add(d)
	w.must(w.Run(w.t.Context()))
}

type call struct {
	SessionKey, Message string
	RunID               string `json:"idempotencyKey"`
	Deliver             bool
}

func (w *world) calls() (all []call) {
	for line := range strings.Lines(w.read("calls")) {
		var c call
		w.must(json.Unmarshal([]byte(line), &c))
		all = append(all, c)
	}
	return all
}

// expect checks the number of calls so far and the probes' states, newest first.
func (w *world) expect(calls int, states ...State) {
	w.t.Helper()
	probes, err := Open(w.Home).All(w.In.StateDir)
	w.must(err)
	var got []State
	for _, p := range probes {
		got = append(got, p.State)
	}
	if len(w.calls()) != calls || fmt.Sprint(got) != fmt.Sprint(states) {
		w.t.Fatalf("%d calls and probes %+v, want %d and %v; told %q", len(w.calls()), probes, calls, states, w.told)
	}
}
