package remedy

import (
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// mendPlugins puts back each plugin that an error names, or else disables it.
// One that only reports an error, while the Gateway serves, is the owner's to turn off.
func mendPlugins(s Situation) (plans []Plan) {
	const evidence = "an error names it"
	for _, id := range s.Crash.Plugins {
		if s.Report.IsDown() || s.Report.Fails(check.Plugins) {
			plans = append(plans, s.putBackPlugin(id, Plan{Evidence: evidence})...)
		}
		if s.Report.IsDown() && s.cliLoads() && s.stateReads() && !s.configFails() {
			plans = append(plans, disablePlugin(id, evidence))
		}
	}
	return plans
}

func (s Situation) putBackPlugin(id string, plan Plan) []Plan {
	plan.What = "put back the plugin " + id
	return s.putBack(plan, s.Diff.Plugins(id))
}

func disablePlugin(id, evidence string) Plan {
	plan := run(evidence, "openclaw", "plugins", "disable", "--", id)
	plan.Guess = snapshot.Outage
	plan.Hint = snapshot.Hint{Why: "To turn the plugin on again", Args: []string{"plugins", "enable", id}}
	return plan
}
