package agent

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

func TestCapturesAreJudged(t *testing.T) {
	const done, config = "All done.", "/home/user/.openclaw/openclaw.json"
	tests := []struct {
		agent    Name
		scenario string
		outcome  Outcome
		class    Class
		reply    string
		denied   []string
	}{
		{Claude, "tool", Replied, "", done, nil},
		{Claude, "retry-ok", Replied, "", done, nil},
		{Claude, "background-task-ends", Replied, "", done, nil},
		{Claude, "tool-timeout-no-background", Replied, "", done, nil},
		{Claude, "empty", NoReply, "", "", nil},
		{Claude, "default-perms", Denied, "", done, []string{"Bash: openclaw doctor --fix", "Write: " + config}},
		{Claude, "veto-hook", Denied, "", done, []string{"Bash: openclaw reset"}},
		{Claude, "http-401", ProviderError, ClassAuth, "", nil},
		{Claude, "no-login", ProviderError, ClassAuth, "", nil},
		{Claude, "http-529", ProviderError, ClassUnhealthy, "", nil},
		{Claude, "refused-capped", ProviderError, ClassNetwork, "", nil},
		{Claude, "sigint", SystemAborted, "", "", nil},

		{Codex, "tool", Replied, "", done, nil},
		{Codex, "retry-after", Replied, "", done, nil},
		{Codex, "exit-with-running-tool", Replied, "", done, nil},
		{Codex, "empty", NoReply, "", "", nil},
		{Codex, "default-perms", Denied, "", done, []string{"command: /usr/bin/bash -lc 'openclaw doctor --fix'", "file_change: " + config}},
		{Codex, "escalate", Denied, "", done, []string{"command: /usr/bin/bash -lc 'openclaw doctor --fix'"}},
		{Codex, "http-401", ProviderError, ClassAuth, "", nil},
		{Codex, "http-429", ProviderError, ClassRateLimited, "", nil},
		{Codex, "http-500", ProviderError, ClassUnhealthy, "", nil},
		{Codex, "cut", ProviderError, ClassNetwork, "", nil},
		{Codex, "sigterm", SystemAborted, "", "", nil},

		{OpenCode, "tool", Replied, "", done, nil},
		{OpenCode, "empty", NoReply, "", "", nil},
		{OpenCode, "default-perms", Denied, "", "", []string{"write: " + config}},
		{OpenCode, "veto-rule", Denied, "", done, []string{"bash: openclaw reset"}},
		{OpenCode, "http-429", ProviderError, ClassRateLimited, "", nil},
		{OpenCode, "refused", ProviderError, ClassNetwork, "", nil},
		{OpenCode, "sigterm", SystemAborted, "", "", nil},

		{Pi, "tool", Replied, "", done, nil},
		{Pi, "retry-ok", Replied, "", done, nil},
		{Pi, "empty", NoReply, "", "", nil},
		{Pi, "veto-hook", Denied, "", done, []string{"bash: openclaw reset"}},
		{Pi, "http-401", ProviderError, ClassAuth, "", nil},
		{Pi, "cut", ProviderError, ClassNetwork, "", nil},
	}
	for _, tt := range tests {
		t.Run(string(tt.agent)+"/"+tt.scenario, func(t *testing.T) {
			clean := capture(tt.agent, tt.scenario)
			noisy := "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\nnot JSON\n{\"type\":\n[1]\n{\"type\":\"new\"}\n")
			for _, stdout := range []string{clean, strings.TrimSpace(clean), noisy} {
				// Every one exits 0 here: the stream alone must decide.
				r := replay(turnOf(tt.agent), stdout, "", keeper.Result{})
				if r.Outcome != tt.outcome || r.Class != tt.class || r.Reply != tt.reply || r.Replied != (tt.reply != "") ||
					!slices.Equal(r.Denied, tt.denied) || r.Conversation == "" || r.Evidence[0] == "" {
					t.Fatalf("got %+v\nwant %+v", r, tt)
				}
			}
		})
	}
}

func TestACutStreamIsNeverAReply(t *testing.T) {
	for _, name := range Names() {
		all := slices.Collect(strings.Lines(capture(name, "tool")))
		for n := range all {
			if r := replay(turnOf(name), strings.Join(all[:n], ""), "", keeper.Result{}); r.Outcome != SystemAborted || r.Replied {
				t.Errorf("%s, %d of %d lines: %+v", name, n, len(all), r)
			}
		}
	}
}

