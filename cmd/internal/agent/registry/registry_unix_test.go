//go:build unix

package registry_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestMain(m *testing.M) {
	keeper.Main()
	m.Run()
}

const theirs = `{
	plugins: {entries: {acpx: {config: {agents: {Theirs: {command: "other --flag 'a b'", args: ["c d"]}, gone: {command: "gone"}}}}}},
	agents: {defaults: {model: "local/m"}},
	models: {providers: {local: {baseUrl: "http://127.0.0.1:1/v1", models: [{id: "m", cost: {input: 1, output: 2}}]}}},
}`

// open makes a home with stand-ins that note their arguments. The one for pi always fails.
func open(t *testing.T, config string) (r *registry.Registry, calls func() string, err error) {
	t.Helper()
	dir := t.TempDir()
	script := "#!/bin/sh\necho \"$1\" >> " + dir + "/calls\necho --safe-mode\n"
	for name, text := range map[string]string{
		".clawtriage/config.json5": config, ".openclaw/openclaw.json": theirs, "calls": "",
		"bin/claude": script, "bin/codex": script, "bin/other": script, "bin/pi": script + "exit 1\n",
	} {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o700) != nil {
			t.Fatal("cannot write", path)
		}
	}
	env := osutil.Env{"HOME=" + dir, "PATH=" + dir + "/bin"}
	in, err := openclaw.Select(openclaw.Selector{}, env)
	if err != nil {
		t.Fatal(err)
	}
	h, err := home.Open(env)
	if err == nil {
		err = h.ConfigFault
	}
	if err != nil {
		return nil, nil, err
	}
	return registry.New(h.Config.Settings, in), func() string {
		data, _ := os.ReadFile(dir + "/calls")
		return string(data)
	}, nil
}

func mustOpen(t *testing.T, config string) (*registry.Registry, func() string) {
	t.Helper()
	r, calls, err := open(t, config)
	if err != nil {
		t.Fatal(err)
	}
	return r, calls
}

func TestChain(t *testing.T) {
	for _, c := range []struct {
		config   string
		budgeted bool
		want     string
	}{
		{"{}", false, "[pi claude codex theirs]"},
		{"{maxFallbacks: 9}", false, "[pi claude codex theirs embedded]"},
		{"{}", true, "[pi claude embedded]"},
		{"{prices: {codex: {input: 1, output: 2}}}", true, "[pi claude codex embedded]"},
		{"{fallbackAgents: []}", false, "[pi claude]"},
		{"{fallbackAgents: [' OpenCode', 'pi']}", false, "[pi claude opencode]"},
		{"{maxFallbacks: 0}", false, "[pi]"},
	} {
		r, calls := mustOpen(t, c.config)
		if got := fmt.Sprint(r.Chain(agent.Pi, agent.Claude, c.budgeted)); got != c.want || calls() != "" {
			t.Errorf("%s: got %s after the calls %q, want %s", c.config, got, calls(), c.want)
		}
	}
}

func TestCheckAndRetries(t *testing.T) {
	r, _ := mustOpen(t, "{retryOnErrors: {timeout: false}}")
	if r.Check("opencode", registry.ACP) != nil || r.Check("theirs", "") != nil || r.Check("theirs", registry.Native) == nil || r.Check("claude", registry.ACP) == nil || r.Check("nobody", "") == nil {
		t.Error("a name or a backend was misjudged")
	}
	if !r.Retries(agent.ClassNetwork) || r.Retries(agent.ClassTimeout) || r.Retries(agent.ClassAuth) || r.Retries(agent.ClassOther) {
		t.Error("a class was misjudged")
	}
	if r, _ = mustOpen(t, "{fallbackAgents: ['codx']}"); r.Check("claude", "") == nil {
		t.Error("a misspelt fallback was accepted")
	}
	for _, config := range []string{"{maxFallbacks: -1}", "{retryOnErrors: {auth: true}}", "{acpAgents: {a: {}}}", "{acpAgents: {'../a': {command: 'a'}}}", "{prices: {codex: {input: 1}}}"} {
		if _, _, err := open(t, config); err == nil {
			t.Errorf("%s was accepted", config)
		}
	}
}

func TestReady(t *testing.T) {
	r, calls := mustOpen(t, "{healthProbe: true}")
	for range 2 {
		if _, _, err := r.Ready(t.Context(), agent.Claude, registry.Place{Backend: registry.ACP}); err != nil {
			t.Fatal(err)
		}
	}
	if calls() != "--help\n--version\n--version\n" {
		t.Errorf("calls = %q", calls())
	}
	for name, want := range map[agent.Name]agent.Class{
		"pi": agent.ClassUnhealthy, "theirs": agent.ClassUnhealthy, "opencode": agent.ClassNotFound, "gone": agent.ClassNotFound, "embedded": "",
	} {
		if _, class, err := r.Ready(t.Context(), name, registry.Place{Sessions: t.TempDir()}); class != want || (err == nil) != (want == "") {
			t.Errorf("%s: %q, %v", name, class, err)
		}
	}
	if argv, err := r.Command("theirs", registry.ACP); err != nil || !slices.Equal(argv, []string{"other", "--flag", "a b", "c d"}) {
		t.Errorf("command = %q, %v", argv, err)
	}
	var usable []string
	for _, e := range r.Doctor(t.Context()) {
		if e.Problem == "" {
			usable = append(usable, fmt.Sprint(e.Name, "=", e.CostKnown))
		}
	}
	if got := strings.Join(usable, " "); got != "claude=true codex=false embedded=true" {
		t.Errorf("usable: %s", got)
	}
}
