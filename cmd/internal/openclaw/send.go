package openclaw

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

// callMargin is the time that the CLI gets on top of a turn's, to start and to report.
const callMargin = time.Minute

// SendTurn has the Gateway run message in a conversation under runID, with the
// owner's rights, and deliver the answer to its channel. It returns nil if the
// Gateway reports that something was sent, which may be its own stock text.
// After an error the turn may still run. The error is not yet redacted.
func (c CLI) SendTurn(ctx context.Context, limit time.Duration, sessionKey, runID, message string) error {
	params, err := json.Marshal(struct {
		SessionKey string `json:"sessionKey"`
		Message    string `json:"message"`
		RunID      string `json:"idempotencyKey"`
		Deliver    bool   `json:"deliver"`
		Timeout    int    `json:"timeout"`
	}{sessionKey, message, runID, true, int(limit.Seconds())})
	if err != nil {
		return err
	}
	// The CLI sends no message from an agent's shell, which the marker of a repair would make this look like.
	c.forOwner = true
	wait := limit + callMargin
	out, err := c.Run(ctx, wait+callMargin, "gateway", "call", "agent", "--expect-final", "--json",
		"--timeout", strconv.FormatInt(wait.Milliseconds(), 10), "--params", string(params))
	if err != nil {
		return err
	}
	var answer struct {
		RunID  string
		Result *struct{ DeliveryStatus struct{ Status string } }
	}
	switch {
	case !out.Decode(&answer) || answer.Result == nil || answer.RunID != runID:
		return errors.New(out.Complaint())
	case answer.Result.DeliveryStatus.Status != "sent":
		return errors.New("the Gateway reports the delivery as " + strconv.Quote(answer.Result.DeliveryStatus.Status))
	}
	return nil
}

// IsOwner reports whether commands.ownerAllowFrom names a channel's sender, as
// channel:id or as a bare id. As in OpenClaw, a wildcard makes nobody the owner.
func (c *Config) IsOwner(channel, sender string) bool {
	owners := c.known.Commands.OwnerAllowFrom
	return sender != "" && sender != "*" && slices.ContainsFunc(owners, func(raw json.RawMessage) bool {
		entry := string(raw) // an id may be a number
		_ = json.Unmarshal(raw, &entry)
		entry = strings.TrimSpace(entry)
		if prefix, id, ok := strings.Cut(entry, ":"); ok && strings.EqualFold(prefix, channel) {
			entry = strings.TrimSpace(id)
		}
		return entry == sender
	})
}
