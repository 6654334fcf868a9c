package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
)

// askWithin is how long a started tool has to ask, since agents announce it first.
const askWithin = time.Second

// A toolCall is a tool call, as far as it has been described.
type toolCall struct {
	call           guard.Call
	title          string
	started, asked bool
}

var kinds = map[sdk.ToolKind]guard.Kind{
	sdk.ToolKindRead: guard.Read, sdk.ToolKindSearch: guard.Search, sdk.ToolKindThink: guard.Todo, sdk.ToolKindExecute: guard.Shell,
	sdk.ToolKindEdit: guard.Edit, sdk.ToolKindDelete: guard.Edit, sdk.ToolKindMove: guard.Edit,
}

// describe adds what u says to its tool call, and returns that with the text of u's content.
func (c *client) describe(u sessionUpdate) (t *toolCall, output string) {
	t = c.tools[u.ToolCallID]
	if t == nil {
		t = &toolCall{call: guard.Call{Tool: cmp.Or(u.Title, string(u.Kind)), Kind: guard.Other}}
		c.tools[u.ToolCallID] = t
	}
	if kind, ok := kinds[u.Kind]; ok {
		t.call.Kind = kind
	} else if c.openCode && t.call.Kind == guard.Other {
		t.call.Kind = agent.ToolKind(t.call.Tool)
	}
	type file struct{ FilePath, MovePath string }
	var in struct {
		Command            json.RawMessage
		Cwd, Workdir, Path string
		SnakePath          string `json:"file_path"`
		ParentDir          string // OpenCode lists it beside a file outside its folder
		PatchText          string
		file
		Files []file
	}
	var content []struct {
		Path    string // a diff's
		Content struct{ Text string }
	}
	wire.Parse(u.RawInput, &in)
	wire.Parse(u.Content, &content)
	t.title = cmp.Or(u.Title, t.title)
	t.call.Command, t.call.Cwd = cmp.Or(commandOf(in.Command), t.call.Command), cmp.Or(in.Workdir, in.Cwd, t.call.Cwd)
	paths := []string{in.Path, in.SnakePath}
	if len(in.Files) == 0 {
		in.Files = []file{in.file}
	}
	for _, f := range in.Files {
		paths = append(paths, f.FilePath, f.MovePath)
	}
	paths = append(paths, agent.PatchedFiles(in.PatchText)...)
	for _, l := range u.Locations {
		paths = append(paths, l.Path)
	}
	for _, item := range content {
		paths, output = append(paths, item.Path), output+item.Content.Text
	}
	for _, path := range paths {
		if path != "" && path != in.ParentDir && t.call.Kind != guard.Shell && !slices.Contains(t.call.Paths, path) {
			t.call.Paths = append(t.call.Paths, path)
		}
	}
	return t, output
}

// commandOf reads a command that is given as a script or as a list of arguments.
func commandOf(raw json.RawMessage) (script string) {
	var argv []string
	if json.Unmarshal(raw, &argv) != nil {
		wire.Parse(raw, &script)
	}
	for _, arg := range argv {
		script += "'" + strings.ReplaceAll(arg, "'", `'\''`) + "' "
	}
	return script
}

func (t *toolCall) start(id string) []agent.Event {
	if t.started {
		return nil
	}
	t.started = true
	subject := cmp.Or(t.call.Command, strings.Join(t.call.Paths, ", "), t.title)
	return []agent.Event{{Kind: agent.KindToolStart, Call: id, Tool: t.call.Tool, Text: subject}}
}

func (c *client) toolUpdate(u sessionUpdate) (events []agent.Event) {
	id := u.ToolCallID
	if u.SessionUpdate == "tool_call" {
		events = c.flush()
	} else if c.tools[id] == nil {
		return nil // it has ended
	}
	t, output := c.describe(u)
	switch u.Status {
	case sdk.ToolCallStatusInProgress:
		if !t.started && !c.openCode { // OpenCode was configured to ask, and may take longer to do so
			time.AfterFunc(askWithin, func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				if c.live && c.tools[id] == t {
					c.failIfUnasked(id, t)
				}
			})
		}
		return append(append(events, t.start(id)...), agent.Event{Kind: agent.KindProgress})
	case sdk.ToolCallStatusCompleted, sdk.ToolCallStatusFailed:
		failed := u.Status == sdk.ToolCallStatusFailed
		if !failed || t.started && !c.openCode { // else it was rejected before it could ask
			c.failIfUnasked(id, t)
		}
		delete(c.tools, id)
		end := agent.Event{Kind: agent.KindToolEnd, Call: id, Tool: t.call.Tool, Text: output, Failed: failed}
		return slices.Concat(events, c.flush(), t.start(id), []agent.Event{end})
	}
	return append(events, agent.Event{Kind: agent.KindProgress})
}

// failIfUnasked stops the turn if a tool ran without asking, and changes things or would
// have been refused. OpenCode does not ask about a script that runs no program.
func (c *client) failIfUnasked(id string, t *toolCall) {
	g := c.turn.Gate()
	if g == nil || t.asked {
		return
	}
	t.asked = true
	p := c.turn.Guard
	unrestricted := p.Unsafe && !p.DryRun && !p.ReadOnly && !p.KeepServices
	changes := t.call.Kind == guard.Edit || t.call.Kind == guard.Shell && !c.openCode
	if !g.Decide(id, t.call).Allow || changes && !unrestricted {
		g.Fail("it ran " + c.out.Clean(t.call.Tool, agent.MaxName) + " without asking: set it to ask before every tool")
	}
}

// serve answers the agent's requests. We offer no files and no terminal, so
// only a request for permission is known.
func (c *client) serve(_ context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	if method != sdk.ClientMethodSessionRequestPermission {
		return nil, sdk.NewMethodNotFound(method)
	}
	var request struct {
		ToolCall sessionUpdate
		Options  []sdk.PermissionOption
	}
	wire.Parse(params, &request)
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := sdk.RequestPermissionResponse{Outcome: sdk.NewRequestPermissionOutcomeCancelled()}
	if !c.live {
		return answer, nil
	}
	id := request.ToolCall.ToolCallID
	t, _ := c.describe(request.ToolCall)
	t.asked = true
	c.out.Emit(append(c.flush(), t.start(id)...))
	// Never "always": the next call must ask too.
	want := sdk.PermissionOptionKindRejectOnce
	if g := c.turn.Gate(); g == nil {
		c.out.Emit([]agent.Event{{Kind: agent.KindDenied, Call: id, Tool: t.call.Tool, Text: t.title}})
	} else if g.Decide(id, t.call).Allow {
		want = sdk.PermissionOptionKindAllowOnce
	}
	if i := slices.IndexFunc(request.Options, func(o sdk.PermissionOption) bool { return o.Kind == want }); i >= 0 {
		answer.Outcome = sdk.NewRequestPermissionOutcomeSelected(request.Options[i].OptionId)
	}
	return answer, nil
}
