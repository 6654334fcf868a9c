package repair_test

import (
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

// patrolTwice runs once until an outage counts. The fake's Gateway has been up for longer than a check may take.
func patrolTwice(w *e2etest.World, flags ...string) string {
	w.Configure(map[string]any{"restore.settleSec": 86400, "checks.outageSec": 0.001, "checks.timeoutSec": 5.5})
	args := append([]string{"once"}, flags...)
	return w.Run(args...) + w.Run(args...)
}

func TestADegradedGatewayIsReportedAndLeftAlone(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	e2etest.Write(w.Fake("failing"), "telegram")
	e2etest.WantText(t, patrolTwice(w, "--restore", "--repair"), "the Gateway is degraded", "telegram")
	if got := w.Want(incident.HandedOff, 0, "failing channels: telegram"); got.Cause != cause.ChannelFailing {
		t.Errorf("the cause is %s", got.Cause)
	}
	w.Quiet("once", "--restore", "--repair")
	w.WantChanges()
	w.WantLaunches(0)
	e2etest.WantText(t, w.Run("status"), "the Gateway is degraded since", "failing channels: telegram")
	e2etest.WantText(t, w.Start("check", "--quick").Wait(1), "channel-failing")
	w.Run("snapshot")
}

func TestARefusedDatabaseIsDown(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	e2etest.Write(w.Fake("failing"), "agent-database:main")
	e2etest.WantText(t, w.Run("status"), "the Gateway is down", "agent-database:main", "clawtriage check")
}

func TestAChannelThatFailsWithAChangeIsRestored(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	w.AddToConfig(fake.Telegram)
	w.Run("once", "--restore")
	e2etest.Write(w.Fake("channel"), "telegram")
	replaceIn(w.Config(), "right", fake.BadRoot)
	patrolTwice(w, "--restore")
	w.Want(incident.Repaired, 1, "put back channels.telegram.apiRoot")
}

func TestAnEditThatIsNotWhyAChannelFailsStays(t *testing.T) {
	t.Parallel()
	const edit = "  edited: true,\n"
	w := withSnapshot(t)
	w.AddToConfig(edit)
	e2etest.Write(w.Fake("failing"), "telegram")
	patrolTwice(w, "--restore", "--repair")
	w.Want(incident.HandedOff, 0, "failing channels: telegram")
	w.WantLaunches(0)
	if !strings.Contains(e2etest.Read(w.Config()), edit) {
		t.Error("the edit is gone")
	}
}
