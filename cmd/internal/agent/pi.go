package agent

import (
	"cmp"
	"encoding/json"
	"strings"
	"syscall"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

type pi struct{}

func (pi) profile() profile {
	return profile{title: "Pi", stdinArgs: []string{"--print"}, markers: []string{"PI_CODING_AGENT", "PI_SESSION_ID"}}
}

// launch ignores the grant: Pi asks no permission for anything.
func (pi) launch(t Turn) (launch, error) {
	args := []string{"--print", "--mode", "json"}
	if t.Resume != "" {
		args = append(args, "--session", t.Resume)
	}
	l := launch{args: args, stdin: strings.NewReader(t.Prompt), stop: syscall.SIGTERM, decoder: &piDecoder{}}
	if t.gate == nil {
		return l, nil
	}
	// Another extension could change a call after the guard has seen it.
	path, address, err := t.gate.script(piScript)
	l.args, l.env, l.stdin = append(args, "--no-extensions", "--extension", path), []string{address}, t.gate.holdPrompt()
	return l, err
}

type piLine struct {
	Type, ID, ErrorMessage string
	ToolCallID, ToolName   string
	Args                   toolInput
	Result                 struct{ Content json.RawMessage }
	IsError, Aborted       bool
	DurationMs             *float64
	Message                piMessage
}

type piMessage struct {
	Role, StopReason, ErrorMessage string
	Content                        json.RawMessage
	Usage                          struct {
		Input, Output, CacheRead, CacheWrite int64
		Cost                                 struct{ Total *float64 }
	}
}

type piDecoder struct {
	calls openCalls
	// ending is what the latest assistant message means if no other follows.
	ending Event
}

func (d *piDecoder) decode(line []byte) []Event {
	var l piLine
	if !parse(line, &l) {
		return nil
	}
	switch l.Type {
	case "session":
		return []Event{{Kind: KindStart, Conversation: l.ID}}
	case "message_update", "tool_execution_update":
		return []Event{{Kind: KindProgress}}
	case "message_end": // other events repeat the message and its usage
		if l.Message.Role == "assistant" {
			return d.message(l.Message)
		}
	case "tool_execution_start":
		return []Event{d.calls.start(l.ToolCallID, l.ToolName, l.Args)}
	case "tool_execution_end":
		return d.toolEnd(l)
	case "auto_retry_start":
		return []Event{providerEvent(KindRetry, 0, l.ErrorMessage)}
	case "agent_settled":
		if l.Aborted {
			return []Event{{Kind: KindFailure, Text: "the run was interrupted"}}
		}
		return []Event{cmp.Or(d.ending, Event{Kind: KindEnd})}
	}
	return nil
}

func (d *piDecoder) message(m piMessage) []Event {
	u := m.Usage
	events := []Event{{Kind: KindUsage, Usage: Usage{
		InputTokens: u.Input, OutputTokens: u.Output, CacheReadTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite,
	}.priced(u.Cost.Total)}}
	var blocks []struct{ Thinking string }
	parse(m.Content, &blocks)
	for _, block := range blocks {
		if block.Thinking != "" {
			events = append(events, reasoning(block.Thinking))
		}
	}
	text := contentText(m.Content)
	switch m.StopReason {
	case "error":
		d.ending = providerEvent(KindFailure, 0, m.ErrorMessage)
		return events
	case "aborted":
		d.ending = Event{Kind: KindFailure, Text: cmp.Or(m.ErrorMessage, "the request was interrupted")}
		return events
	case "toolUse":
		d.ending = Event{Kind: KindEnd}
	default:
		d.ending = Event{Kind: KindEnd, Text: text}
	}
	if text != "" {
		events = append(events, Event{Kind: KindText, Text: text})
	}
	return events
}

// piUnrunnable matches Pi's own reasons for not running a call.
var piUnrunnable = lazyregexp.MustCompile(
	`^(Validation failed for tool|Tool \S+ not found|Tool call .* was not executed|Operation aborted)`)

func (d *piDecoder) toolEnd(l piLine) []Event {
	end := Event{Kind: KindToolEnd, Call: l.ToolCallID, Tool: l.ToolName, Text: contentText(l.Result.Content), Failed: l.IsError}
	// A call that ran has a duration. One that did not was malformed, or was
	// blocked by an extension in words of its own.
	if l.IsError && l.DurationMs == nil && !piUnrunnable.MatchString(end.Text) {
		return []Event{end, d.calls.as(KindDenied, l.ToolCallID)}
	}
	return []Event{end}
}
