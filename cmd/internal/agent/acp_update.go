package agent

import (
	"bytes"
	"cmp"
	"encoding/json"

	acp "github.com/coder/acp-go-sdk"
)

// An acpUpdate holds what is read of every kind of session update.
type acpUpdate struct {
	SessionUpdate, MessageID string
	ToolCallID, Title        string
	Kind                     acp.ToolKind
	Status                   acp.ToolCallStatus
	Content, RawInput        json.RawMessage
	Locations                []struct{ Path string }
	Cost                     *acp.Cost
}

func (c *acpClient) decode(line []byte) []Event {
	var m struct {
		Method string
		ID     json.RawMessage
		Params struct{ Update acpUpdate }
		Error  *acp.RequestError
	}
	parse(line, &m)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case m.ID != nil:
		c.rejection = cmp.Or(c.rejection, m.Error)
		c.fromAgent.send(append(bytes.Clone(line), '\n'))
	case m.Method == acp.ClientMethodSessionUpdate && c.live:
		c.out.emit(c.update(m.Params.Update))
	}
	return nil
}

func (c *acpClient) update(u acpUpdate) (events []Event) {
	switch u.SessionUpdate {
	case "agent_message_chunk":
		if u.MessageID != c.message {
			events, c.message = c.flush(), u.MessageID
		}
		var block struct{ Text string }
		if parse(u.Content, &block); c.text.Len() < maxLine {
			c.text.WriteString(block.Text)
		}
		return append(events, Event{Kind: KindProgress})
	case "agent_thought_chunk", "plan":
		return []Event{{Kind: KindProgress}}
	case "tool_call", "tool_call_update":
		return c.toolUpdate(u)
	case "usage_update":
		if u.Cost == nil || u.Cost.Currency != "USD" || u.Cost.Amount <= 0 {
			return nil
		}
		spent := u.Cost.Amount - c.cost
		if spent < -costSlack { // it began to count again
			spent = u.Cost.Amount
		}
		c.cost, c.reported = u.Cost.Amount, true
		return []Event{{Kind: KindUsage, Usage: Usage{CostUSD: new(max(spent, 0))}}}
	}
	return nil
}

// flush ends the message in hand. A secret may span chunks, so only whole messages are shown.
func (c *acpClient) flush() []Event {
	if c.text.Len() == 0 {
		return nil
	}
	defer c.text.Reset()
	return []Event{{Kind: KindText, Text: c.text.String()}}
}
