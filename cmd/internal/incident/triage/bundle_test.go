//go:build unix

package triage

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestMain(m *testing.M) {
	openclaw.SharedTemp = ""
	keeper.Main()
	os.Exit(m.Run())
}

// fakeCLI logs each call and prints the file named after its first argument.
// With a Gateway, lint ends only once status was asked, so they must overlap.
const fakeCLI = `echo "$1" >> "$HOME/calls"
case $1 in
--version) echo OpenClaw 2026.9.6; exit;;
doctor) [ -p "$HOME/asked" ] && cat "$HOME/asked";;
gateway) : > "$HOME/asked";;
esac
exec cat "$HOME/$1"
`

type world struct {
	*testing.T
	home string
	port int
}

func newWorld(t *testing.T, gatewayUp bool) world {
	t.Parallel()
	home := osutil.Resolve(t.TempDir())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !gatewayUp {
			panic(http.ErrAbortHandler)
		}
		serving, _ := os.ReadFile(filepath.Join(home, "serving")) // without it, the Gateway tells no version
		fmt.Fprintf(w, `{"ready":true,"version":%q}`, serving)
	}))
	t.Cleanup(server.Close)
	w := world{t, home, server.Listener.Addr().(*net.TCPAddr).Port}
	w.write("openclaw.js", fakeCLI)
	w.write("doctor", `{"findings":[{"checkId":"core/skills","severity":"warning","message":"a skill is unusable"}]}`)
	w.config("")
	if gatewayUp {
		w.must(syscall.Mkfifo(filepath.Join(w.home, "asked"), 0o600))
	}
	return w
}

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w world) write(name, text string) {
	w.must(os.MkdirAll(filepath.Dir(filepath.Join(w.home, name)), 0o700))
	w.must(os.WriteFile(filepath.Join(w.home, name), []byte(text), 0o600))
}

func (w world) config(members string) {
	w.write(".openclaw/openclaw.json", fmt.Sprintf("\uFEFF{gateway: {port: %d, bind: 'localhost'},\r\nlogging: {file: '~/log'}, %s}", w.port, members))
}

func (w world) request() bundleRequest {
	env := osutil.Env{"HOME=" + w.home, "PATH=/usr/bin:/bin", fmt.Sprint("OPENCLAW_GATEWAY_PORT=", w.port)}
	in, err := openclaw.Select(openclaw.Selector{}, env)
	w.must(err)
	program := openclaw.Program{CLI: filepath.Join(w.home, "openclaw.js"), Nodes: []string{"/bin/sh"}}
	return bundleRequest{
		View: &intake.View{In: in, Program: program}, Export: true, Version: "1.2.3",
		Check: check.Request{In: in, Program: program, Limit: time.Minute}, Progress: func(string) {},
	}
}

func (w world) collect(req bundleRequest) map[string]string {
	c := collectBundle(w.Context(), req)
	w.must(c.Err)
	archive, err := zip.NewReader(bytes.NewReader(c.Zip), int64(len(c.Zip)))
	w.must(err)
	files := map[string]string{}
	for _, f := range archive.File {
		text, err := fs.ReadFile(archive, f.Name)
		w.must(err)
		var compact bytes.Buffer
		w.must(json.Compact(&compact, text))
		files[f.Name] = compact.String()
	}
	return files
}

func (w world) want(files map[string]string, name string, texts ...string) {
	w.Helper()
	for _, text := range texts {
		if !strings.Contains(files[name], text) {
			w.Errorf("%s lacks %s:\n%s", name, text, files[name])
		}
	}
}

func (w world) wantCalls(want ...string) {
	w.Helper()
	text, err := os.ReadFile(filepath.Join(w.home, "calls"))
	w.must(err)
	if got := slices.Sorted(strings.FieldsSeq(string(text))); !slices.Equal(got, want) {
		w.Errorf("calls = %q, want %q", got, want)
	}
}

func logLine(level, message string) string {
	return fmt.Sprintf(`{"time":"2026-12-25T16:17:25.100+00:00","message":%q,"1":%[1]q,`+
		`"_meta":{"logLevelName":%q,"name":"{\"subsystem\":\"agent/embedded\"}"}}`+"\n", message, level)
}

