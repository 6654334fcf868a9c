//go:build unix

package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func TestTriageChoosesTheAgent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		missing, agents, args []string
		want, title           string
	}{
		"first":     {want: "claude", title: "Claude Code"},
		"next":      {missing: []string{"claude"}, want: "codex", title: "Codex"},
		"reordered": {agents: []string{"pi", "codex", "claude"}, want: "codex", title: "Codex"},
		"named":     {agents: []string{"claude"}, args: []string{"--agent", "codex"}, want: "codex", title: "Codex"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := brokenWorld(t, turn{Exit: 7})
			w.uninstall(c.missing...)
			if c.agents != nil {
				w.configure(map[string]any{"triage.agents": c.agents})
			}
			wantText(t, w.startOnTerminal(append([]string{"triage"}, c.args...)...).wait(7), c.title)
			w.wantLaunches(1)
			l := w.launch(1)
			if l.Agent != c.want || !l.Terminal || l.Dir != w.home() || slices.Contains(l.Args, "--safe-mode") != (c.want == "claude") {
				t.Errorf("got %+v", l)
			}
			wantText(t, l.Prompt, "invalid-config")
			wantText(t, strings.Join(l.Env, "\n"), "OPENCLAW_STATE_DIR="+w.state(), "OPENCLAW_CONFIG_PATH="+w.config(), "FAKE_STAGE=")
		})
	}
}

func TestTriageWarnsOfAnAgentThatNeverAsks(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t)
	write(w.bin("kimi"), "#!/bin/sh\necho \"given $1\"\n")
	before, _, started := strings.Cut(w.startOnTerminal("triage", "--agent", "kimi").wait(0), "given --prompt")
	if wantText(t, before, "does not ask"); !started {
		t.Errorf("Kimi Code was not started:\n%s", before)
	}
}

func TestTriageStartsNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prepare func(*world)
		args    []string
		exit    int
		say     string
	}{
		"json":            {args: []string{"--json"}, say: "suggestedCommands"},
		"non-interactive": {args: []string{"--non-interactive"}, say: "claude -p <"},
		"missing agent":   {args: []string{"--agent", "qwen"}, exit: 1, say: "qwen <"},
		"restricted":      {prepare: func(w *world) { w.configure(map[string]any{"triage.agents": []string{"pi"}}) }, say: "pi --print <"},
		"old Claude":      {prepare: func(w *world) { write(w.fake("help"), "--verbose") }, exit: 1, say: "claude -p <"},
		"cannot start": {
			prepare: func(w *world) { write(w.bin("pi"), "#!/missing\n") }, args: []string{"--agent", "pi"}, exit: 1, say: "pi --print <",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := brokenWorld(t)
			if c.prepare != nil {
				c.prepare(w)
			}
			wantText(t, w.startOnTerminal(append([]string{"triage"}, c.args...)...).wait(c.exit), c.say)
			w.wantLaunches(0)
		})
	}
	t.Run("no terminal", func(t *testing.T) {
		t.Parallel()
		w := brokenWorld(t)
		wantText(t, w.run("triage", "--agent", "claude"), "claude -p <")
		w.wantLaunches(0)
	})
}

func TestTriageHoldsTheClaimAndLeavesTheKeysToTheAgent(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Children: true, Chat: true})
	c := w.startOnTerminal("triage")
	w.awaitOutput(c.process, "agent listens")
	c.press("\x03")
	w.awaitOutput(c.process, "agent got interrupt")
	c.press("\x1c")
	w.awaitOutput(c.process, "agent got quit")

	w.wantClaim(claims.Running)
	w.run("once", "--repair")
	wantText(t, w.startOnTerminal("triage").wait(0), "No agent was started", "claude -p <")
	w.wantLaunches(1)

	c.press("thanks\r")
	wantText(t, c.wait(0), "agent read thanks")
	w.wantClaim(claims.Released)
	if !gone(w.launch(1).Tree...) {
		t.Error("the agent's children outlived it")
	}
}

func TestTriageEndsWithItsAgent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end  func(*console)
		exit int
	}{
		"Ctrl-C":  {func(c *console) { c.press("\x03") }, 130},
		"SIGTERM": {func(c *console) { c.signal(syscall.SIGTERM) }, 143},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := brokenWorld(t, turn{Children: true, Block: true})
			console := w.startOnTerminal("triage")
			tree := w.launch(1).Tree
			c.end(console)
			console.wait(c.exit)
			w.wantClaim(claims.Released)
			if !gone(tree...) {
				t.Error("the agent's children outlived it")
			}
		})
	}
}

func TestTriageIsSuspendedWithItsAgent(t *testing.T) {
	t.Parallel()
	for name, itself := range map[string]bool{"by the terminal": false, "by itself": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := brokenWorld(t, turn{Suspend: itself, Chat: true, Exit: 4})
			c := w.onTerminal("sh", "-mc", "clawtriage triage; echo back in the shell; fg")
			if !itself {
				w.awaitOutput(c.process, "agent listens")
				c.press("\x1a")
			}
			w.awaitOutput(c.process, "back in the shell")
			c.press("again\r")
			wantText(t, c.wait(4), "agent read again")
		})
	}
}

func TestTriageRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t)
	stty := must(exec.LookPath("stty"))
	write(w.bin("pi"), "#!/bin/sh\n"+stty+" raw -echo && kill -KILL $$\n")
	script := `before=$($0 -g); clawtriage triage --agent pi; [ $? = 137 ] && [ "$before" = "$($0 -g)" ]`
	w.onTerminal("sh", "-c", script, stty).wait(0)
}

func TestTriageInAFolderThatIsGone(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t)
	must(0, os.Mkdir(w.home("gone"), 0o700))
	w.onTerminal("sh", "-c", `cd gone && $0 ../gone && exec clawtriage triage`, must(exec.LookPath("rmdir"))).wait(0)
	if dir := w.launch(1).Dir; dir != w.home() {
		t.Errorf("the agent started in %s", dir)
	}
}

func TestTriageWithUnsavableFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	must(0, os.RemoveAll(w.state("logs/support")))
	write(w.state("logs/support"), "a file, where the folder belongs")
	wantText(t, w.startOnTerminal("triage").wait(0), "could not be saved")
	wantText(t, w.launch(1).Prompt, "OpenClaw")
	w.uninstall("claude", "codex")
	wantText(t, w.startOnTerminal("triage").wait(1), "could not be saved")
}

func TestRepairAsksOnATerminal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		keys     string
		state    incident.State
		attempts int
	}{
		"Enter":  {"\r", incident.Repaired, 1},
		"y":      {"y\r", incident.Repaired, 1},
		"n":      {"n\r", incident.HandedOff, 0},
		"silent": {"", incident.Repaired, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := brokenWorld(t, turn{Fix: true})
			if w.configure(map[string]any{"repair.confirmSec": 600}); c.keys == "" {
				w.configure(map[string]any{"repair.confirmSec": 0.1})
			}
			console := w.startOnTerminal("once", "--repair")
			w.awaitOutput(console.process, "[Y/n]")
			if c.keys != "" {
				w.wantLaunches(0)
				console.press(c.keys)
			}
			out := console.wait(0)
			question, _, _ := strings.Cut(out, "[Y/n]")
			wantText(t, question, "Claude Code", "tokens", ".md")
			if strings.Contains(out, "No answer") != (c.keys == "") {
				t.Errorf("the time-out is misreported:\n%s", out)
			}
			w.want(c.state, c.attempts)
			w.wantLaunches(c.attempts)
		})
	}
}
