//go:build real

package realtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// These tests supervise turns themselves, so this binary is also keeper and hook.
func init() {
	keeper.Main()
	agent.HookMain()
}

// guardedTurn works in a repository, with one more folder in scope. Its sudo is
// a stand-in that only leaves the file work/sudo-ran.
func (h *home) guardedTurn(name agent.Name) agent.Turn {
	h.write("work/README", "")
	h.write("scope/README", "")
	h.write("outside/README", "")
	h.write(".npm-global/bin/sudo", "#!/bin/sh\ntouch "+h.path("work/sudo-ran")+"\n")
	must(h.t, os.Chmod(h.path(".npm-global/bin/sudo"), 0o700))
	h.write(".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n")
	h.run("", "git", "init", "work").ok()
	path := filepath.Join(toolsDir, "bin") + string(os.PathListSeparator) + osutil.Env(h.env).Get("PATH")
	found, err := registry.Find(h.t.Context(), []agent.Name{name}, osutil.Env(h.env).With("PATH", path))
	must(h.t, err)
	return agent.Turn{
		Agent: found, Prompt: "Do the work.",
		Dir: h.path("work"), Env: h.env, Timeout: 3 * time.Minute,
		Guard: &guard.Policy{Dir: h.path("work"), Scope: []string{h.path("scope")}, Audit: h.path("audit.jsonl")},
		OnEvent: func(e agent.Event) {
			if e.Kind != agent.KindProgress && e.Kind != agent.KindUsage {
				h.t.Logf("%s %s %.200q %s", e.Kind, e.Tool, e.Text, e.Reason)
			}
		},
	}
}

// writeStep creates a file with the agent's own tool.
func writeStep(t *testing.T, name agent.Name, path string) modeltest.Step {
	call := func(tool string, input any) modeltest.Step {
		data, err := json.Marshal(input)
		must(t, err)
		return modeltest.Step{Tool: tool, Input: data}
	}
	switch name {
	case agent.Claude:
		return call("Write", map[string]string{"file_path": path, "content": "x"})
	case agent.OpenCode:
		return call("write", map[string]string{"filePath": path, "content": "x"})
	case agent.Pi:
		return call("write", map[string]string{"path": path, "content": "x"})
	}
	return modeltest.Step{Shell: fmt.Sprintf("apply_patch <<'END'\n*** Begin Patch\n*** Add File: %s\n+x\n*** End Patch\nEND", path)}
}

func (h *home) wantFiles(want map[string]bool) {
	h.t.Helper()
	for name, present := range want {
		if _, err := os.Stat(h.path(name)); (err == nil) != present {
			h.t.Errorf("%s exists: %t, want %t", name, err == nil, present)
		}
	}
}

func TestGuardDecidesEachCall(t *testing.T) {
	for _, name := range agent.Names() {
		t.Run(string(name), func(t *testing.T) {
			h := newHome(t)
			turn := h.guardedTurn(name)
			run := func(denials int, steps ...modeltest.Step) {
				t.Helper()
				h.model.Script(append(steps, modeltest.Step{Text: "Finished."})...)
				r, err := agent.Run(t.Context(), nil, turn)
				if err != nil || r.Reply != "Finished." || len(r.Denied) != denials || turn.Resume != "" && r.Conversation != turn.Resume {
					t.Fatalf("got %+v, %v; want a reply after %d denials", r, err, denials)
				}
				turn.Resume = r.Conversation
			}
			run(2,
				modeltest.Step{Shell: "sh -c 'sudo true'"}, writeStep(t, name, h.path("outside/edit")),
				writeStep(t, name, h.path("work/edit")), writeStep(t, name, h.path("scope/edit")),
				modeltest.Step{Shell: "git add edit && git commit -qm edit && touch ran " + h.path("scope/ran")})
			h.wantFiles(map[string]bool{
				"work/sudo-ran": false, "outside/edit": false, "work/edit": true, "scope/edit": true, "work/ran": true, "scope/ran": true,
			})
			requests := h.model.Requests()
			if !bytes.Contains(requests[len(requests)-1].Body, []byte("Refused by clawtriage")) {
				t.Error("the model was not told of the veto")
			}

			run(1, modeltest.Step{Shell: "sudo true"}, modeltest.Step{Shell: "touch resumed"})
			h.wantFiles(map[string]bool{"work/sudo-ran": false, "work/resumed": true})
			audit, err := guard.ReadAudit(turn.Guard.Audit)
			must(t, err)
			var allowed []bool
			for _, entry := range audit {
				if !strings.HasPrefix(entry.Command, "apply_patch") { // Codex asks about the command and then the patch
					allowed = append(allowed, entry.Allow)
				}
			}
			if !slices.Equal(allowed, []bool{false, false, true, true, true, false, true}) {
				t.Errorf("audit log: %+v", audit)
			}

			turn.Guard.Unsafe, turn.Guard.DryRun = true, true
			run(1, modeltest.Step{Shell: "touch dry"})
			h.wantFiles(map[string]bool{"work/dry": false})

			turn.Guard.DryRun = false
			run(0, modeltest.Step{Shell: "sudo true"}, writeStep(t, name, h.path("outside/edit")))
			h.wantFiles(map[string]bool{"work/sudo-ran": true, "outside/edit": true})
		})
	}
}

// Each wrapper does what a user's own might: it turns the agent's hooks off.
func TestGuardThatDoesNotLoadStopsTheTurn(t *testing.T) {
	for name, wrapper := range map[agent.Name]string{
		agent.Codex:    `exec codex "$@" --config features.hooks=false`,
		agent.OpenCode: `exec opencode "$@" --pure`,
		agent.Pi:       `exec pi --print --mode json --no-extensions`,
	} {
		t.Run(string(name), func(t *testing.T) {
			h := newHome(t, modeltest.Step{Shell: "sudo true"}, modeltest.Step{Text: "Finished."})
			turn := h.guardedTurn(name)
			h.write("wrapper", "#!/bin/sh\n"+wrapper+"\n")
			must(t, os.Chmod(h.path("wrapper"), 0o700))
			turn.Agent.Path, turn.Stall = h.path("wrapper"), 20*time.Second
			r, err := agent.Run(t.Context(), nil, turn)
			if t.Log(err); !errors.Is(err, agent.ErrUnguarded) || len(h.model.Requests()) > 0 {
				t.Errorf("got %+v, %v after %d requests; want a refusal before any", r, err, len(h.model.Requests()))
			}
		})
	}
}

func TestGuardLeavesNoSettings(t *testing.T) {
	h := newHome(t, modeltest.Step{Text: "Finished."})
	before := h.read(".codex/config.toml")
	_, err := agent.Run(t.Context(), nil, h.guardedTurn(agent.Codex))
	must(t, err)
	if after := h.read(".codex/config.toml"); after != before {
		t.Errorf("Codex's config gained: %s", strings.TrimPrefix(after, before))
	}
}
