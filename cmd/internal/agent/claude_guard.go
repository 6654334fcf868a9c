package agent

import (
	"encoding/json"
	"fmt"
)

// claudeControl guards Claude Code over its control channel, since --safe-mode
// turns off every other kind of hook.
type claudeControl struct {
	decoder
	gate    *gate
	allowed map[string]bool // the calls that may run and have not ended
}

const claudeInit = "guard-init"

// guardClaude gives Claude Code its prompt only once it has accepted the hook.
func guardClaude(l *launch, g *gate) {
	l.args = append(l.args, "--input-format", "stream-json")
	if g.turn.Grant == nil {
		l.args = append(l.args, "--permission-prompt-tool", "stdio", "--permission-mode", "manual")
		for _, dir := range g.scope() {
			l.args = append(l.args, "--add-dir="+dir)
		}
	}
	c := &claudeControl{decoder: l.decoder, gate: g, allowed: map[string]bool{}}
	c.send(`{"type":"control_request","request_id":%s,`+
		`"request":{"subtype":"initialize","hooks":{"PreToolUse":[{"hookCallbackIds":["guard"]}]}}}`, claudeInit)
	g.onLoad = func() { c.send(`{"type":"user","message":{"role":"user","content":%s}}`, g.turn.Prompt) }
	l.stdin, l.decoder = g.input, c
}

// send writes a line, with each value as JSON in the place of a %s.
func (c *claudeControl) send(format string, values ...any) {
	encoded := make([]any, len(values))
	for i, v := range values {
		encoded[i], _ = json.Marshal(v) // strings and valid JSON
	}
	c.gate.input.send(fmt.Appendf(nil, format+"\n", encoded...))
}

type claudeRequest struct {
	Subtype string
	Tool    string          `json:"tool_name"`
	Call    string          `json:"tool_use_id"`
	Input   json.RawMessage // a ToolUse for the hook, the tool's own for a permission
}

func (c *claudeControl) decode(line []byte) []Event {
	var l struct {
		Type     string
		ID       string `json:"request_id"`
		Request  claudeRequest
		Response struct {
			Subtype, Error string
			ID             string `json:"request_id"`
		}
	}
	parse(line, &l)
	switch {
	case l.Type == "control_request":
		c.answer(l.ID, l.Request)
	case l.Type == "control_response" && l.Response.ID == claudeInit && l.Response.Subtype == "success":
		c.gate.load()
	case l.Type == "control_response" && l.Response.ID == claudeInit:
		c.gate.fail("it refused the hook: " + evidence(c.gate.out.clean(l.Response.Error, maxText)))
	case l.Type == "result":
		c.gate.input.close()
	}
	events := c.decoder.decode(line)
	for _, e := range events {
		if e.Kind == KindToolEnd {
			if !e.Failed && !c.allowed[e.Call] {
				c.gate.fail("it ran a tool that the guard had not allowed")
			}
			delete(c.allowed, e.Call)
		}
	}
	return events
}

func (c *claudeControl) answer(id string, r claudeRequest) {
	reply := func(format string, values ...any) {
		c.send(`{"type":"control_response","response":{"subtype":"success","request_id":%s,"response":`+format+`}}`,
			append([]any{id}, values...)...)
	}
	switch r.Subtype {
	case "hook_callback":
		var u ToolUse
		parse(r.Input, &u)
		if d := c.gate.decideUse(u); !d.Allow {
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
			reply(`{"behavior":"deny","message":%s}`, vetoPrefix+"it was not asked about this call")
		}
	default:
		c.send(`{"type":"control_response","response":{"subtype":"error","request_id":%s,"error":"not supported"}}`, id)
	}
}
