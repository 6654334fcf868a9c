//go:build unix

package openclaw

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// fake returns a CLI that replays stdout for the command that starts with args, and fails any other.
func fake(t *testing.T, args, stdout string) CLI {
	t.Helper()
	in := files{"out": stdout, "bin/openclaw": "#!/bin/sh\ncase \"$*\" in '" + args + "'*) cat \"$HOME/out\";; *) exit 9;; esac\n"}.install(t, Selector{})
	return CLI{In: in, Program: Program{CLI: in.Home + "/bin/openclaw"}}
}

func TestPluginFaults(t *testing.T) {
	const health, doctor = "health --json", "plugins doctor --json"
	for _, tt := range []struct{ args, stdout, want, err string }{
		{health, testdata(t, "health.json"), "bad: Error: boom at load", ""},
		{health, `{"ok":true,"plugins":{"unavailable":[{"id":"x","diagnostic":{"detail":"no entry"}}]}}`, "x: no entry", ""},
		{health, `{"ok":true}`, "", ""},
		{health, `{"ok":false,"error":{"message":"gateway closed"}}`, "", "gateway closed"},
		{doctor, "banner\n{\"log\":1}\n" + testdata(t, "plugins-doctor.json"), "bad: Error: boom at load", ""},
		{doctor, `{"pluginErrors":[],"diagnostics":[{"level":"warn"},{"level":"error","message":"no manifest"}]}`, "a plugin: no manifest", ""},
		{doctor, `{"ok":true,"pluginErrors":[]}`, "", ""},
		{doctor, "", "", "gave no report"},
	} {
		cli := fake(t, tt.args, tt.stdout)
		faults, err := cli.PluginFaults(t.Context(), time.Minute)
		if tt.args == health {
			faults, err = cli.AskHealth(t.Context(), time.Minute).PluginFaults()
		}
		fault(t, tt.stdout, err, tt.err)
		equal(t, tt.stdout, strings.Join(faults, "; "), tt.want)
	}
}

func TestGatewayStatus(t *testing.T) {
	for name, want := range map[string]string{"status-up.json": "{true  {2026.9.6}}", "status-down.json": "{false connect ECONNREFUSED 127.0.0.1:18789 {}}"} {
		answer := fake(t, "gateway status --json", testdata(t, name)).AskStatus(t.Context(), time.Minute)
		status, err := *answer.RPC(), answer.Err
		must(t, err)
		equal(t, name, fmt.Sprint(status), want)
	}
}

func TestOutput(t *testing.T) {
	broken := Output{Stdout: []byte(`{"ok":false,"error":{"type":"cli_error","message":"Cannot find package"}}`)}
	_, ran := broken.Findings()
	equal(t, "lint ran", ran, false)
	equal(t, "complaint", broken.Complaint(), "Cannot find package")
	trace := Output{Stderr: []byte("node:internal/x:241\n    throw new Error(\n\nError [ERR_X]: Cannot find module\n    at f\n")}
	equal(t, "trace", trace.Complaint(), "Error [ERR_X]: Cannot find module")
	findings, _ := Output{Stdout: []byte(`{"findings":[{"severity":"info","message":"i"},{"severity":"error","message":"e","path":"p"}]}`)}.Findings()
	equal(t, "findings", fmt.Sprint(findings), "[p: e i]")
	equal(t, "version", Output{Stdout: []byte("OpenClaw 2026.9.6-1 (eb377ac)\n")}.Version(), "2026.9.6-1")
}

func TestEnvPinsTheProgram(t *testing.T) {
	in := npmInstall(files{"nvm/openclaw": ""}).install(t, Selector{}, "PATH=.:@/bin", "OPENCLAW_UPDATE_RUN_ID=1")
	cli := CLI{In: in, Program: Program{CLI: in.Home + "/npm/bin/openclaw"}, Node: in.Home + "/nvm/node"}
	env := cli.Env()
	equal(t, "programs", short(in.Home, cli.LookPath("openclaw"), cli.LookPath("node")), "@/npm/bin/openclaw @/nvm/node")
	equal(t, "variables", short(in.Home, env.Get("OPENCLAW_STATE_DIR"), env.Get("OPENCLAW_UPDATE_RUN_ID"), env.Get("OPENCLAW_SHELL")), "@/.openclaw  exec")
}

func TestGatewayPort(t *testing.T) {
	const variable = "OPENCLAW_GATEWAY_PORT=[::1]:2"
	for name, tt := range map[string]struct {
		files files
		env   string
		want  int
	}{
		"default":  {want: 18789},
		"dev":      {env: "OPENCLAW_PROFILE=dev", want: 19001},
		"profile":  {env: "OPENCLAW_PROFILE=a", want: 20000 + 0xe40c292c%40000},
		"config":   {files: files{configFile: "{gateway: {bind: 7, port: 1}}"}, want: 1},
		"mistyped": {files: files{configFile: "{gateway: {port: 'eighty'}}"}, want: 18789},
		"variable": {files: files{configFile: "{gateway: {port: 1}}"}, env: variable, want: 2},
		"service":  {files: serviceFiles("", "gateway", "--port", "3"), want: 3},
		"lock":     {files: files{".openclaw/tmp/openclaw-0/gateway.state.lock": `{"port":4}`}, env: variable, want: 4},
	} {
		equal(t, name, tt.files.install(t, Selector{}, tt.env).Gateway().Port, tt.want)
	}
}

func TestGatewayReady(t *testing.T) {
	for body, want := range map[string]string{
		`{"ready":true,"failing":[]}`:           "",
		`{"ready":false,"failing":["channel"]}`: "not ready: channel",
		`{"ok":true}`:                           "not a Gateway",
		`<!doctype html>`:                       "not a Gateway",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(body)) }))
		g := Gateway{seen: &sightings{}, Host: "127.0.0.1", Port: server.Listener.Addr().(*net.TCPAddr).Port}
		fault(t, body, g.Ready(t.Context()), want)
		server.Close()
	}
}