func TestZipHoldsEveryPartAndNothingPrivate(t *testing.T) {
	w := newWorld(t, true)
	secret, unlabelled := "key"+rand.Text(), "odd"+rand.Text()
	plant := strings.NewReplacer("SECRET", secret, "ODD", unlabelled, "CHAT", "the marzipan is in the piano", "PERSON", "73519046").Replace
	w.config(plant(`// CHAT
		env: {MODE: "ODD", vars: {type: "ODD"}}, limit: Infinity,
		models: {providers: {p: {apiKey: "SECRET", baseUrl: "https://u:ODD@example.org/ODD?q=ODD", headers: {mode: "ODD"}}}},
		agents: {defaults: {model: {primary: "p/m"}}, entries: {$include: "a.json", main: {systemPrompt: "CHAT"}, work: {name: "marzipan"}}},
		plugins: {entries: {$include: "p.json", one: {config: {login: "ODD", type: "SECRET", token: "${TOKEN}", "CHAT": 1}},
			two: {config: {auth: "marzipan", port: PERSON}}}},
		mcp: {servers: {db: {url: "https://marzipan.example/mcp", otp: PERSON}}},
		channels: {$include: "c.json", defaults: {}, modelByChannel: {},
			telegram: {dmPolicy: "allowlist", allowFrom: [PERSON, "PERSON"], chatId: PERSON, groups: {"-PERSON": {}, marzipan: {}}}}`))
	w.write(".openclaw/c.json", `{slack: {}, discord: {}}`)
	w.write("log", plant(logLine("INFO", "CHAT")+logLine("ERROR", "ENOSPC: no space left on device, CHAT ODD SECRET")+"CHAT\n"))
	w.write(".openclaw/logs/gateway-restart.log", plant("EADDRINUSE ODD\n"))
	w.write(".openclaw/logs/stability/openclaw-stability-1.json", plant(`{"reason":"gateway.startup_failed",
		"error":{"code":"ERR_X","message":"ECONNRESET CHAT ODD","stack":"CHAT SECRET"},"snapshot":{"events":[{"text":"marzipan","reason":"CHAT"}]}}`))
	w.write("gateway", plant(`{"rpc":{"ok":true,"server":{"version":"2026.9.6"}},"lastError":"CHAT","service":{"command":{"programArguments":["--x","ODD"]}}}`))
	w.write("health", plant(`{"ok":true,"sessions":{"count":1,"recent":[{"key":"agent:main:PERSON"}]},"heartbeat":{"prompt":"CHAT"}}`))
	openclawtest.WriteRun(t, filepath.Join(w.home, ".openclaw"), openclawtest.Run{
		Reason: "refused " + secret, Target: "2026.9.7", Driver: openclawtest.Process{Host: "marzipan", PID: 1},
	})

	req := w.request()
	req.Failure, req.Diagnosis = &openclaw.Failure{Error: "it broke"}, &cause.Diagnosis{Cause: cause.PluginFailure}
	req.Check.Gateway.Running, req.Check.Cause = true, cause.PluginFailure
	files := w.collect(req)

	for name, text := range files {
		for _, private := range []string{secret, unlabelled, "marzipan", "73519046", w.home} {
			if strings.Contains(text, private) {
				t.Errorf("%s holds %q:\n%s", name, private, text)
			}
		}
	}
	wants := map[string][]string{
		"manifest.json":       {`"version":1`, `"clawtriageVersion":"1.2.3"`, `"missing":[]`},
		"failure.json":        {"it broke"},
		"diagnosis.json":      {string(cause.PluginFailure)},
		"doctor.json":         {"a skill is unusable", "the Gateway answers", "no plugin reports an error"},
		"host.json":           {`"disks"`},
		"ledger.json":         {"2026.9.7"},
		"config.json":         {`{"agents":2,"plugins":2,"channels":1}`, `"c.json"`, `"localhost"`, `"p/m"`, `"allowlist"`, `"https://example.org"`},
		"gateway-status.json": {`"rpc":{"ok":true,`},
		"gateway-health.json": {`"count":1`},
		"logs.json":           {`{"error":1,"info":1,"unknown":1}`, `"subsystem":"agent/embedded","signs":["ENOSPC","disk-full"]`, "EADDRINUSE"},
		"stability.json":      {"gateway.startup_failed", "ERR_X", "ECONNRESET"},
	}
	for name, texts := range wants {
		w.want(files, name, texts...)
	}
	if len(files) != len(wants) {
		t.Errorf("the zip holds %q", slices.Sorted(maps.Keys(files)))
	}
	w.wantCalls("--version", "doctor", "gateway", "health")
}

