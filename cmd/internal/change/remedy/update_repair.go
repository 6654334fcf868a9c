package remedy

import (
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// repairUpdate has OpenClaw finish what an update of its own left undone.
func repairUpdate(s Situation) []Plan {
	const evidence = "an update may have left work undone"
	switch {
	case s.Report.Of(check.CLI).Status != check.Pass, s.configFails() && !s.Config.Outdated:
	case !s.isCausedBy(cause.StateLocked, cause.Timeout, cause.PluginFailure, cause.AbandonedRun):
	case openclaw.LacksUpdateRepair(s.Report.Version):
		return []Plan{Doctor(evidence)}
	default:
		return []Plan{run(evidence, "openclaw", "update", "repair", "--yes", "--no-restart")}
	}
	return nil
}
