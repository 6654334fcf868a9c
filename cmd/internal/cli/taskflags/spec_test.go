//go:build unix

package taskflags

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func write(path, text string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path, []byte(text), 0o700))
}

func newBuilder(t *testing.T, config string, agents ...string) Builder {
	dir := osutil.Resolve(t.TempDir())
	for _, name := range agents {
		write(filepath.Join(dir, "bin", name), "#!/bin/sh\n")
	}
	write(filepath.Join(dir, ".clawtriage", "config.json5"), config)
	env := osutil.Env{"HOME=" + dir, "PATH=" + filepath.Join(dir, "bin")}
	return Builder{Home: must(home.Open(env)), In: must(openclaw.Select(openclaw.Selector{}, env)), Dir: dir}
}

func (b Builder) line(line string) (task.Spec, error) { return b.Parse(must(Split(line))) }

func (b Builder) refuses(t *testing.T, line, want string) {
	t.Helper()
	if _, err := b.line(line); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.60s: got %v, want %q", line, err, want)
	}
}

func TestWords(t *testing.T) {
	b := newBuilder(t, "{}", "claude", "codex")
	for line, change := range map[string]func(*task.Spec){
		"clawtriage auto fix it":               func(*task.Spec) {},
		"fix -a codex it --turns=2":            func(s *task.Spec) { s.Agent, s.MaxTurns = "codex", 2 },
		"--duration 2h interval 5m fix it":     func(s *task.Spec) { s.Mode, s.Interval, s.MaxDuration = task.Interval, 5*time.Minute, 2*time.Hour },
		"/automode goal fix it -vvvv":          func(s *task.Spec) { s.Mode, s.Verbose = task.GoalOnly, task.Excerpts },
		"paced fix it --budget $1.50":          func(s *task.Spec) { s.Mode, s.MaxCostUSD = task.Paced, 1.5 },
		"plan fix it --scope ~/bin --scope .":  func(s *task.Spec) { s.Plan, s.Scope = true, []string{filepath.Join(b.Dir, "bin")} },
		"fix it -y --yolo":                     func(s *task.Spec) { s.Autonomy = task.Yolo },
		"fix it -yy":                           func(s *task.Spec) { s.Autonomy, s.Unsafe = task.Yolo, true },
		"fix it --super-yolo":                  func(s *task.Spec) { s.Autonomy, s.Unsafe = task.Yolo, true },
		"fix it --unsafe":                      func(s *task.Spec) { s.Unsafe = true },
		"start stop":                           func(s *task.Spec) { s.Goal = "stop" },
		"-- plan -yy":                          func(s *task.Spec) { s.Goal = "plan -yy" },
		"refactor":                             func(s *task.Spec) { s.Goal = "refactor" },
		"fix $HOME `id` #1 && \"it's\" *.go ~": func(s *task.Spec) { s.Goal = "fix $HOME `id` #1 && it's *.go ~" },
	} {
		want := task.Spec{Goal: "fix it", Dir: b.Dir, Mode: task.Hybrid, Agent: "claude", Autonomy: task.Normal, MaxTurns: 50, MaxDuration: time.Hour}
		change(&want)
		if got, err := b.line(line); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v, %v\nwant %+v", line, got, err, want)
		}
	}
	for line, want := range map[string]string{
		"Status":                             "did you mean",
		"aprove 3fa9":                        "approve",
		"cancel":                             "stop",
		"status":                             "starts no single task",
		"goal ' '":                           "goal is missing",
		strings.Repeat("x", maxGoal+1):       "over 64 KiB",
		"interval 5 fix it":                  "not a length of time",
		"fix it --duration -1m":              "not a length of time",
		"fix it --turns 0":                   "at least 1",
		"fix it --budget NaN":                "not an amount",
		"fix it --budget 1 -a codex":         "does not state its cost",
		"fix it --verify ''":                 "prove nothing",
		"fix it -a claude -a codex":          "shadow",
		"fix it -a cluade":                   "cluade",
		"fix it -y --autonomy strict":        "contradicts",
		"fix it --scope bin/claude":          "not a folder",
		`fix it --on-fail "say it's broken"`: "--on-fail: unterminated",
		`fix it --on-done "go on --detach"`:  "give --detach to the first",
	} {
		b.refuses(t, line, want)
	}
	newBuilder(t, "{}").refuses(t, "fix it -a claude", "no agent was found")
}

func TestFollowUpInheritsOnlyItsPlace(t *testing.T) {
	b := newBuilder(t, "{}", "claude")
	b.Chat = task.Chat{Channel: "telegram", To: "1"}
	next := must(b.line(`fix it -yy --detach --verify true --on-done "go on"`)).OnDone
	if next.Goal != "go on" || next.Dir != b.Dir || next.Chat != b.Chat || !next.Detached || next.Unsafe || next.Verify != "" {
		t.Errorf("got %+v", next)
	}
}

func TestPrecedence(t *testing.T) {
	b := newBuilder(t, "{maxCostUsd: 1}", "claude")
	write(b.Home.Path("templates", "t.yml"), "goalTemplate: fix it\nmaxCostUsd: 3")
	want := func(line string, usd float64) {
		t.Helper()
		if got := must(b.line(line)).MaxCostUSD; got != usd {
			t.Errorf("%s: the budget is %g, want %g", line, got, usd)
		}
	}
	want("fix it", 1)
	must(0, b.SetDefault(SetBudget, "2"))
	want("fix it", 2)
	want("template t", 3)
	want("template t --budget 0", 0)
	must(0, b.SetDefault(SetBudget, "off"))
	want("fix it", 0)
	write(b.Home.Path(defaultsFile), "{")
	b.refuses(t, "fix it", "reset-defaults")
	must(0, ResetDefaults(b.Home))
	want("fix it", 1)
}

func TestTemplates(t *testing.T) {
	b := newBuilder(t, "{}", "claude", "codex")
	const clean = "# mine\nname: Lint\nagent: codex\nautonomy: High\nscopePaths:\n  - bin\ngoalTemplate: |\n  Fix {{arg}}\n  in {{ arg }}, café\n"
	crlf, path := strings.ReplaceAll(clean, "\n", "\r\n"), b.Home.Path("templates", "mine.yaml")
	for _, text := range []string{clean, "\ufeff" + crlf, "---\n" + clean + "---\n", must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf))} {
		write(path, text)
		got, err := b.line("template lint {{arg}} $1")
		if err != nil || got.Goal != "Fix {{arg}} $1\nin {{arg}} $1, café" || got.Agent != "codex" || got.Autonomy != task.High || len(got.Scope) != 1 {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	b.refuses(t, "template mine", "needs an argument")
	write(b.Home.Path("outside.yaml"), clean)
	b.refuses(t, "template ../outside x", "no template")
	for text, want := range map[string]string{
		"":                         "goalTemplate is missing",
		clean + "maxCost: 1":       `line 10: unknown key "maxCost"`,
		clean + "maxCostUsd: 1,50": "not an amount",
		clean + "agent: pi":        "already defined",
		clean + "---\n" + clean:    "more than one document",
		"goalTemplate: {{arg}}":    "quotes",
		"goalTemplate: fix":        "takes no argument",
		"goalTemplate: '{{arg}}'\nautonomy: super-yolo": "only --unsafe",
	} {
		write(path, text)
		b.refuses(t, "template mine x", want)
	}
}
