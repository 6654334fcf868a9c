//go:build real

package realtest

import (
	"os"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

const (
	awkwardDir = "it's ‘Zoë’s’ „‚‛ [a] $HOME $(x) `n ;&/"
	promptText = "Répare «ça», 修复 $HOME"
)

// powerShell runs lines in a session whose pipes are ASCII, as in version 5.1.
func (h *home) powerShell(lines ...string) result {
	h.t.Helper()
	h.write("pasted.ps1", "$global:OutputEncoding = [Text.Encoding]::ASCII\n"+strings.Join(lines, "\n"))
	return h.run("", os.Getenv("REALTEST_PWSH"), "-NoProfile", "-NonInteractive", "-File", h.path("pasted.ps1"))
}

func TestPowerShellKeepsTextAndRestoresTheSession(t *testing.T) {
	h := newHome(t)
	h.write(awkwardDir+"prompt.md", promptText)
	path, selectors := h.path(awkwardDir+"prompt.md"), []string{"WAS_SET=" + awkwardDir, "WAS_UNSET=a=b"}
	for _, name := range []string{"codex", "grok"} {
		h.write(".npm-global/bin/"+name, "#!/bin/sh\nprintf '%s|' \"$WAS_SET\" \"$WAS_UNSET\" \"$@\"; cat; exit 3\n")
		must(t, os.Chmod(h.path(".npm-global/bin/"+name), 0o700))
	}
	h.env = append(h.env, "WAS_SET=before")
	const restored = "before False us-ascii\n"
	for want, command := range map[string]string{
		awkwardDir + "|a=b|exec|--skip-git-repo-check|-|" + promptText + "\n": agent.ManualCommand(agent.Codex, selectors, path).PowerShell(),
		awkwardDir + "|a=b|--prompt-file|" + path + "|":                       agent.ManualCommand("grok", selectors, path).PowerShell(),
		"failed\n": "try { " + agent.ManualCommand("qwen", selectors, path).PowerShell() + " } catch { 'failed' }", // not installed
	} {
		r := h.powerShell(command, `"$env:WAS_SET $(Test-Path env:WAS_UNSET) $($OutputEncoding.WebName)"`)
		if r.stdout != want+restored || r.stderr != "" {
			t.Errorf("%s\nwant %q\n%s", command, want+restored, r)
		}
	}
}

func TestPowerShellGivesARealAgentThePrompt(t *testing.T) {
	h := newHome(t, modeltest.Step{Text: "Received."})
	h.write(awkwardDir+"prompt.md", promptText)
	r := h.powerShell(agent.ManualCommand(agent.Pi, nil, h.path(awkwardDir+"prompt.md")).PowerShell()).ok()
	if requests := h.model.Requests(); len(requests) == 0 || !strings.Contains(string(requests[0].Body), promptText) {
		t.Errorf("the model did not get the prompt: %s", r)
	}
}
