package embedded

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
	"github.com/clawtriage/clawtriage/redact"
)

// maxOutput is how many bytes of a tool's output the model gets.
const maxOutput = 16 << 10

type toolName string

const (
	toolRead  toolName = "read"
	toolWrite toolName = "write"
	toolEdit  toolName = "edit"
	toolShell toolName = "shell"
)

type schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
}

func text(description string) schema   { return schema{Type: "string", Description: description} }
func number(description string) schema { return schema{Type: "integer", Description: description} }

func object(properties map[string]schema, required ...string) schema {
	return schema{Type: "object", Properties: properties, Required: required}
}

var pathSchema = text("Absolute, or relative to the working folder. It may start with ~/ or $OPENCLAW_STATE_DIR.")

// A function is a tool as all the APIs but Anthropic's declare one.
type function struct {
	Name        toolName `json:"name"`
	Description string   `json:"description"`
	Parameters  schema   `json:"parameters"`
}

var functions = []function{
	{toolRead, "Read a text file. In all tool output, secrets show as " + placeholder +
		" and two folders as ~ and $OPENCLAW_STATE_DIR; the files hold the real values.",
		object(map[string]schema{"path": pathSchema, "offset": number("The first line to show, from 1.")}, "path")},
	{toolWrite, "Create a file, or replace one that holds no hidden values.",
		object(map[string]schema{"path": pathSchema, "content": text("The whole file.")}, "path", "content")},
	{toolEdit, "Replace one passage of a file. Keep " + placeholder + " out of both texts: edit on either side of it.",
		object(map[string]schema{"path": pathSchema, "old": text("Text that occurs exactly once."),
			"new": text("What takes its place.")}, "path", "old", "new")},
	{toolShell, "Run a " + shell.Interpreter("")[0] + " command with no terminal and no input. Whatever it leaves running is ended.",
		object(map[string]schema{"command": text("The command."), "timeout": number(fmt.Sprintf(
			"Seconds to wait: %.0f by default, %.0f at most.", commandLimit.Seconds(), maxCommandLimit.Seconds()))}, "command")},
}

// arguments are those of all tools. Content and New may be empty, but not absent.
type arguments struct {
	Path, Old, Command string
	Content, New       *string
	Offset, Timeout    int
}

// A denial is a call that is not allowed, as opposed to one that failed.
type denial string

func (d denial) Error() string { return "refused: " + string(d) }

// answer runs a call, reports it, and returns its redacted output.
func (l *loop) answer(ctx context.Context, c call) message {
	l.calls++
	if l.overLimit() {
		return message{Role: roleTool, Answers: c.ID, Failed: true,
			Text: "Not run: you have no tool calls left. Give your final reply now."}
	}
	var args arguments
	err := json.Unmarshal(c.Input, &args)
	event := agent.Event{Kind: agent.KindToolStart, Tool: string(c.Tool), Call: c.ID, Text: cmp.Or(args.Command, args.Path)}
	l.emit(event)
	var output string
	if err == nil {
		err = l.permit(c, args)
	}
	if err == nil {
		output, err = l.use(ctx, c.Tool, args)
	}
	if _, ok := errors.AsType[denial](err); ok {
		event.Kind = agent.KindDenied
		l.emit(event)
	}
	if err != nil {
		output = strings.TrimLeft(output+"\n", "\n") + err.Error()
	}
	output = redact.Clip(l.redactor.text(output), maxOutput)
	if strings.TrimSpace(output) == "" {
		output = "(no output)"
	}
	event.Kind, event.Text, event.Failed = agent.KindToolEnd, output, err != nil
	l.emit(event)
	return message{Role: roleTool, Answers: c.ID, Text: output, Failed: err != nil}
}

// permit asks the turn's guard, which reports a veto itself.
func (l *loop) permit(c call, args arguments) error {
	if !l.Guarded {
		return nil
	}
	subject := map[string]string{"path": l.redactor.expand(args.Path)}
	if c.Tool == toolShell {
		subject = map[string]string{"command": args.Command}
	}
	use := agent.ToolUse{ID: c.ID, Tool: cmp.Or(string(c.Tool), "unnamed"), Input: encode(subject)}
	if d := agent.Ask(use); !d.Allow {
		return errors.New(d.Reason)
	}
	return nil
}

func (l *loop) use(ctx context.Context, tool toolName, args arguments) (string, error) {
	files := files{roots: l.Roots, stores: l.Stores, redactor: l.redactor}
	switch {
	case tool == toolRead && args.Path != "":
		return files.read(args.Path, args.Offset)
	case tool == toolWrite && args.Path != "" && args.Content != nil:
		return files.write(args.Path, *args.Content)
	case tool == toolEdit && args.Path != "" && args.Old != "" && args.New != nil:
		return files.edit(args.Path, args.Old, *args.New)
	case tool == toolShell && args.Command != "":
		return l.shell(ctx, args.Command, args.Timeout)
	}
	for _, spec := range functions {
		if spec.Name == tool {
			return "", fmt.Errorf("%s needs a JSON object with: %s", tool, strings.Join(spec.Parameters.Required, ", "))
		}
	}
	return "", fmt.Errorf("there is no tool %q", tool)
}