func TestEditedStreams(t *testing.T) {
	const (
		said     = `{"type":"item.completed","item":{"id":"m","type":"agent_message","text":"Let me look."}}` + "\n"
		complete = `{"type":"turn.completed"}` + "\n"
	)
	command := func(output, rest string) string {
		return `{"type":"item.started","item":{"id":"c","type":"command_execution","command":"x"}}` + "\n" +
			`{"type":"item.completed","item":{"id":"c","type":"command_execution","command":"x","aggregated_output":"` + output + `",` + rest + "}}\n"
	}
	const failed, passed = `"exit_code":1,"status":"failed"`, `"exit_code":0,"status":"completed"`
	tests := []struct {
		name           string
		agent          Name
		stdout, stderr string
		exit           keeper.Result
		want           Outcome
		class          Class
	}{
		{name: "text before the last tool", agent: Codex, stdout: said + command("", passed) + complete, want: NoReply},
		{name: "work after the end", agent: Codex, stdout: said + complete + command("", passed), want: SystemAborted},
		{name: "failing command", agent: Codex, stdout: command("x: Permission denied", failed) + said + complete, want: Replied},
		{name: "silently failing command", agent: Codex, stdout: command("", failed) + said + complete, want: Replied},
		{name: "reading a log about EROFS", agent: Codex, stdout: command("EROFS: read-only file system", passed) + said + complete, want: Replied},
		{name: "Node meets the sandbox", agent: Codex, stdout: command("EROFS: read-only file system, open", failed) + said + complete, want: Denied},
		{name: "veto on stderr only", agent: Codex, stdout: capture(Codex, "veto-hook"), want: Denied,
			stderr: "2026-12-25T16:17:08.281490Z ERROR codex_core::tools::router: error=Command blocked by PreToolUse hook: no\n"},
		{name: "failing command", agent: OpenCode, stdout: edit(t, capture(OpenCode, "tool"), `"exit":0`, `"exit":1`), want: Replied},
		{name: "failing tool", agent: OpenCode, stdout: edit(t, capture(OpenCode, "veto-rule"), "The user has specified a rule", "File not found"), want: Replied},
		{name: "failing command", agent: Pi, stdout: edit(t, capture(Pi, "tool"), `"isError":false`, `"isError":true`), want: Replied},
		{name: "malformed call", agent: Pi, stdout: edit(t, capture(Pi, "veto-hook"), "blocked by supervisor", "Tool bsh not found"), want: Replied},
		{name: "reply with a bad exit code", agent: Claude, stdout: capture(Claude, "tool"), exit: keeper.Result{ExitCode: 3}, want: Replied},
		{name: "killed after a reply", agent: Claude, stdout: capture(Claude, "tool"), exit: keeper.Result{ExitCode: -1, Signal: "killed"}, want: SystemAborted},
		{name: "crash after a denial", agent: OpenCode, stdout: capture(OpenCode, "default-perms"), exit: keeper.Result{ExitCode: 1}, want: SystemAborted},
		{name: "logged out", agent: Codex, stderr: "Not logged in\n", exit: keeper.Result{ExitCode: 1}, want: ProviderError, class: ClassAuth},
		{name: "unknown conversation", agent: OpenCode, stderr: "\x1b[91mError: \x1b[0mSession not found\n", exit: keeper.Result{ExitCode: 1}, want: SystemAborted},
	}
	for _, tt := range tests {
		if r := replay(turnOf(tt.agent), tt.stdout, tt.stderr, tt.exit); r.Outcome != tt.want || r.Class != tt.class {
			t.Errorf("%s, %s: got %+v, want %s", tt.agent, tt.name, r, tt.want)
		}
	}
}

func edit(t *testing.T, s, from, to string) string {
	t.Helper()
	if !strings.Contains(s, from) {
		t.Fatalf("the capture has no %q", from)
	}
	return strings.ReplaceAll(s, from, to)
}

