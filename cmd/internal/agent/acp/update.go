package acp

import (
	"bytes"
	"cmp"
	"encoding/json"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
)

// A sessionUpdate holds what is read of every kind of session update.
type sessionUpdate struct {
	SessionUpdate, MessageID string
	ToolCallID, Title        string
	Kind                     sdk.ToolKind
	Status                   sdk.ToolCallStatus
	Content, RawInput        json.RawMessage
	Locations                []struct{ Path string }
	Cost                     *sdk.Cost
}

func (c *client) decode(line []byte) []agent.Event {
	var m struct {
		Method string
		ID     json.RawMessage
		Params struct{ Update sessionUpdate }
		Error  *sdk.RequestError
	}
	wire.Parse(line, &m)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case m.ID != nil:
		c.rejection = cmp.Or(c.rejection, m.Error)
		c.fromAgent.Send(append(bytes.Clone(line), '\n'))
	case m.Method == sdk.ClientMethodSessionUpdate && c.live:
		c.out.Emit(c.update(m.Params.Update))
	}
	return nil
}

func (c *client) update(u sessionUpdate) (events []agent.Event) {
	switch u.SessionUpdate {
	case "agent_message_chunk":
		if u.MessageID != c.message {
			events, c.message = c.flush(), u.MessageID
		}
		var block struct{ Text string }
		if wire.Parse(u.Content, &block); c.text.Len() < wire.MaxLine {
			c.text.WriteString(block.Text)
		}
		return append(events, agent.Event{Kind: agent.KindProgress})
	case "agent_thought_chunk", "plan":
		return []agent.Event{{Kind: agent.KindProgress}}
	case "tool_call", "tool_call_update":
		return c.toolUpdate(u)
	case "usage_update":
		if u.Cost == nil || u.Cost.Currency != "USD" || u.Cost.Amount <= 0 {
			return nil
		}
		spent := u.Cost.Amount - c.cost
		if spent < -agent.CostSlack { // it began to count again
			spent = u.Cost.Amount
		}
		c.cost, c.reported = u.Cost.Amount, true
		return []agent.Event{{Kind: agent.KindUsage, Usage: agent.Usage{CostUSD: new(max(spent, 0))}}}
	}
	return nil
}

// flush ends the message in hand. A secret may span chunks, so only whole messages are shown.
func (c *client) flush() []agent.Event {
	if c.text.Len() == 0 {
		return nil
	}
	defer c.text.Reset()
	return []agent.Event{{Kind: agent.KindText, Text: c.text.String()}}
}
