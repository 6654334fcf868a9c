// Package opencode starts a turn of OpenCode, puts the guard in place, and decodes its output.
package opencode

import (
	"cmp"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// Driver is the [agent.Driver] of OpenCode.
type Driver struct{}

func (Driver) Launch(t agent.Turn) (agent.Launch, error) {
	l := agent.Launch{
		Args:   []string{"run", "--format", "json", "--thinking"},
		Stdin:  strings.NewReader(t.Prompt),
		Decode: new(decoder).decode,
	}
	if t.Resume != "" {
		l.Args = append(l.Args, "--session", t.Resume)
	} else {
		// Naming the conversation saves a model call that the stream never counts.
		l.Args = append(l.Args, "--title", "clawtriage")
	}
	config := t.Env.Get(configEnv)
	var err error
	if t.Grant != nil {
		if config, err = withGrant(config, t.Grant); err != nil {
			return agent.Launch{}, err
		}
		l.Env = []string{configEnv + "=" + config}
	}
	if t.Gate() != nil {
		l.Stdin = t.Gate().HoldPrompt()
		l.Env, err = guardEnv(t.Gate(), config)
	}
	return l, err
}

type record struct {
	Type, SessionID string
	Error           struct {
		Name string
		Data struct {
			Message    string
			StatusCode int
		}
	}
	Part part
}

type part struct {
	Text, Tool, CallID, Reason string
	State                      struct {
		Status, Output, Error string
		Input                 agent.ToolInput
		Metadata              struct{ Exit int }
	}
	Cost   *float64
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

type decoder struct {
	started bool
	inStep  bool
	reply   string // this step's latest text, unless a tool call followed it
}

func (d *decoder) decode(line []byte) (events []agent.Event) {
	var l record
	wire.Parse(line, &l)
	if !d.started && l.SessionID != "" {
		d.started = true
		events = append(events, agent.Event{Kind: agent.KindStart, Conversation: l.SessionID})
	}
	switch l.Type {
	case "step_start":
		e := agent.Event{Kind: agent.KindProgress}
		if d.inStep {
			e = agent.Event{Kind: agent.KindRetry, Text: "the request was started again"}
		}
		d.inStep, d.reply = true, ""
		events = append(events, e)
	case "reasoning":
		events = append(events, agent.Reasoning(l.Part.Text))
	case "text":
		d.reply = l.Part.Text
		events = append(events, agent.Event{Kind: agent.KindText, Text: l.Part.Text})
	case "tool_use":
		d.reply = ""
		events = append(events, l.Part.toolEvents()...)
	case "step_finish":
		d.inStep = false
		t := l.Part.Tokens
		events = append(events, agent.Event{Kind: agent.KindUsage, Usage: agent.Usage{
			InputTokens: t.Input, OutputTokens: t.Output + t.Reasoning,
			CacheReadTokens: t.Cache.Read, CacheWriteTokens: t.Cache.Write,
		}.Priced(l.Part.Cost)})
		// No event closes the run. A step that asks for no tool is the last,
		// unless another follows.
		if l.Part.Reason != "tool-calls" {
			events = append(events, agent.Event{Kind: agent.KindEnd, Text: d.reply})
		} else {
			events = append(events, agent.Event{Kind: agent.KindProgress})
		}
	case "error":
		message := cmp.Or(l.Error.Data.Message, l.Error.Name)
		failure := agent.Event{Kind: agent.KindFailure, Text: message}
		if l.Error.Name != "MessageAbortedError" {
			failure.Class = agent.Classify(l.Error.Data.StatusCode, message+"\n"+l.Error.Name)
		}
		events = append(events, failure)
	}
	return events
}

var refusal = lazyregexp.MustCompile(`^The user (rejected permission|has specified a rule)`)

func (p part) toolEvents() []agent.Event {
	s := p.State
	events := []agent.Event{{
		Kind: agent.KindToolEnd, Call: p.CallID, Tool: p.Tool,
		Text: cmp.Or(s.Error, s.Output), Failed: s.Status == "error" || s.Metadata.Exit != 0,
	}}
	if refusal.MatchString(s.Error) {
		events = append(events, agent.Event{Kind: agent.KindDenied, Call: p.CallID, Tool: p.Tool, Text: s.Input.Subject()})
	}
	return events
}
