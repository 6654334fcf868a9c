package remedy

import "github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"

func reinstall(s Situation) []Plan {
	if s.Reinstall == nil || (!s.Report.Host.MissingFiles() && s.Shown != cause.MissingModule) {
		return nil
	}
	return []Plan{run("the package lacks files", s.Reinstall...)}
}
