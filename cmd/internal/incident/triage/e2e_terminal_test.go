//go:build unix

package triage_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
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
			w := e2etest.NewBroken(t, fake.Turn{Exit: 7})
			w.Uninstall(c.missing...)
			if c.agents != nil {
				w.Configure(map[string]any{"triage.agents": c.agents})
			}
			e2etest.WantText(t, w.StartOnTerminal(append([]string{"triage"}, c.args...)...).Wait(7), c.title)
			w.WantLaunches(1)
			l := w.Launch(1)
			if l.Agent != c.want || !l.Terminal || l.Dir != w.Home() || slices.Contains(l.Args, "--safe-mode") != (c.want == "claude") {
				t.Errorf("got %+v", l)
			}
			e2etest.WantText(t, l.Prompt, "invalid-config")
			e2etest.WantText(t, strings.Join(l.Env, "\n"), "OPENCLAW_STATE_DIR="+w.State(), "OPENCLAW_CONFIG_PATH="+w.Config(), "FAKE_STAGE=")
		})
	}
}

func TestTriageWarnsOfAnAgentThatNeverAsks(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	e2etest.Write(w.Bin("kimi"), "#!/bin/sh\necho \"given $1\"\n")
	before, _, started := strings.Cut(w.StartOnTerminal("triage", "--agent", "kimi").Wait(0), "given --prompt")
	if e2etest.WantText(t, before, "does not ask"); !started {
		t.Errorf("Kimi Code was not started:\n%s", before)
	}
}

func TestTriageStartsNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prepare func(*e2etest.World)
		args    []string
		exit    int
		say     string
	}{
		"json":            {args: []string{"--json"}, say: "suggestedCommands"},
		"non-interactive": {args: []string{"--non-interactive"}, say: "claude -p <"},
		"missing agent":   {args: []string{"--agent", "qwen"}, exit: 1, say: "qwen <"},
		"restricted":      {prepare: func(w *e2etest.World) { w.Configure(map[string]any{"triage.agents": []string{"pi"}}) }, say: "pi --print <"},
		"old Claude":      {prepare: func(w *e2etest.World) { e2etest.Write(w.Fake("help"), "--verbose") }, exit: 1, say: "claude -p <"},
		"cannot start": {
			prepare: func(w *e2etest.World) { e2etest.Write(w.Bin("pi"), "#!/missing\n") }, args: []string{"--agent", "pi"}, exit: 1, say: "pi --print <",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewBroken(t)
			if c.prepare != nil {
				c.prepare(w)
			}
			e2etest.WantText(t, w.StartOnTerminal(append([]string{"triage"}, c.args...)...).Wait(c.exit), c.say)
			w.WantLaunches(0)
		})
	}
	t.Run("no terminal", func(t *testing.T) {
		t.Parallel()
		w := e2etest.NewBroken(t)
		e2etest.WantText(t, w.Run("triage", "--agent", "claude"), "claude -p <")
		w.WantLaunches(0)
	})
}

func TestTriageHoldsTheClaimAndLeavesTheKeysToTheAgent(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Children: true, Chat: true})
	c := w.StartOnTerminal("triage")
	w.AwaitOutput(c.Process, "agent listens")
	c.Press("\x03")
	w.AwaitOutput(c.Process, "agent got interrupt")
	c.Press("\x1c")
	w.AwaitOutput(c.Process, "agent got quit")

	w.WantClaim(claims.Running)
	w.Run("once", "--repair")
	e2etest.WantText(t, w.StartOnTerminal("triage").Wait(0), "No agent was started", "claude -p <")
	w.WantLaunches(1)

	c.Press("thanks\r")
	e2etest.WantText(t, c.Wait(0), "agent read thanks")
	w.WantClaim(claims.Released)
	if !e2etest.Gone(w.Launch(1).Tree...) {
		t.Error("the agent's children outlived it")
	}
}

func TestTriageEndsWithItsAgent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end  func(*e2etest.Console)
		exit int
	}{
		"Ctrl-C":  {func(c *e2etest.Console) { c.Press("\x03") }, 130},
		"SIGTERM": {func(c *e2etest.Console) { c.Signal(syscall.SIGTERM) }, 143},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewBroken(t, fake.Turn{Children: true, Block: true})
			console := w.StartOnTerminal("triage")
			tree := w.Launch(1).Tree
			c.end(console)
			console.Wait(c.exit)
			w.WantClaim(claims.Released)
			if !e2etest.Gone(tree...) {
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
			w := e2etest.NewBroken(t, fake.Turn{Suspend: itself, Chat: true, Exit: 4})
			c := w.OnTerminal("sh", "-mc", "clawtriage triage; echo back in the shell; fg")
			if !itself {
				w.AwaitOutput(c.Process, "agent listens")
				c.Press("\x1a")
			}
			w.AwaitOutput(c.Process, "back in the shell")
			c.Press("again\r")
			e2etest.WantText(t, c.Wait(4), "agent read again")
		})
	}
}

func TestTriageRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	stty := e2etest.Must(exec.LookPath("stty"))
	e2etest.Write(w.Bin("pi"), "#!/bin/sh\n"+stty+" raw -echo && kill -KILL $$\n")
	script := `before=$($0 -g); clawtriage triage --agent pi; [ $? = 137 ] && [ "$before" = "$($0 -g)" ]`
	w.OnTerminal("sh", "-c", script, stty).Wait(0)
}

func TestTriageInAFolderThatIsGone(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t)
	e2etest.Must(0, os.Mkdir(w.Home("gone"), 0o700))
	w.OnTerminal("sh", "-c", `cd gone && $0 ../gone && exec clawtriage triage`, e2etest.Must(exec.LookPath("rmdir"))).Wait(0)
	if dir := w.Launch(1).Dir; dir != w.Home() {
		t.Errorf("the agent started in %s", dir)
	}
}

func TestTriageWithUnsavableFiles(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	e2etest.Must(0, os.RemoveAll(w.State("logs/support")))
	e2etest.Write(w.State("logs/support"), "a file, where the folder belongs")
	e2etest.WantText(t, w.StartOnTerminal("triage").Wait(0), "could not be saved")
	e2etest.WantText(t, w.Launch(1).Prompt, "OpenClaw")
	w.Uninstall("claude", "codex")
	e2etest.WantText(t, w.StartOnTerminal("triage").Wait(1), "could not be saved")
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
			w := e2etest.NewBroken(t, fake.Turn{Fix: true})
			if w.Configure(map[string]any{"repair.confirmSec": 600}); c.keys == "" {
				w.Configure(map[string]any{"repair.confirmSec": 0.1})
			}
			console := w.StartOnTerminal("once", "--repair")
			w.AwaitOutput(console.Process, "[Y/n]")
			if c.keys != "" {
				w.WantLaunches(0)
				console.Press(c.keys)
			}
			out := console.Wait(0)
			question, _, _ := strings.Cut(out, "[Y/n]")
			e2etest.WantText(t, question, "Claude Code", "tokens", ".md")
			if strings.Contains(out, "No answer") != (c.keys == "") {
				t.Errorf("the time-out is misreported:\n%s", out)
			}
			w.Want(c.state, c.attempts)
			w.WantLaunches(c.attempts)
		})
	}
}