func TestUsageIsCountedOnce(t *testing.T) {
	const unknown = -1
	perTurn := `"model_usage_since_last_result"`
	tests := []struct {
		name    string
		agent   Name
		stdout  string
		resumed bool
		in, out int64
		cost    float64
	}{
		{"tool", Claude, capture(Claude, "tool"), false, 2000, 100, 0.01},
		{"two results", Claude, capture(Claude, "background-task-ends"), false, 3000, 150, 0.015},
		{"two results, totals only", Claude, edit(t, capture(Claude, "background-task-ends"), perTurn, `"x"`), false, 3000, 150, 0.015},
		{"resumed", Claude, capture(Claude, "resume.turn2"), true, 1000, 50, 0.005},
		{"resumed, totals only", Claude, edit(t, capture(Claude, "resume.turn2"), perTurn, `"x"`), true, 1000, 50, unknown},
		{"refused key", Claude, capture(Claude, "http-401"), false, 0, 0, 0},
		{"tool", Codex, capture(Codex, "tool"), false, 2000, 100, unknown},
		{"cached", Codex, edit(t, capture(Codex, "tool"), `"cached_input_tokens":0`, `"cached_input_tokens":1500`), false, 500, 100, unknown},
		{"resumed", Codex, capture(Codex, "resume.turn2"), true, 1000, 50, unknown},
		{"tool", OpenCode, capture(OpenCode, "tool"), false, 2000, 100, 0.0075},
		{"unpriced model", OpenCode, edit(t, capture(OpenCode, "tool"), `"cost":0.00375`, `"cost":0`), false, 2000, 100, unknown},
		{"killed", OpenCode, capture(OpenCode, "sigterm"), false, 0, 0, unknown},
		{"tool", Pi, capture(Pi, "tool"), false, 2000, 100, 0.0075},
		{"after retries", Pi, capture(Pi, "retry-ok"), false, 1000, 50, 0.00375},
	}
	for _, tt := range tests {
		turn := turnOf(tt.agent)
		if tt.resumed {
			turn.Resume, turn.Prior = "c1", Usage{InputTokens: 1000, OutputTokens: 50}
		}
		u := replay(turn, tt.stdout, "", keeper.Result{}).Usage
		cost := float64(unknown)
		if u.CostUSD != nil {
			cost = *u.CostUSD
		}
		if u.InputTokens != tt.in || u.OutputTokens != tt.out || math.Abs(cost-tt.cost) > 1e-9 {
			t.Errorf("%s, %s: %+v at %v, want %d and %d at %v", tt.agent, tt.name, u, cost, tt.in, tt.out, tt.cost)
		}
	}
}

func TestUnknownCostSpreadsToASum(t *testing.T) {
	known, unknown := Usage{InputTokens: 1, CostUSD: new(0.5)}, Usage{InputTokens: 1}
	for _, sum := range []Usage{known.Add(unknown), unknown.Add(known), known.Add(unknown).Add(known)} {
		if sum.CostUSD != nil {
			t.Errorf("cost = %v, want unknown", *sum.CostUSD)
		}
	}
}

func TestRetriesAndHeartbeatsAreNotProgress(t *testing.T) {
	for _, tt := range []struct {
		agent    Name
		scenario string
		want     []Kind
		progress int
	}{
		{Claude, "long-tool", []Kind{KindStart, KindToolStart, KindHeartbeat, KindHeartbeat, KindToolEnd, KindText, KindUsage, KindEnd}, 3},
		{Codex, "hang", []Kind{KindStart, KindRetry}, 0},
	} {
		var kinds []Kind
		progress := 0
		turn := turnOf(tt.agent)
		turn.OnEvent = func(e Event) {
			kinds = append(kinds, e.Kind)
			if e.Progress() {
				progress++
			}
		}
		replay(turn, capture(tt.agent, tt.scenario), "", keeper.Result{})
		if !slices.Equal(kinds, tt.want) || progress != tt.progress {
			t.Errorf("%s: %v with %d of progress, want %v with %d", tt.agent, kinds, progress, tt.want, tt.progress)
		}
	}
}

func TestClassify(t *testing.T) {
	for message, want := range map[string]Class{
		"unexpected status 403 Forbidden":                          ClassAuth,
		"No API key found for anthropic":                           ClassAuth,
		"You've hit your usage limit":                              ClassRateLimited,
		"404: no such route":                                       ClassNotFound,
		"Model not found: x/y":                                     ClassNotFound,
		"stream disconnected before completion: idle timeout":      ClassTimeout,
		"API Error: 503 upstream":                                  ClassUnhealthy,
		"connect ECONNREFUSED 127.0.0.1:401":                       ClassNetwork,
		"API Error: 400 prompt is too long: 429 tokens over limit": ClassOther,
	} {
		if got := Classify(0, message); got != want {
			t.Errorf("%q is %s, want %s", message, got, want)
		}
	}
}

func TestSummaryNamesTheCauseInOneLine(t *testing.T) {
	for want, r := range map[string]Result{
		"denied a tool: Bash: openclaw doctor --fix (and 1 more)": replay(turnOf(Claude), capture(Claude, "default-perms"), "", keeper.Result{}),
		"usage limit: exceeded retry limit, last status: 429":     replay(turnOf(Codex), capture(Codex, "http-429"), "", keeper.Result{}),
		"before it finished: bad flag see --help":                 replay(turnOf(Pi), "", "bad flag\nsee --help\n", keeper.Result{ExitCode: 2}),
	} {
		if got := r.Summary(); !strings.Contains(got, want) {
			t.Errorf("summary %q lacks %q", got, want)
		}
	}
}
