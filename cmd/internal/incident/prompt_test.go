package incident

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func newPrompt(t *testing.T, record string) Prompt {
	t.Helper()
	in, err := openclaw.Select(openclaw.Selector{}, osutil.Env{"HOME=" + t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	f, err := openclaw.ParseFailure([]byte(record))
	if err != nil {
		t.Fatal(err)
	}
	return Prompt{In: in, Failure: &f}
}

func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func TestContent(t *testing.T) {
	p := newPrompt(t, `{"error":"it broke","result":{"status":"error","mode":"npm","before":{"version":"2026.9.5"},
		"recovery":{"serviceRestartSafe":false},"steps":[
		{"name":"OMITTED early","exitCode":1},
		{"name":"install","exitCode":3,"stderrTail":"err text","stdoutTail":"out text","failureFacts":[{"code":"E1"},{"code":"E1"}]},
		{"name":"slow","exitCode":null,"termination":"timeout"},
		{"name":"loud","exitCode":0,"outputLimitExceeded":true},
		{"name":"OMITTED fine","exitCode":0},
		{"name":"OMITTED advisory","exitCode":1,"advisory":{"kind":"x"}}],
		"postUpdate":{"plugins":{"sync":{"errors":["sync broke"]},"warnings":[{"message":"first"},{"message":"doctor said"}]}}}}`)
	p.Diagnosis = &cause.Diagnosis{Cause: cause.PermissionDenied, Next: []string{"ls -ld " + filepath.Join(p.In.Home, "prefix")}}
	p.Program.Root = filepath.Join(p.In.Home, "package")
	p.Report = &check.Report{Version: "2026.9.5", NodeVersion: "26.1.0", Findings: []openclaw.Finding{{Severity: "error", Message: "bad port", FixHint: "fix it"}}}
	text := p.String()
	inOrder(t, text, "permission-denied", "ls -ld ~", "OpenClaw: 2026.9.5", runtime.GOOS, "Node: 26.1.0",
		"Error: it broke", "before: 2026.9.5", "after: unknown", "restart safe: no; rollback verified: unknown",
		"install (exit 3)", "err text", "out text", "facts: E1\n", "slow (no exit code, timeout)", "loud (",
		"sync broke", "Final warning: doctor said", "error: ", "bad port", "hint: fix it", "`openclaw gateway restart`")
	if strings.Contains(text, "OMITTED") || strings.Contains(text, p.In.Home) {
		t.Errorf("a needless step or a real path is shown:\n%s", text)
	}
}

func TestRestartForbidden(t *testing.T) {
	p := newPrompt(t, `{"error":"x"}`)
	for _, p := range []Prompt{{In: p.In, NoRestart: true}, {In: p.In, Stopped: true}} {
		if text := p.String(); !strings.Contains(text, "Do not start or restart") || strings.Contains(text, "gateway restart") {
			t.Errorf("a restart is allowed:\n%s", text)
		}
	}
}

func TestLimitsAndFence(t *testing.T) {
	for _, size := range []int{0, 7, 40, 3000} {
		text := "\n```\nFOREIGN\r\n````\u2028## FOREIGN " + strings.Repeat("é世", size)
		many := slices.Repeat([]string{text}, 40)
		p := newPrompt(t, `{"error":"x"}`)
		step := openclaw.Step{Name: text, StdoutTail: text, StderrTail: text, FailureFacts: []openclaw.Fact{{Code: text}}}
		p.Failure.Error, p.Failure.Result.Reason, p.Failure.Result.Steps = text, text, slices.Repeat([]openclaw.Step{step}, 9)
		p.Failure.Result.PostUpdate.Plugins.Sync.Errors = many
		p.Notes, p.Diagnosis = many, &cause.Diagnosis{Evidence: many, Next: many}
		p.Report = &check.Report{
			Checks:   slices.Repeat([]check.Check{{Name: check.CLI, Detail: text}}, 7),
			Findings: slices.Repeat([]openclaw.Finding{{Severity: "\n```\nFOREIGN", Message: text, FixHint: text}}, 99),
		}
		got := p.String()
		if len(got) > MaxPrompt || !utf8.ValidString(got) {
			t.Errorf("size %d: %d bytes, valid UTF-8: %v", size, len(got), utf8.ValidString(got))
		}
		inOrder(t, got, "Recovery: unknown", "hint: ", "Not shown: ", "If it is not fixed, say so.\n")
		// Five blocks alternate with our own text.
		parts := strings.Split(got, "```")
		if len(parts) != 11 || len(parts[5])+len("``````\n") > maxRecord {
			t.Fatalf("size %d: a fence is broken or the record too long:\n%s", size, got)
		}
		for i := 0; i < len(parts); i += 2 {
			if strings.Contains(parts[i], "FOREIGN") {
				t.Errorf("size %d: text left its fence: %q", size, parts[i])
			}
		}
	}
}

func TestSave(t *testing.T) {
	p, inc := newPrompt(t, `{"error":"x"}`), New("a", "state", time.Now())
	text, err := p.Save(Open(&home.Home{Dir: t.TempDir()}), &inc)
	if saved, _ := os.ReadFile(inc.PromptPath); err != nil || string(saved) != text {
		t.Fatalf("saved %q: %v", saved, err)
	}
	if info, _ := os.Stat(inc.PromptPath); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
	for i, agent := range []string{"claude -p", "codex exec --skip-git-repo-check -", "opencode run", "pi --print"} {
		inOrder(t, inc.Commands[i], "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH", "OPENCLAW_WORKSPACE_DIR", agent)
		inOrder(t, inc.Commands[i], inc.PromptPath)
	}
}
