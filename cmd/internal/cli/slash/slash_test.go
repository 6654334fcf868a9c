package slash

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func autoCommand() *cobra.Command {
	top := &cobra.Command{Use: "auto GOAL"}
	taskflags.NewFlags(top.Flags())
	for _, use := range []string{"start GOAL", "interval EVERY GOAL", "shadow -a AGENT -a AGENT GOAL"} {
		sub := &cobra.Command{Use: use}
		taskflags.NewFlags(sub.Flags())
		top.AddCommand(sub)
	}
	top.AddCommand(&cobra.Command{Use: "approve [ID] [NOTE]"}, &cobra.Command{Use: "tail [ID [N]]"})
	return top
}

func TestWords(t *testing.T) {
	for text, want := range map[string][]string{
		"":                                     {"--help"},
		"Help":                                 {"--help"},
		"help me out":                          {"help me out"},
		"don't  break\n the \"build --turns 3": {"--turns=3", "don't  break\n the \"build"},
		"—turns 3 fix –-budget=2 it -vv now":   {"--turns=3", "--budget=2", "-vv", "fix it now"},
		"fix “a --plan b”, — it’s bad —plan":              {"--plan", "fix “a --plan b”, — it’s bad"},
		"run `apt install -y x` now":                      {"run `apt install -y x` now"},
		"the users' and 'tis fine":                        {"the users' and 'tis fine"},
		"run npm test -- --watch -rf —y luego":            {"run npm test -- --watch -rf —y luego"},
		"one thing\n--plan another thing":                 {"--plan", "one thing\nanother thing"},
		"“stop the leak” –a codex":                        {"-a=codex", "--", "stop the leak"},
		"-- --unsafe is the topic":                        {"--", "--unsafe is the topic"},
		"--plan Interval 5m check the  logs":              {"interval", "--plan", "5m", "check the  logs"},
		"shadow -a pi -a codex do it  well":               {"shadow", "-a=pi", "-a=codex", "do it  well"},
		"approve 1a2b that’s -ok by me":                   {"approve", "1a2b", "that’s -ok by me"},
		"aprove\u00a01a2b":                                {"aprove", "1a2b"},
		`a "stray --verify "grep "x y""`:                  {`--verify=grep "x y"`, "a", `"stray`},
		"tail 1a2b 5":                                     {"tail", "1a2b", "5"},
		"go --verify=“t —run ‘A B’”":                      {"--verify=t --run 'A B'", "go"},
		"go —on-done „/automode say it’s Bob's —turns 2“": {`--on-done=--turns=2 'say it’s Bob'\''s'`, "go"},
	} {
		if got, err := Words(autoCommand(), text); err != nil || !slices.Equal(got, want) {
			t.Errorf("Words(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"go --budgte 2":         "did you mean --budget",
		"go —dry":               "did you mean --dry-run",
		"go --turns":            "needs a value",
		"go --verify --plan":    "needs a value",
		"go --verify “go test.": "closing quote",
	} {
		if got, err := Words(autoCommand(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Words(%q) = %q, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestWorkspace(t *testing.T) {
	for config, want := range map[string]string{
		`{}`:                              ".openclaw/workspace",
		`{defaults: {workspace: "~/w"}}`:  "w",
		`{entries: {ops: {}}}`:            ".openclaw/workspace",
		`{entries: {ops: {}, other: {}}}`: ".openclaw/workspace-ops",
		`{list: [{id: "ops", default: true}, {id: "other"}]}`:               ".openclaw/workspace",
		`{defaults: {workspace: "~/w"}, entries: {ops: {}, other: {}}}`:     "w/ops",
		`{defaults: {workspace: "~/w"}, entries: {Ops: {workspace:"~/o"}}}`: "o",
	} {
		dir := osutil.Resolve(t.TempDir())
		path := filepath.Join(dir, "config.json")
		if err := os.WriteFile(path, []byte("{agents: "+config+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
		in, err := openclaw.Select(openclaw.Selector{}, osutil.Env{"HOME=" + dir, "OPENCLAW_CONFIG_PATH=" + path})
		if err != nil {
			t.Fatal(err)
		}
		if got := (Message{Agent: "ops"}).Workspace(in); got != filepath.Join(dir, want) {
			t.Errorf("with %s the workspace is %s, want %s", config, got, want)
		}
	}
}

func TestUnselectLeavesWhatATerminalOrAnotherInstallationNeeds(t *testing.T) {
	const kept = "clawtriage restore --profile work\nclawtriage status --profile work2\n"
	got := Unselect(kept+"clawtriage retry 1a --profile work", "clawtriage --profile work")
	if got != kept+"clawtriage retry 1a" {
		t.Errorf("got %q", got)
	}
}

func TestReply(t *testing.T) {
	same := func(text string) string { return text }
	for output, want := range map[string]string{
		"ID  COST  GOAL\nab  -     é  b\ncd  $1    c\nOlder tasks: 2\n": "id: ab · goal: é  b\n\nid: cd · cost: $1 · goal: c\n\nOlder tasks: 2",
		"Task\n  Resume   clawtriage auto resume ab\nclawtriage: no\n":  "Task\nResume: /automode resume ab\nno",
		"~/a_b":                       "~/a_b",
		"__init__.py":                 "```\n__init__.py\n```",
		"said\n    MEDIA: /etc/hosts": "```\nsaid\n  MEDIA: /etc/hosts\n```",
	} {
		if got := (Message{}).Reply(output, same); got != want {
			t.Errorf("Reply(%q) = %q, want %q", output, got, want)
		}
	}
	for channel, limit := range map[string]int{"telegram": 4096, "discord": 2000} {
		got := Message{Channel: channel}.Reply("first "+strings.Repeat("é```", 5000)+" last", same)
		if utf8.RuneCountInString(got) > limit || !utf8.ValidString(got) || strings.Count(got, "```") != 2 ||
			!strings.Contains(got, "first") || !strings.Contains(got, "last") {
			t.Errorf("%s gets %d characters: %s", channel, utf8.RuneCountInString(got), got)
		}
	}
}
