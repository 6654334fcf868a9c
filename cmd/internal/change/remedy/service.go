package remedy

import "github.com/clawtriage/clawtriage/cmd/internal/snapshot"

// installService has OpenClaw write a service again of which there is no copy.
func installService(s Situation) []Plan {
	if s.LostService == "" || s.Diff.Snapshot.Has(snapshot.Definition) || s.ServiceRemoved || !s.Report.IsDown() || !s.MayStart || !s.cliLoads() || s.configFails() {
		return nil
	}
	plan := run("its service is gone", "openclaw", "gateway", "install", "--force")
	plan.MakesService = s.LostService
	return []Plan{plan}
}
