// Package pi starts a turn of Pi, puts the guard in place, and decodes its output.
package pi

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

//go:embed guard.js
var guardScript string

// Driver is the [agent.Driver] of Pi.
type Driver struct{}

// Launch ignores the grant: Pi asks no permission for anything.
func (Driver) Launch(t agent.Turn) (agent.Launch, error) {
	args := []string{"--print", "--mode", "json"}
	if t.Resume != "" {
		args = append(args, "--session", t.Resume)
	}
	l := agent.Launch{Args: args, Stdin: strings.NewReader(t.Prompt), Decode: new(decoder).decode}
	if t.Gate() == nil {
		return l, nil
	}
	// Another extension could change a call after the guard has seen it.
	path, address, err := t.Gate().Script(guardScript)
	l.Args, l.Env, l.Stdin = append(args, "--no-extensions", "--extension", path), []string{address}, t.Gate().HoldPrompt()
	return l, err
}

type record struct {
	Type, ID, ErrorMessage string
	ToolCallID, ToolName   string
	Args                   agent.ToolInput
	Result                 struct{ Content json.RawMessage }
	IsError, Aborted       bool
	DurationMs             *float64
	Message                modelMessage
}

type modelMessage struct {
	Role, StopReason, ErrorMessage string
	Content                        json.RawMessage
	Usage                          struct {
		Input, Output, CacheRead, CacheWrite int64
		Cost                                 struct{ Total *float64 }
	}
}

type decoder struct {
	calls agent.OpenCalls
	// ending is what the latest assistant message means if no other follows.
	ending agent.Event
}

func (d *decoder) decode(line []byte) []agent.Event {
	var l record
	wire.Parse(line, &l)
	switch l.Type {
	case "session":
		return []agent.Event{{Kind: agent.KindStart, Conversation: l.ID}}
	case "message_update", "tool_execution_update":
		return []agent.Event{{Kind: agent.KindProgress}}
	case "message_end": // other events repeat the message and its usage
		if l.Message.Role == "assistant" {
			return d.message(l.Message)
		}
	case "tool_execution_start":
		return []agent.Event{d.calls.Start(l.ToolCallID, l.ToolName, l.Args)}
	case "tool_execution_end":
		return d.toolEnd(l)
	case "auto_retry_start":
		return []agent.Event{agent.ProviderEvent(agent.KindRetry, 0, l.ErrorMessage)}
	case "agent_settled":
		if l.Aborted {
			return []agent.Event{{Kind: agent.KindFailure, Text: "the run was interrupted"}}
		}
		return []agent.Event{cmp.Or(d.ending, agent.Event{Kind: agent.KindEnd})}
	}
	return nil
}

func (d *decoder) message(m modelMessage) []agent.Event {
	u := m.Usage
	events := []agent.Event{{Kind: agent.KindUsage, Usage: agent.Usage{
		InputTokens: u.Input, OutputTokens: u.Output, CacheReadTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite,
	}.Priced(u.Cost.Total)}}
	var blocks []struct{ Thinking string }
	wire.Parse(m.Content, &blocks)
	for _, block := range blocks {
		if block.Thinking != "" {
			events = append(events, agent.Reasoning(block.Thinking))
		}
	}
	text := wire.ContentText(m.Content)
	switch m.StopReason {
	case "error":
		d.ending = agent.ProviderEvent(agent.KindFailure, 0, m.ErrorMessage)
		return events
	case "aborted":
		d.ending = agent.Event{Kind: agent.KindFailure, Text: cmp.Or(m.ErrorMessage, "the request was interrupted")}
		return events
	case "toolUse":
		d.ending = agent.Event{Kind: agent.KindEnd}
	default:
		d.ending = agent.Event{Kind: agent.KindEnd, Text: text}
	}
	if text != "" {
		events = append(events, agent.Event{Kind: agent.KindText, Text: text})
	}
	return events
}

// unrunnable matches Pi's own reasons for not running a call.
var unrunnable = lazyregexp.MustCompile(
	`^(Validation failed for tool|Tool \S+ not found|Tool call .* was not executed|Operation aborted)`)

func (d *decoder) toolEnd(l record) []agent.Event {
	output := wire.ContentText(l.Result.Content)
	end := agent.Event{Kind: agent.KindToolEnd, Call: l.ToolCallID, Tool: l.ToolName, Text: output, Failed: l.IsError}
	// A call that ran has a duration. One that did not was malformed, or was
	// blocked by an extension in words of its own.
	if l.IsError && l.DurationMs == nil && !unrunnable.MatchString(end.Text) {
		return []agent.Event{end, d.calls.As(agent.KindDenied, l.ToolCallID)}
	}
	return []agent.Event{end}
}
