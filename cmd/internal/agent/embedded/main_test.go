package embedded

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestMain(m *testing.M) {
	keeper.Main()
	Main()
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func put(path, content string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(content), 0o700))
}

func get(path string) string {
	data, _ := os.ReadFile(path) // a missing file reads as empty
	return string(data)
}

func wantText(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

func install(t *testing.T, config string, env ...string) *openclaw.Installation {
	home := osutil.Resolve(t.TempDir())
	put(filepath.Join(home, ".openclaw", "openclaw.json"), config)
	return must(openclaw.Select(openclaw.Selector{}, append(osutil.Env{
		"HOME=" + home, "PATH=" + filepath.Join(home, "bin") + ":/usr/bin:/bin", "GORACE=atexit_sleep_ms=0",
	}, env...).With("GOCOVERDIR", os.Getenv("GOCOVERDIR"))))
}

// A bench is an installation whose models are scripted servers.
type bench struct {
	t       *testing.T
	in      *openclaw.Installation
	key     string
	options Options
	events  []agent.Event
}

type served struct {
	api    api
	server *modeltest.Server
}

func newBench(t *testing.T, routes ...served) *bench {
	b := &bench{t: t, key: strings.ToLower(rand.Text())}
	var providers, names string
	for i, r := range routes {
		providers += fmt.Sprintf(`p%d: {api: %q, baseUrl: "%s/v1", apiKey: "${MY_VALUE}", models: [{id: "m", cost: {input: 2, output: 10}}]},`, i, r.api, r.server.URL)
		names += fmt.Sprintf(`"p%d/m",`, i)
	}
	b.in = install(t, fmt.Sprintf(`{agents: {defaults: {model: {primary: "p0/m", fallbacks: [%s]}}}, models: {providers: {%s}}}`, names, providers),
		"MY_VALUE="+b.key, "ANTHROPIC_API_KEY=not-this-one", "ANTHROPIC_AUTH_TOKEN=not-this-one", "OPENAI_API_KEY=not-this-one",
		"ANTHROPIC_CUSTOM_HEADERS=X-Extra: not-this-one")
	b.options = ForRepair(b.in, openclaw.Program{}, filepath.Join(b.in.Home, "conversations"))
	return b
}

func (b *bench) state(name string) string { return filepath.Join(b.in.StateDir, name) }

func (b *bench) run(ctx context.Context, prompt, resume string) agent.Result {
	return must(agent.Run(ctx, nil, agent.Turn{
		Agent: must(Prepare(b.in, b.options)), Prompt: prompt, Resume: resume, Dir: b.in.StateDir, Env: b.in.Env,
		Guard:   &guard.Policy{Dir: b.in.StateDir, Scope: b.options.Roots, AllowedTools: []string{"*"}, KeepServices: b.options.KeepServices},
		Timeout: time.Minute, OnEvent: func(e agent.Event) { b.events = append(b.events, e) },
	}))
}

func (b *bench) want(outcome agent.Outcome) agent.Result {
	b.t.Helper()
	r := b.run(b.t.Context(), "mend it", "")
	if r.Outcome != outcome {
		b.t.Fatalf("got %+v, want %s", r, outcome)
	}
	return r
}

func use(tool toolName, args map[string]any) modeltest.Step {
	return modeltest.Step{Tool: string(tool), Input: must(json.Marshal(args))}
}

func lastBody(s *modeltest.Server) string {
	all := s.Requests()
	return string(all[len(all)-1].Body)
}
