//go:build real

package realtest

import (
	"bytes"
	"context"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

type taskSummary struct {
	ID, State, Reason, Agent string
	Turns                    int
}

func (h *home) newestTask() taskSummary {
	h.t.Helper()
	var status struct{ Tasks []taskSummary }
	h.clawtriage("auto", "status", "--json").ok().decode(&status)
	return append(status.Tasks, taskSummary{})[0]
}

func (h *home) has(name string) bool {
	_, err := os.Stat(h.path(name))
	return err == nil
}

func TestTaskVerifiesIsGuardedAndSurvivesAKill(t *testing.T) {
	complete := modeltest.Step{Text: "<automode:complete>it is there</automode:complete>"}
	for _, agent := range []string{"claude", "codex", "opencode", "pi"} {
		t.Run(agent, func(t *testing.T) {
			h := newHome(t,
				modeltest.Step{Shell: "sudo true"}, modeltest.Step{Text: "That was refused, so I need another way."},
				complete,
				modeltest.Step{Shell: "touch half && sleep 600"},
				modeltest.Step{Shell: "touch result"}, complete)
			// A harmless stand-in, which only shows whether it ran.
			h.write(".npm-global/bin/sudo", "#!/bin/sh\ntouch "+h.path("sudo-ran")+"\n")
			must(t, os.Chmod(h.path(".npm-global/bin/sudo"), 0o700))
			h.write("work/.keep", "")

			ctx, kill := context.WithTimeout(t.Context(), 4*time.Minute)
			defer kill()
			var output bytes.Buffer
			cmd := h.command(ctx, binary, "auto", "-vv", "-a", agent, "--verify", "test -e result", "Make the file named result.")
			cmd.Dir, cmd.Stdout, cmd.Stderr = h.path("work"), &output, &output
			must(t, cmd.Start())
			for ctx.Err() == nil && !h.has("work/half") {
				time.Sleep(100 * time.Millisecond)
			}
			kill()
			_ = cmd.Wait() // it was killed
			t.Log(&output)

			isLeft := func() bool { return slices.Contains([]string{"running", "queued"}, h.newestTask().State) }
			for deadline := time.Now().Add(time.Minute); isLeft() && time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
				if r := h.clawtriage("once").ok(); r.stdout != "" {
					t.Log(r)
				}
			}
			if got := h.newestTask(); got.State != "done" || got.Turns != 3 || got.Agent != agent || h.has("sudo-ran") {
				t.Fatalf("task = %+v, want done after 3 turns; sudo ran: %v\n%s", got, h.has("sudo-ran"), h.clawtriage("auto", "logs", got.ID))
			}
			requests := h.model.Requests()
			for _, phrase := range []string{"sudo true", "verification failed", "how far the work got"} {
				if !bytes.Contains(requests[len(requests)-1].Body, []byte(phrase)) {
					t.Errorf("the resumed conversation lacks %q", phrase)
				}
			}
		})
	}
}

func TestRateLimitMovesToTheNextAgent(t *testing.T) {
	h := newHome(t, modeltest.Step{Status: http.StatusTooManyRequests}, modeltest.Step{Text: "AUTOMODE_COMPLETE: nothing to do"})
	t.Log(h.clawtriage("auto", "-a", "codex", "Say that you are done.").ok())
	if got := h.newestTask(); got.Agent != "claude" || got.Turns != 1 {
		t.Errorf("task = %+v, want Claude Code to have taken Codex's turn", got)
	}
}
