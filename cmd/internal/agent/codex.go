package agent

import (
	"bytes"
	"cmp"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

type codex struct{}

func (codex) profile() profile {
	return profile{
		title:     "Codex",
		stdinArgs: []string{"exec", "--skip-git-repo-check", "-"},
		markers:   []string{"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_CI"},
	}
}

// codexWorkspace opens the network, since the sandbox blocks even loopback,
// which makes a healthy Gateway look down.
var codexWorkspace = []string{
	"--sandbox", "workspace-write", "--config", "sandbox_workspace_write.network_access=true", "--config", `approval_policy="never"`,
}

func (codex) launch(t Turn) (launch, error) {
	// Without this setting a refused connection is retried for ever. Unlike
	// --disable, it is accepted by releases that lack the feature.
	args := []string{"exec", "--json", "--skip-git-repo-check", "--config", "features.unbounded_connection_retries=false"}
	if t.Grant != nil {
		dirs, err := t.Grant.folders()
		if err != nil {
			return launch{}, err
		}
		args = append(args, codexWorkspace...)
		for _, dir := range dirs {
			// The sandbox can open only a folder that exists. One that we
			// cannot create, the agent could not have written either.
			if os.MkdirAll(dir, 0o700) == nil {
				args = append(args, "--add-dir", dir)
			}
		}
	}
	var env []string
	if t.gate != nil {
		guarded, guardEnv, err := guardCodex(t.gate)
		if err != nil {
			return launch{}, err
		}
		args, env = append(args, guarded...), guardEnv
	}
	d := &codexDecoder{rollout: newRollout(t)}
	if t.Resume != "" {
		args = append(args, "resume", t.Resume)
		d.counted = t.Prior
	}
	return launch{args: append(args, "-"), env: env, stdin: strings.NewReader(t.Prompt), stop: syscall.SIGTERM, decoder: d}, nil
}

type codexLine struct {
	Type, Message string
	Thread        string `json:"thread_id"`
	Error         struct{ Message string }
	Item          codexItem
	Usage         codexTotal
}

type codexItem struct {
	ID, Type, Status     string
	Text, Message        string
	Command, Tool, Query string
	Output               string `json:"aggregated_output"`
	ExitCode             *int   `json:"exit_code"`
	Changes              []struct{ Path string }
}

type codexDecoder struct {
	reply string // the latest message, unless a tool call followed it

	mu      sync.Mutex // guards what follows, which meter uses too
	thread  string
	counted Usage // the part of the conversation's running total already reported
	rollout *rollout
}

// count reports what is new in a running total.
func (d *codexDecoder) count(total codexTotal) Event {
	spent := total.beyond(d.counted)
	d.counted = d.counted.Add(spent)
	return Event{Kind: KindUsage, Usage: spent}
}

// meter holds back the cost of a request that may be the turn's last, so that no cap cuts a reply that is paid for.
func (d *codexDecoder) meter(isOver bool) []Event {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rollout.read(d.thread)
	total := d.rollout.goingOn
	if isOver {
		total = d.rollout.total
	}
	e := d.count(total)
	if e.goesOn = !isOver; e.Usage.Tokens() == 0 {
		return nil
	}
	return []Event{e}
}

func (d *codexDecoder) decode(line []byte) []Event {
	var l codexLine
	if !parse(line, &l) {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch l.Type {
	case "thread.started":
		d.thread = l.Thread
		return []Event{{Kind: KindStart, Conversation: l.Thread}}
	case "item.started", "item.completed":
		return d.item(l.Item, l.Type == "item.completed")
	case "item.updated":
		return []Event{{Kind: KindProgress}}
	case "error": // turn.failed follows if it was the last try
		return []Event{providerEvent(KindRetry, 0, l.Message)}
	case "turn.failed":
		return []Event{providerEvent(KindFailure, 0, l.Error.Message)}
	case "turn.completed":
		return []Event{d.count(l.Usage), {Kind: KindEnd, Text: d.reply}}
	}
	return nil
}

func (d *codexDecoder) item(item codexItem, completed bool) []Event {
	switch item.Type {
	case "agent_message":
		if completed {
			d.reply = item.Text
			return []Event{{Kind: KindText, Text: item.Text}}
		}
	case "reasoning":
		if completed {
			return []Event{reasoning(item.Text)}
		}
	case "error":
		return []Event{{Kind: KindNotice, Text: item.Message}}
	case "command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search":
		return d.tool(item, completed)
	}
	return []Event{{Kind: KindProgress}}
}

func (d *codexDecoder) tool(item codexItem, completed bool) []Event {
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
		return []Event{{Kind: KindToolStart, Call: item.ID, Tool: tool, Text: subject}}
	}
	failed := item.Status != "completed" && item.Status != ""
	events := []Event{{Kind: KindToolEnd, Call: item.ID, Tool: tool, Text: item.Output, Failed: failed}}
	if item.denied() {
		events = append(events, Event{Kind: KindDenied, Call: item.ID, Tool: tool, Text: subject})
	}
	return events
}

// sandboxRefusal is what a write outside the sandbox fails with: EROFS on Linux
// and EPERM on macOS. "Permission denied" is an ordinary failure.
var sandboxRefusal = lazyregexp.MustCompile(`(?i)read-only file ?system|\bEROFS\b|operation not permitted`)

// denied infers a refusal, since Codex reports most as plain failures: a patch
// that was valid but not applied, or a command that never ran or met the sandbox.
func (item codexItem) denied() bool {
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

func (d *codexDecoder) decodeStderr(line []byte) []Event {
	// The gate has reported its own vetoes.
	if m := routerRefusal.FindSubmatch(line); m != nil && !bytes.Contains(line, []byte(vetoPrefix)) {
		return []Event{{Kind: KindDenied, Text: string(m[1])}}
	}
	return nil
}
