package remedy

import (
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// restartForTurns is for what a process can get stuck in. No restart mends a login or a provider.
func restartForTurns(s Situation) []Plan {
	mayCure := slices.Contains([]cause.ID{cause.TurnsFailing, cause.MissingModule, cause.StateLocked, cause.OutOfMemory}, s.Cause)
	if !s.Report.Fails(check.Turns) || !s.MayStart || !mayCure || s.configFails() || cause.BlamesProvider(s.Report.Of(check.Turns).Detail) {
		return nil
	}
	plan := Restart
	plan.Evidence = "it does not answer"
	return []Plan{plan}
}
