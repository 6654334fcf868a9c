package claude

import (
	"encoding/json"
	"fmt"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
)

// control guards Claude Code over its control channel, since --safe-mode
// turns off every other kind of hook.
type control struct {
	next    func(line []byte) []agent.Event // the decoder of an unguarded turn
	gate    *agent.Gate
	allowed map[string]bool // the calls that may run and have not ended
}

const initID = "guard-init"

// addGuard gives Claude Code its prompt only once it has accepted the hook.
func addGuard(l *agent.Launch, g *agent.Gate) {
	l.Args = append(l.Args, "--input-format", "stream-json")
	if g.Turn.Grant == nil {
		l.Args = append(l.Args, "--permission-prompt-tool", "stdio", "--permission-mode", "manual")
		for _, dir := range g.Scope() {
			l.Args = append(l.Args, "--add-dir="+dir)
		}
	}
	c := &control{next: l.Decode, gate: g, allowed: map[string]bool{}}
	c.send(`{"type":"control_request","request_id":%s,`+
		`"request":{"subtype":"initialize","hooks":{"PreToolUse":[{"hookCallbackIds":["guard"]}]}}}`, initID)
	g.OnLoad = func() { c.send(`{"type":"user","message":{"role":"user","content":%s}}`, g.Turn.Prompt) }
	l.Stdin, l.Decode = g.Input, c.decode
}

// send writes a line, with each value as JSON in the place of a %s.
func (c *control) send(format string, values ...any) {
	encoded := make([]any, len(values))
	for i, v := range values {
		encoded[i], _ = json.Marshal(v) // strings and valid JSON
	}
	c.gate.Input.Send(fmt.Appendf(nil, format+"\n", encoded...))
}

type request struct {
	Subtype string
	Tool    string          `json:"tool_name"`
	Call    string          `json:"tool_use_id"`
	Input   json.RawMessage // a ToolUse for the hook, the tool's own for a permission
}

func (c *control) decode(line []byte) []agent.Event {
	var l struct {
		Type     string
		ID       string `json:"request_id"`
		Request  request
		Response struct {
			Subtype, Error string
			ID             string `json:"request_id"`
		}
	}
	wire.Parse(line, &l)
	switch {
	case l.Type == "control_request":
		c.answer(l.ID, l.Request)
	case l.Type == "control_response" && l.Response.ID == initID && l.Response.Subtype == "success":
		c.gate.Load()
	case l.Type == "control_response" && l.Response.ID == initID:
		c.gate.Fail("it refused the hook: " + agent.AsEvidence(c.gate.Out.Clean(l.Response.Error, agent.MaxText)))
	case l.Type == "result":
		c.gate.Input.Close()
	}
	events := c.next(line)
	for _, e := range events {
		if e.Kind == agent.KindToolEnd {
			if !e.Failed && !c.allowed[e.Call] {
				c.gate.Fail("it ran a tool that the guard had not allowed")
			}
			delete(c.allowed, e.Call)
		}
	}
	return events
}

func (c *control) answer(id string, r request) {
	reply := func(format string, values ...any) {
		c.send(`{"type":"control_response","response":{"subtype":"success","request_id":%s,"response":`+format+`}}`,
			append([]any{id}, values...)...)
	}
	switch r.Subtype {
	case "hook_callback":
		var u agent.ToolUse
		wire.Parse(r.Input, &u)
		if d := c.gate.DecideUse(u); !d.Allow {
			reply(`{"hookSpecificOutput":{"hookEventName":"PreToolUse",`+
				`"permissionDecision":"deny","permissionDecisionReason":%s}}`, d.Reason)
		} else {
			c.allowed[u.ID] = true
			reply(`{}`) // a grant's rules still apply
		}
	case "can_use_tool":
		if c.allowed[r.Call] {
			reply(`{"behavior":"allow","updatedInput":%s}`, r.Input)
		} else {
			reply(`{"behavior":"deny","message":%s}`, agent.VetoPrefix+"it was not asked about this call")
		}
	default:
		c.send(`{"type":"control_response","response":{"subtype":"error","request_id":%s,"error":"not supported"}}`, id)
	}
}
