package intake

import (
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

func TestChannelsAreProvenOnlyAfterTheirGrace(t *testing.T) {
	start := time.Now()
	working, failing := openclaw.GatewayStatus{}, openclaw.GatewayStatus{FailingChannels: []string{"telegram"}}
	var m channelMemory
	for _, step := range []struct {
		status openclaw.GatewayStatus
		stamp  string
		after  time.Duration
		proven bool
	}{
		{working, "a", 0, false},
		{working, "a", time.Minute, false},
		{working, "a", channelProof, true},
		{failing, "a", 2 * channelProof, true},
		{working, "b", 3 * channelProof, false},
		{failing, "b", 4 * channelProof, false},
		{working, "b", 5 * channelProof, false}, // a restart's grace
	} {
		if m = m.next(step.status, step.stamp, start.Add(step.after)); m.Proven != step.proven {
			t.Fatalf("after %s: %+v", step.after, m)
		}
	}
}
