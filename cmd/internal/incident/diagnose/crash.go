package diagnose

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// CrashWindow is how long before an incident a crash may lie and still be evidence on it.
const CrashWindow = time.Hour

// ReadCrash reads why the Gateway last died, and which plugins that or the incident points at.
// changed is when a repair last changed something, or zero: what came before was of another installation.
func (i Installation) ReadCrash(ctx context.Context, inc incident.Incident, snap snapshot.Snapshot, changed time.Time) remedy.Crash {
	since, record := changed, openclaw.Failure{}
	if changed.IsZero() {
		since, record = i.evidenceSince(inc, snap), inc.Failure
	}
	var crash remedy.Crash
	accounts := i.lastStart(ctx, since)
	for _, account := range accounts {
		if d := diagnoseStart(account, cause.Install{}); crash.Cause == "" && d.Cause.IsSpecific() {
			crash.Cause = d.Cause
		}
	}
	crash.Text = stacksOf(accounts)
	crash.Plugins = i.blamePlugins(crash.Text+"\n"+inc.Report.Of(check.Plugins).Detail, record)
	if id := inc.Diagnosis.Cause; id == cause.BadRelease || id == cause.PluginFailure {
		crash.InCode = i.View.In.Unchecked(i.View.Program).InspectService(ctx).Crashed()
	}
	return crash
}

// LastWords is the error of a start that failed since a time, redacted, or "".
func (i Installation) LastWords(ctx context.Context, since time.Time) string {
	return strings.Join(evidence{lastStart: i.lastStart(ctx, since)}.lastWords(), "")
}

// blamePlugins lists the enabled plugins that an error, or a failure's record, points at.
func (i Installation) blamePlugins(errors string, record openclaw.Failure) (ids []string) {
	in, text := i.View.In, errors+"\n"+record.Text()
	for _, plugin := range in.Plugins() {
		if (plugin.NamedIn(text) || record.Blames(plugin.ID)) && !in.Config().PluginDisabled(plugin.ID) {
			ids = append(ids, plugin.ID)
		}
	}
	return ids
}

func (i Installation) lastStart(ctx context.Context, since time.Time) []openclaw.Account {
	var last *statedb.Boot
	if state, _ := i.View.In.ReadState(ctx); len(state.Boots) > 0 { // a damaged database holds no evidence
		last = &state.Boots[0]
	}
	return i.View.In.Unchecked(i.View.Program).LastStart(ctx, last, since)
}

func diagnoseStart(account openclaw.Account, install cause.Install) cause.Diagnosis {
	f := openclaw.Failure{Kind: openclaw.Outage} // as free text, it could pass for an update's
	f.Result.Steps = []openclaw.Step{{Name: "gateway start", StderrTail: complaintsIn(account.Text)}}
	return cause.Diagnose(f, install)
}

// evidenceSince is the time before which a crash is no evidence on an incident: it was
// long before, or a snapshot or another incident's checks have shown OpenClaw working since.
func (i Installation) evidenceSince(inc incident.Incident, snap snapshot.Snapshot) time.Time {
	times := []time.Time{inc.Time.Add(-CrashWindow), snap.Taken}
	if inc.Time.IsZero() {
		times[0] = time.Now().Add(-freshInstall)
	}
	all, _ := incident.Open(i.Home).All(i.View.In.Name()) // the run reports a damaged one
	for _, inc := range all {
		r := inc.Report
		if r != nil && r.Status() == check.Pass && r.Of(check.Gateway).Status == check.Pass && r.Time.Before(time.Now()) {
			times = append(times, r.Time)
		}
	}
	if snap.Taken.After(time.Now()) {
		times[1] = time.Time{}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// stacksOf keeps the lines that tell of an error. A start that goes well names its plugins too.
func stacksOf(accounts []openclaw.Account) string {
	var kept strings.Builder
	for _, account := range accounts {
		for line := range strings.Lines(account.Text + "\n") {
			if lower := strings.ToLower(strings.TrimSpace(line)); strings.HasPrefix(lower, "at ") || isComplaint(lower) {
				kept.WriteString(strings.ReplaceAll(line, `\`, "/"))
			}
		}
	}
	return kept.String()
}

// complaintsIn leaves out what a run said before its first error.
func complaintsIn(text string) string {
	lines := strings.Split(text, "\n")
	first := slices.IndexFunc(lines, func(line string) bool { return isComplaint(strings.ToLower(line)) })
	if first < 0 || strings.Contains(lines[first], "Main process exited") {
		return text
	}
	const context = 3 // Node names the file above the error
	return strings.Join(lines[max(0, first-context):], "\n")
}

func isComplaint(lower string) bool {
	return strings.Contains(lower, "error") || strings.Contains(lower, "fail")
}
