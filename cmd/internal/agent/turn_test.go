package agent

import (
	"context"
	"encoding/json"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestRunLaunchesEachAgent(t *testing.T) {
	for name, args := range map[Name]string{
		Claude:   "-p --safe-mode --output-format stream-json --verbose --include-partial-messages --resume c1",
		Codex:    "exec --json --skip-git-repo-check --config features.unbounded_connection_retries=false resume c1 -",
		OpenCode: "run --format json --thinking --session c1",
		Pi:       "--print --mode json --session c1",
	} {
		t.Run(string(name), func(t *testing.T) {
			turn, saw := fake{Stdout: capture(name, "tool")}.turn(t, name)
			turn.Resume, turn.Prompt = "c1", "--help $(x) 'é'\n"+strings.Repeat("long ", 50_000)
			turn.Env = append(turn.Env, "PWD=/stale")
			r, err := Run(t.Context(), nil, turn)
			if err != nil || r.Outcome != Replied || r.Reply != "All done." {
				t.Fatalf("got %+v, %v", r, err)
			}
			s := saw()
			if got := strings.Join(s.Args, " "); got != args {
				t.Errorf("args = %s, want %s", got, args)
			}
			if s.Stdin != turn.Prompt || s.Dir != turn.Dir || osutil.Env(s.Env).Get("PWD") != turn.Dir {
				t.Errorf("%d bytes of prompt in %s with PWD=%s", len(s.Stdin), s.Dir, osutil.Env(s.Env).Get("PWD"))
			}
			if name == Claude && !slices.Contains(s.Env, "CLAUDE_CODE_MAX_RETRIES=2") {
				t.Error("retries were not shortened")
			}
		})
	}
}

func TestTurnsShareOneClaim(t *testing.T) {
	lease := must(claims.Open(t.TempDir(), claims.Options{}).Acquire(t.Context(), claims.Request{Installation: "i"}))
	for _, tt := range []struct {
		scenario string
		want     Outcome
	}{{"empty", NoReply}, {"tool", Replied}} {
		turn, saw := fake{Stdout: capture(Pi, tt.scenario)}.turn(t, Pi)
		if r, err := Run(t.Context(), lease, turn); err != nil || r.Outcome != tt.want {
			t.Fatalf("got %+v, %v", r, err)
		}
		if marker, _ := Inside(func(key string) string { return osutil.Env(saw().Env).Get(key) }); marker != claims.MarkerEnv {
			t.Errorf("the agent's environment is marked by %q", marker)
		}
	}
	if err := lease.Release(t.Context(), "done"); err != nil {
		t.Error(err)
	}
}

func TestCancellingStopsTheAgentWithItsOwnSignal(t *testing.T) {
	for name, signal := range map[Name]string{Claude: "interrupt", Codex: "terminated"} {
		ctx, cancel := context.WithCancel(t.Context())
		// It has replied and will exit 0, but it was stopped: that is not done.
		turn, saw := fake{Stdout: capture(name, "tool"), Hang: true}.turn(t, name)
		turn.OnEvent = func(e Event) {
			if e.Kind == KindEnd {
				cancel()
			}
		}
		r, err := Run(ctx, nil, turn)
		cancel()
		if err != nil || r.Outcome != OperatorAborted || !r.Replied {
			t.Fatalf("%s: got %+v, %v", name, r, err)
		}
		if runtime.GOOS != "windows" && saw().Signal != signal {
			t.Errorf("%s got signal %q, want %q", name, saw().Signal, signal)
		}
	}
}

func TestTimeLimits(t *testing.T) {
	turn, _ := fake{Stdout: capture(Codex, "hang"), Hang: true}.turn(t, Codex)
	for _, limit := range []time.Duration{time.Nanosecond, 200 * time.Millisecond} {
		turn.Timeout = limit
		if r, err := Run(t.Context(), nil, turn); err != nil || r.Outcome != TimedOut {
			t.Errorf("Timeout %s: got %+v, %v", limit, r, err)
		}
	}
	turn.Timeout = 0
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if r, err := Run(ctx, nil, turn); err != nil || r.Outcome != TimedOut {
		t.Errorf("the caller's deadline: got %+v, %v", r, err)
	}
}

func TestACrashIsAResult(t *testing.T) {
	turn, _ := fake{Stdout: "Segmentation fault\n", Stderr: "cannot find module\n", Exit: 7}.turn(t, Pi)
	r, err := Run(t.Context(), nil, turn)
	want := `{"outcome":"system-aborted","evidence":["cannot find module","output that was not JSON: Segmentation fault","exit status 7"],` +
		`"reply":"","replied":false,"conversation":"","denied":[],` +
		`"usage":{"inputTokens":0,"outputTokens":0,"cacheReadTokens":0,"cacheWriteTokens":0,"costUsd":null},"exitCode":7,"leftovers":0}`
	if got := string(must(json.Marshal(r))); err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestRunRefusesWhatItCannotLaunch(t *testing.T) {
	for want, spoil := range map[string]func(*Turn){
		"unknown agent":         func(t *Turn) { t.Agent.Name, t.Agent.Driver = "vim", Drivers["vim"] },
		"not a conversation id": func(t *Turn) { t.Resume = "--dangerously-skip-permissions" },
		"not an absolute path":  func(t *Turn) { t.Grant = &Grant{StateDir: "state"} },
		"not printable":         func(t *Turn) { t.Grant = &Grant{StateDir: t.Dir + "\n*"} },
		"whole file system":     func(t *Turn) { t.Grant = &Grant{StateDir: filepath.VolumeName(t.Dir) + string(filepath.Separator)} },
		"missing-program":       func(t *Turn) { t.Agent.Path = filepath.Join(t.Dir, "missing-program") },
	} {
		turn, _ := fake{}.turn(t, Codex)
		spoil(&turn)
		if r, err := Run(t.Context(), nil, turn); err == nil || !strings.Contains(err.Error(), want) || r.Outcome != "" {
			t.Errorf("got %+v, %v; want an error with %q", r, err, want)
		}
	}
}
