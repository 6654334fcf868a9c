package agent

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const never time.Duration = 0

// watchFor plays two hours to a watchdog with the default allowances. At each
// look the script gives the stream's new lines and the tree.
func watchFor(name Name, script func(look int) (string, treeSample)) time.Duration {
	_, out, err := turnOf(name).prepare()
	must(0, err)
	w := out.watchdog
	for look, start := 0, w.looked; time.Duration(look)*w.interval() < 2*time.Hour; look++ {
		lines, tree := script(look)
		must(fmt.Fprintln(out.stdout(), lines))
		at := time.Duration(look) * w.interval()
		if w.look(start.Add(at), func() treeSample { return tree }) != nil {
			return at
		}
	}
	return never
}

func codexCommand(event string, id int) string {
	return fmt.Sprintf(`{"type":"item.%s","item":{"id":"item_%d","type":"command_execution","command":"make"}}`+"\n", event, id)
}

func TestCompletedItemsWithWorkQueuedAreNeverAborted(t *testing.T) {
	t.Parallel()
	const gap = 58 // looks: just under five minutes
	got := watchFor(Codex, func(look int) (string, treeSample) {
		switch n := look / (2 * gap); look % (2 * gap) {
		case 0:
			return codexCommand("started", 2*n) + codexCommand("started", 2*n+1) + codexCommand("completed", 2*n), nil
		case gap:
			return codexCommand("completed", 2*n+1), nil
		}
		return "", nil
	})
	if got != never {
		t.Errorf("aborted after %s", got)
	}
}

func TestWhenSilenceIsAStall(t *testing.T) {
	t.Parallel()
	const (
		claudeTool = `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"a","name":"Bash"}]}}`
		heartbeat  = `{"type":"tool_progress"}`
		retry      = `{"type":"system","subtype":"api_retry","error_status":500}`
		step       = `{"type":"step_start"}`
	)
	using := func(agent, command float64) func(int) treeSample { // shares of a core; no command if negative
		return func(look int) treeSample {
			elapsed := float64(time.Duration(look) * 5 * time.Second)
			c := treeSample{1: {cpu: time.Duration(agent * elapsed)}}
			if command >= 0 {
				c[2] = processSample{cpu: time.Duration(command * elapsed), command: true}
			}
			return c
		}
	}
	idle := using(0.02, -1)
	spawning := func(look int) treeSample { return treeSample{2: {command: true}, int32(3 + look): {command: true}} }
	opened, closed := codexCommand("started", 1), codexCommand("started", 1)+codexCommand("completed", 1)
	for name, c := range map[string]struct {
		agent       Name
		first, then string
		tree        func(int) treeSample
		want        time.Duration
	}{
		"silent from the start":  {Pi, "", "", idle, DefaultStall},
		"silent after an item":   {Codex, closed, "", idle, DefaultStall},
		"one of two tools ended": {Codex, codexCommand("started", 2) + closed, "", idle, DefaultToolStall},
		"heartbeats":             {Claude, claudeTool, heartbeat, using(0.02, 0), DefaultToolStall},
		"retries":                {Claude, "", retry, using(1, -1), DefaultStall},
		"restarted steps":        {OpenCode, step, step, idle, DefaultStall},
		"streaming text":         {Claude, "", `{"type":"stream_event"}`, idle, never},
		"spinning":               {Codex, closed, "", using(1, -1), DefaultToolStall},
		"spinning in a tool":     {Codex, opened, "", using(1, 0), DefaultToolStall},
		"busy command":           {Codex, opened, "", using(0, 0.5), never},
		"spawning command":       {Codex, opened, "", spawning, never},
		"idle helper":            {Codex, closed, "", using(0, 0), DefaultStall},
		"busy helper":            {Codex, closed, "", using(0, 1), DefaultToolStall},
		"unreported tool":        {OpenCode, step, "", using(0.02, 0), DefaultToolStall},
		"unreported busy tool":   {OpenCode, step, "", using(0.02, 0.5), never},
	} {
		got := watchFor(c.agent, func(look int) (string, treeSample) {
			if look == 0 {
				return c.first, c.tree(look)
			}
			return c.then, c.tree(look)
		})
		if got != c.want {
			t.Errorf("%s: aborted after %s, want %s", name, got, c.want)
		}
	}
}

func TestOurOwnSuspensionIsNoStall(t *testing.T) {
	w := newWatchdog(turnOf(Pi), time.Time{})
	if stalled := w.look(time.Time{}.Add(time.Hour), func() treeSample { return nil }); stalled != nil {
		t.Error(stalled)
	}
}

func TestASilentAgentIsSystemAborted(t *testing.T) {
	t.Parallel()
	turn, _ := fake{Stdout: capture(Codex, "hang"), Hang: true}.turn(t, Codex)
	turn.Stall, turn.ToolStall = 100*time.Millisecond, 100*time.Millisecond
	r, err := Run(t.Context(), nil, turn)
	if err != nil || r.Outcome != SystemAborted || !strings.HasPrefix(r.Evidence[0], "stalled") || !needsPostMortem(r) {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestSampleHoldsOnlyTheTree(t *testing.T) {
	t.Parallel()
	child := exec.Command(must(os.Executable()))
	child.Env = fake{}.env()
	stdin := must(child.StdinPipe())
	must(0, child.Start())
	defer func() { _, _ = stdin.Close(), child.Wait() }()
	tree := sampleTree(t.Context(), os.Getpid())
	_, hasChild := tree[int32(child.Process.Pid)]
	_, hasParent := tree[int32(os.Getppid())]
	if !hasChild || hasParent || tree[int32(os.Getpid())].command {
		t.Errorf("got %v", tree)
	}
}
