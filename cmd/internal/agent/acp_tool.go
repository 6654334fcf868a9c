package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
)

// askWithin is how long a started tool has to ask, since agents announce it first.
const askWithin = time.Second

// An acpTool is a tool call, as far as it has been described.
type acpTool struct {
	call           guard.Call
	title          string
	started, asked bool
}

var acpKinds = map[acp.ToolKind]guard.Kind{
	acp.ToolKindRead: guard.Read, acp.ToolKindSearch: guard.Search, acp.ToolKindThink: guard.Todo, acp.ToolKindExecute: guard.Shell,
	acp.ToolKindEdit: guard.Edit, acp.ToolKindDelete: guard.Edit, acp.ToolKindMove: guard.Edit,
}

// describe adds what u says to its tool call, and returns that with the text of u's content.
func (c *acpClient) describe(u acpUpdate) (t *acpTool, output string) {
	if t = c.tools[u.ToolCallID]; t == nil {
		t = &acpTool{call: guard.Call{Tool: cmp.Or(u.Title, string(u.Kind)), Kind: guard.Other}}
		c.tools[u.ToolCallID] = t
	}
	if kind, ok := acpKinds[u.Kind]; ok {
		t.call.Kind = kind
	} else if c.openCode && t.call.Kind == guard.Other {
		t.call.Kind = toolKind(t.call.Tool)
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
	parse(u.RawInput, &in)
	parse(u.Content, &content)
	t.title = cmp.Or(u.Title, t.title)
	t.call.Command, t.call.Cwd = cmp.Or(acpCommand(in.Command), t.call.Command), cmp.Or(in.Workdir, in.Cwd, t.call.Cwd)
	paths := []string{in.Path, in.SnakePath}
	if len(in.Files) == 0 {
		in.Files = []file{in.file}
	}
	for _, f := range in.Files {
		paths = append(paths, f.FilePath, f.MovePath)
	}
	for _, m := range patchedFile.FindAllStringSubmatch(in.PatchText, -1) {
		paths = append(paths, strings.TrimSpace(m[1]))
	}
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

// acpCommand reads a command that is given as a script or as a list of arguments.
func acpCommand(raw json.RawMessage) (script string) {
	var argv []string
	if json.Unmarshal(raw, &argv) != nil {
		parse(raw, &script)
	}
	for _, arg := range argv {
		script += "'" + strings.ReplaceAll(arg, "'", `'\''`) + "' "
	}
	return script
}

func (t *acpTool) start(id string) []Event {
	if t.started {
		return nil
	}
	t.started = true
	subject := cmp.Or(t.call.Command, strings.Join(t.call.Paths, ", "), t.title)
	return []Event{{Kind: KindToolStart, Call: id, Tool: t.call.Tool, Text: subject}}
}

func (c *acpClient) toolUpdate(u acpUpdate) (events []Event) {
	id := u.ToolCallID
	if u.SessionUpdate == "tool_call" {
		events = c.flush()
	} else if c.tools[id] == nil {
		return nil // it has ended
	}
	t, output := c.describe(u)
	switch u.Status {
	case acp.ToolCallStatusInProgress:
		if !t.started && !c.openCode { // OpenCode was configured to ask, and may take longer to do so
			time.AfterFunc(askWithin, func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				if c.live && c.tools[id] == t {
					c.failIfUnasked(id, t)
				}
			})
		}
		return append(append(events, t.start(id)...), Event{Kind: KindProgress})
	case acp.ToolCallStatusCompleted, acp.ToolCallStatusFailed:
		failed := u.Status == acp.ToolCallStatusFailed
		if !failed || t.started && !c.openCode { // else it was rejected before it could ask
			c.failIfUnasked(id, t)
		}
		delete(c.tools, id)
		end := Event{Kind: KindToolEnd, Call: id, Tool: t.call.Tool, Text: output, Failed: failed}
		return slices.Concat(events, c.flush(), t.start(id), []Event{end})
	}
	return append(events, Event{Kind: KindProgress})
}

// failIfUnasked stops the turn if a tool ran without asking, and changes things or would
// have been refused. OpenCode does not ask about a script that runs no program.
func (c *acpClient) failIfUnasked(id string, t *acpTool) {
	g := c.turn.gate
	if g == nil || t.asked {
		return
	}
	t.asked = true
	p := c.turn.Guard
	unrestricted := p.Unsafe && !p.DryRun && !p.ReadOnly && !p.KeepServices
	changes := t.call.Kind == guard.Edit || t.call.Kind == guard.Shell && !c.openCode
	if !g.decide(id, t.call).Allow || changes && !unrestricted {
		g.fail("it ran " + c.out.clean(t.call.Tool, maxName) + " without asking: set it to ask before every tool")
	}
}

// serve answers the agent's requests. We offer no files and no terminal, so
// only a request for permission is known.
func (c *acpClient) serve(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	var request struct {
		ToolCall acpUpdate
		Options  []acp.PermissionOption
	}
	parse(params, &request)
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}
	if !c.live {
		return answer, nil
	}
	id := request.ToolCall.ToolCallID
	t, _ := c.describe(request.ToolCall)
	t.asked = true
	c.out.emit(append(c.flush(), t.start(id)...))
	// Never "always": the next call must ask too.
	want := acp.PermissionOptionKindRejectOnce
	if g := c.turn.gate; g == nil {
		c.out.emit([]Event{{Kind: KindDenied, Call: id, Tool: t.call.Tool, Text: t.title}})
	} else if g.decide(id, t.call).Allow {
		want = acp.PermissionOptionKindAllowOnce
	}
	if i := slices.IndexFunc(request.Options, func(o acp.PermissionOption) bool { return o.Kind == want }); i >= 0 {
		answer.Outcome = acp.NewRequestPermissionOutcomeSelected(request.Options[i].OptionId)
	}
	return answer, nil
}
