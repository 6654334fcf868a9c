//go:build real

package realtest

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

// route is the config members that make the home's scripted model the default, through one API.
func (h *home) route(api string) []string {
	base := map[string]string{"anthropic-messages": h.model.URL, "openai-completions": h.model.URL + "/v1"}[api]
	return []string{
		fmt.Sprintf(`models: {providers: {scripted: {baseUrl: %q, apiKey: %q, api: %q, models: [{id: "m1", name: "m1"}]}}}`, base, madeUpSecret(), api),
		`agents: {defaults: {model: {primary: "scripted/m1"}}}`,
	}
}

// triageRun runs triage --run to its end in a pseudo-terminal.
func (h *home) triageRun(wantExit int) string {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), commandLimit)
	defer cancel()
	cmd := h.command(ctx, binary, "triage", "--run", "--no-export")
	terminal, err := pty.Start(cmd)
	must(h.t, err)
	defer terminal.Close()
	screen, _ := io.ReadAll(terminal) // it ends in an error when the program does
	_ = cmd.Wait()                    // the exit code tells
	h.t.Logf("%s", screen)
	if got := cmd.ProcessState.ExitCode(); got != wantExit {
		h.t.Fatalf("triage --run exited %d, want %d", got, wantExit)
	}
	return string(screen)
}

const claimsFixed = `Done.
REPAIR_RESULT: {"status":"fixed","summary":"The config is valid again."}`

func TestRunRepairsConfigThroughEachAPI(t *testing.T) {
	for api, wire := range map[string]modeltest.API{"anthropic-messages": modeltest.Messages, "openai-completions": modeltest.Chat} {
		t.Run(api, func(t *testing.T) {
			h := newHome(t, modeltest.Step{Shell: doctorFix}, modeltest.Step{Text: claimsFixed})
			h.brokenConfig(h.route(api)...)
			if screen := h.triageRun(0); !strings.Contains(screen, "After: healthy") {
				t.Error("the checks' verdict was not printed")
			}
			calls := len(h.model.Requests())
			if errs := h.lintErrors(); len(errs) > 0 || calls != 2 || h.model.Requests()[0].API != wire {
				t.Errorf("Doctor finds %q after %d calls, want no error after 2 through %s", errs, calls, wire)
			}
			if h.triageRun(0); len(h.model.Requests()) != calls {
				t.Error("a healthy installation cost a model call")
			}
		})
	}
}

// Invariant 5: only checks can say repaired.
func TestRunExitCodes(t *testing.T) {
	h := newHome(t, modeltest.Step{Text: claimsFixed}, modeltest.Step{Hang: true})
	h.brokenConfig(h.route("openai-completions")...)
	h.triageRun(1)
	h.configure("{repair: {timeoutSec: 1}}")
	h.triageRun(2)
}