func TestStatusIsRunOnlyForAGatewayInDoubt(t *testing.T) {
	for name, tt := range map[string]struct {
		serving, health, status, rpc string
		calls                        []string
	}{
		"sound":       {"2026.9.6", `{"ok":true}`, `"readiness":{"ready":true`, "the Gateway answers", []string{"--version", "doctor", "health"}},
		"old version": {"2026.9.5", `{"ok":true}`, `"rpc"`, "does not answer RPC", []string{"--version", "doctor", "gateway", "health"}},
		"no health":   {"2026.9.6", `{"ok":false}`, `"rpc"`, "does not answer RPC", []string{"--version", "doctor", "gateway", "health"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, true)
			w.must(os.Remove(filepath.Join(w.home, "asked")))
			w.write("serving", tt.serving)
			w.write("health", tt.health)
			w.write("gateway", `{"rpc":{"ok":false}}`)
			req := w.request()
			req.Check.Gateway.Running = true
			files := w.collect(req)
			w.want(files, "gateway-status.json", tt.status)
			w.want(files, "doctor.json", tt.rpc)
			w.wantCalls(tt.calls...)
		})
	}
}

func TestFailedPartsStopNothing(t *testing.T) {
	w := newWorld(t, false)
	w.write("openclaw.js", `echo "$1" >> "$HOME/calls"; [ $1 = --version ] && exit
		echo "Error [ERR_MODULE_NOT_FOUND]: Cannot find module '/lib/node_modules/openclaw/dist/a.mjs'" >&2; exit 1`)
	w.write(".openclaw/openclaw.json", "{gateway: ")
	w.write(".openclaw/state/openclaw.sqlite", strings.Repeat("not a database ", 100))
	w.write(".openclaw/logs/stability/openclaw-stability-1.json", "half a rec")
	w.must(syscall.Mkfifo(filepath.Join(w.home, ".openclaw/logs/gateway-restart.log"), 0o600))
	req := w.request()
	req.View.In.Profile = "test-" + strings.ToLower(rand.Text()) // has no log in the shared folder

	files := w.collect(req)
	w.want(files, "manifest.json", `"config.json","why":"parse`, `"ledger.json","why":"cannot read`, `"gateway-health.json","why":"not asked: no answer`)
	w.want(files, "stability.json", "not valid JSON")
	w.want(files, "logs.json", "not a regular file")
	w.want(files, "diagnosis.json", string(cause.MissingModule))
	w.wantCalls("--version", "doctor")
}

func TestOnlyTheEndOfALogIsRead(t *testing.T) {
	w := newWorld(t, false)
	filler := logLine("INFO", "fine")
	w.write("log", logLine("FATAL", "EROFS")+strings.Repeat(filler, 2*maxLogBytes/len(filler))+strings.Repeat(logLine("WARN", "EPIPE"), maxProblems+1))
	files := w.collect(w.request())
	w.want(files, "logs.json", fmt.Sprintf(`"warn":%d`, maxProblems+1), fmt.Sprintf(`["EPIPE"],"count":%d`, maxProblems))
	if text := files["logs.json"]; strings.Contains(text, "fatal") || strings.Contains(text, "unknown") {
		t.Errorf("the start of the log, or half a line, was read: %s", text)
	}
}

func TestNoZipUnaskedOrInterrupted(t *testing.T) {
	w := newWorld(t, false)
	req := w.request()
	req.Export = false
	if c := collectBundle(t.Context(), req); c.Zip != nil || c.Err != nil || len(c.Findings) != 1 {
		t.Errorf("without export: %+v", c)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if c := collectBundle(ctx, w.request()); c.Zip != nil || c.Err == nil {
		t.Errorf("interrupted: %+v", c)
	}
}
