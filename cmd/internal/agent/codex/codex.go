// Package codex starts a turn of Codex, puts the guard in place, and decodes its output.
package codex

import (
	"bytes"
	"cmp"
	"os"
	"strings"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// Driver is the [agent.Driver] of Codex.
type Driver struct{}

// workspace opens the network, since the sandbox blocks even loopback,
// which makes a healthy Gateway look down.
var workspace = []string{
	"--sandbox", "workspace-write", "--config", "sandbox_workspace_write.network_access=true", "--config", `approval_policy="never"`,
}

func (Driver) Launch(t agent.Turn) (agent.Launch, error) {
	// Without this setting a refused connection is retried for ever. Unlike
	// --disable, it is accepted by releases that lack the feature.
	args := []string{"exec", "--json", "--skip-git-repo-check", "--config", "features.unbounded_connection_retries=false"}
	if t.Grant != nil {
		dirs, err := t.Grant.Folders()
		if err != nil {
			return agent.Launch{}, err
		}
		args = append(args, workspace...)
		for _, dir := range dirs {
			// The sandbox can open only a folder that exists. One that we
			// cannot create, the agent could not have written either.
			if os.MkdirAll(dir, 0o700) == nil {
				args = append(args, "--add-dir", dir)
			}
		}
	}
	d := &decoder{rollout: newRollout(t)}
	l := agent.Launch{Stdin: strings.NewReader(t.Prompt), Decode: d.decode, DecodeStderr: decodeStderr, Meter: d.meter}
	if t.Gate() != nil {
		guarded, env, err := guardOptions(t.Gate())
		if err != nil {
			return agent.Launch{}, err
		}
		args, l.Env = append(args, guarded...), env
	}
	if t.Resume != "" {
		args = append(args, "resume", t.Resume)
		d.counted = t.Prior
	}
	l.Args = append(args, "-")
	return l, nil
}

type record struct {
	Type, Message string
	Thread        string `json:"thread_id"`
	Error         struct{ Message string }
	Item          streamItem
	Usage         runningTotal
}

type streamItem struct {
	ID, Type, Status     string
	Text, Message        string
	Command, Tool, Query string
	Output               string `json:"aggregated_output"`
	ExitCode             *int   `json:"exit_code"`
	Changes              []struct{ Path string }
}

type decoder struct {
	reply string // the latest message, unless a tool call followed it

	mu      sync.Mutex // guards what follows, which meter uses too
	thread  string
	counted agent.Usage // the part of the conversation's running total already reported
	rollout *rollout
}

// count reports what is new in a running total.
func (d *decoder) count(total runningTotal) agent.Event {
	spent := total.beyond(d.counted)
	d.counted = d.counted.Add(spent)
	return agent.Event{Kind: agent.KindUsage, Usage: spent}
}

// meter holds back the cost of a request that may be the turn's last, so that no cap cuts a reply that is paid for.
func (d *decoder) meter(isOver bool) []agent.Event {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rollout.read(d.thread)
	total := d.rollout.goingOn
	if isOver {
		total = d.rollout.total
	}
	e := d.count(total)
	e.GoesOn = !isOver
	if e.Usage.Tokens() == 0 {
		return nil
	}
	return []agent.Event{e}
}

func (d *decoder) decode(line []byte) []agent.Event {
	var l record
	wire.Parse(line, &l)
	d.mu.Lock()
	defer d.mu.Unlock()
	switch l.Type {
	case "thread.started":
		d.thread = l.Thread
		return []agent.Event{{Kind: agent.KindStart, Conversation: l.Thread}}
	case "item.started", "item.completed":
		return d.item(l.Item, l.Type == "item.completed")
	case "item.updated":
		return []agent.Event{{Kind: agent.KindProgress}}
	case "error": // turn.failed follows if it was the last try
		return []agent.Event{agent.ProviderEvent(agent.KindRetry, 0, l.Message)}
	case "turn.failed":
		return []agent.Event{agent.ProviderEvent(agent.KindFailure, 0, l.Error.Message)}
	case "turn.completed":
		return []agent.Event{d.count(l.Usage), {Kind: agent.KindEnd, Text: d.reply}}
	}
	return nil
}

func (d *decoder) item(item streamItem, completed bool) []agent.Event {
	switch item.Type {
	case "agent_message":
		if completed {
			d.reply = item.Text
			return []agent.Event{{Kind: agent.KindText, Text: item.Text}}
		}
	case "reasoning":
		if completed {
			return []agent.Event{agent.Reasoning(item.Text)}
		}
	case "error":
		return []agent.Event{{Kind: agent.KindNotice, Text: item.Message}}
	case "command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search":
		return d.tool(item, completed)
	}
	return []agent.Event{{Kind: agent.KindProgress}}
}

func (d *decoder) tool(item streamItem, completed bool) []agent.Event {
	paths := make([]string, len(item.Changes))
	for i, change := range item.Changes {
		paths[i] = change.Path
	}
	subject := cmp.Or(item.Command, item.Query, strings.Join(paths, ", "))
	tool := cmp.Or(item.Tool, strings.TrimSuffix(item.Type, "_execution"))
	// A command left running may complete after the reply, and does not undo it.
	if !completed || item.Type != "command_execution" {
		d.reply = ""
	}
	if !completed {
		return []agent.Event{{Kind: agent.KindToolStart, Call: item.ID, Tool: tool, Text: subject}}
	}
	failed := item.Status != "completed" && item.Status != ""
	events := []agent.Event{{Kind: agent.KindToolEnd, Call: item.ID, Tool: tool, Text: item.Output, Failed: failed}}
	if item.denied() {
		events = append(events, agent.Event{Kind: agent.KindDenied, Call: item.ID, Tool: tool, Text: subject})
	}
	return events
}

// sandboxRefusal is what a write outside the sandbox fails with: EROFS on Linux
// and EPERM on macOS. "Permission denied" is an ordinary failure.
var sandboxRefusal = lazyregexp.MustCompile(`(?i)read-only file ?system|\bEROFS\b|operation not permitted`)

// denied infers a refusal, since Codex reports most as plain failures: a patch
// that was valid but not applied, or a command that never ran or met the sandbox.
func (item streamItem) denied() bool {
	if item.Status != "failed" {
		return item.Status == "declined"
	}
	if item.Type == "command_execution" {
		return item.ExitCode == nil && item.Output == "" || sandboxRefusal.MatchString(item.Output)
	}
	return item.Type == "file_change"
}

// routerRefusal matches the refusals for which Codex emits no item.
var routerRefusal = lazyregexp.MustCompile(
	`^\S+ +ERROR codex_core::tools::router: error=((?:[\w ]+ blocked by PreToolUse hook|patch rejected).*)`)

func decodeStderr(line []byte) []agent.Event {
	// The gate has reported its own vetoes.
	if m := routerRefusal.FindSubmatch(line); m != nil && !bytes.Contains(line, []byte(agent.VetoPrefix)) {
		return []agent.Event{{Kind: agent.KindDenied, Text: string(m[1])}}
	}
	return nil
}
