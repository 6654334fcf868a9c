package agent

import (
	"cmp"
	"strings"
	"syscall"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

type openCode struct{}

func (openCode) profile() profile {
	return profile{title: "OpenCode", stdinArgs: []string{"run"}, markers: []string{"OPENCODE", "OPENCODE_PID"}, hiddenTools: true}
}

func (openCode) launch(t Turn) (launch, error) {
	l := launch{
		args:    []string{"run", "--format", "json", "--thinking"},
		stdin:   strings.NewReader(t.Prompt),
		stop:    syscall.SIGTERM,
		decoder: &openCodeDecoder{},
	}
	if t.Resume != "" {
		l.args = append(l.args, "--session", t.Resume)
	} else {
		// Naming the conversation saves a model call that the stream never counts.
		l.args = append(l.args, "--title", "clawtriage")
	}
	config := envValue(t.Env, openCodeConfigEnv)
	var err error
	if t.Grant != nil {
		if config, err = openCodeConfig(config, t.Grant); err != nil {
			return launch{}, err
		}
		l.env = []string{openCodeConfigEnv + "=" + config}
	}
	if t.gate != nil {
		l.stdin = t.gate.holdPrompt()
		l.env, err = guardOpenCode(t.gate, config)
	}
	return l, err
}

type openCodeLine struct {
	Type, SessionID string
	Error           struct {
		Name string
		Data struct {
			Message    string
			StatusCode int
		}
	}
	Part openCodePart
}

type openCodePart struct {
	Text, Tool, CallID, Reason string
	State                      struct {
		Status, Output, Error string
		Input                 toolInput
		Metadata              struct{ Exit int }
	}
	Cost   *float64
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

type openCodeDecoder struct {
	started bool
	inStep  bool
	reply   string // this step's latest text, unless a tool call followed it
}

func (d *openCodeDecoder) decode(line []byte) (events []Event) {
	var l openCodeLine
	if !parse(line, &l) {
		return nil
	}
	if !d.started && l.SessionID != "" {
		d.started = true
		events = append(events, Event{Kind: KindStart, Conversation: l.SessionID})
	}
	switch l.Type {
	case "step_start":
		e := Event{Kind: KindProgress}
		if d.inStep {
			e = Event{Kind: KindRetry, Text: "the request was started again"}
		}
		d.inStep, d.reply = true, ""
		events = append(events, e)
	case "reasoning":
		events = append(events, reasoning(l.Part.Text))
	case "text":
		d.reply = l.Part.Text
		events = append(events, Event{Kind: KindText, Text: l.Part.Text})
	case "tool_use":
		d.reply = ""
		events = append(events, l.Part.toolEvents()...)
	case "step_finish":
		d.inStep = false
		t := l.Part.Tokens
		events = append(events, Event{Kind: KindUsage, Usage: Usage{
			InputTokens: t.Input, OutputTokens: t.Output + t.Reasoning,
			CacheReadTokens: t.Cache.Read, CacheWriteTokens: t.Cache.Write,
		}.priced(l.Part.Cost)})
		// No event closes the run. A step that asks for no tool is the last,
		// unless another follows.
		if l.Part.Reason != "tool-calls" {
			events = append(events, Event{Kind: KindEnd, Text: d.reply})
		} else {
			events = append(events, Event{Kind: KindProgress})
		}
	case "error":
		message := cmp.Or(l.Error.Data.Message, l.Error.Name)
		failure := Event{Kind: KindFailure, Text: message}
		if l.Error.Name != "MessageAbortedError" {
			failure.Class = Classify(l.Error.Data.StatusCode, message+"\n"+l.Error.Name)
		}
		events = append(events, failure)
	}
	return events
}

var openCodeRefusal = lazyregexp.MustCompile(`^The user (rejected permission|has specified a rule)`)

func (p openCodePart) toolEvents() []Event {
	s := p.State
	events := []Event{{
		Kind: KindToolEnd, Call: p.CallID, Tool: p.Tool,
		Text: cmp.Or(s.Error, s.Output), Failed: s.Status == "error" || s.Metadata.Exit != 0,
	}}
	if openCodeRefusal.MatchString(s.Error) {
		events = append(events, Event{Kind: KindDenied, Call: p.CallID, Tool: p.Tool, Text: s.Input.subject()})
	}
	return events
}
