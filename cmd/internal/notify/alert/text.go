package alert

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/redact"
)

const (
	maxReason   = 400
	maxObstacle = 800
	maxFiles    = 3
	clock       = "Jan 2 15:04 MST"
)

// brief takes text that was redacted when it was stored.
func brief(text string) string {
	return redact.Clip(strings.Join(strings.Fields(text), " "), maxReason)
}

func failure(inc incident.Incident) string {
	switch {
	case inc.Failure.Kind == openclaw.CrashLoop:
		return "the Gateway's crash loop"
	case inc.Failure.Kind == openclaw.Outage:
		return "OpenClaw's outage"
	case inc.Failure.Kind == openclaw.Degraded:
		return "a failing channel of OpenClaw"
	case inc.Failure.Kind == openclaw.Unanswered:
		return "OpenClaw's failure to answer"
	case inc.Target != "":
		return "OpenClaw's failed update to " + brief(inc.Target)
	}
	return "OpenClaw's failed update"
}

// incidentText leads with where the incident stands, which is all that a phone's banner shows.
func incidentText(inc incident.Incident, outcomes []incident.Entry, obstacle string) string {
	summary := map[incident.State]string{
		incident.Queued:     "is waiting its turn",
		incident.Working:    "is being worked on",
		incident.HandedOff:  "needs you",
		incident.Unrepaired: "is unrepaired and needs you",
	}[inc.State]
	if obstacle != "" {
		summary = "needs you: clawtriage cannot work on it"
	}
	lines := []string{
		fmt.Sprintf("%s %s.", failure(inc), cmp.Or(summary, "is "+string(inc.State))),
		fmt.Sprintf("Cause: %s: %s", inc.Diagnosis.Cause, brief(inc.Diagnosis.Summary)),
	}
	if down := inc.Downtime(); down > 0 && !inc.State.Open() {
		lines[0] += fmt.Sprintf(" It was down for %s.", down)
	}
	for _, e := range outcomes {
		label := strings.ReplaceAll(string(e.State), "-", " ")
		lines = append(lines, strings.ToUpper(label[:1])+label[1:]+": "+brief(strings.TrimSuffix(e.Text, inc.NextStep)))
	}
	lines = append(lines, restoreLines(inc)...)
	switch {
	case obstacle != "":
		lines = append(append(lines, obstacleLines(obstacle)), nextSteps(inc)...)
	case busy(inc.State):
		if inc.State == incident.Queued && inc.Reason != "" {
			lines = append(lines, "Now: "+brief(inc.Reason))
		}
		lines = append(lines, "Next: nothing yet; the outcome will follow.")
	case inc.NextStep != "":
		lines = append(lines, "Next: "+inc.NextStep)
	case inc.State.Open():
		lines = append(lines, nextSteps(inc)...)
	case inc.State == incident.Repaired && inc.WentBack() != nil:
		lines = append(lines, "Next: update when a release after "+brief(inc.WentBack().From)+" is out.")
	case inc.State == incident.Repaired && inc.Update == incident.Incomplete:
		lines = append(lines, "Next: run the update again when it suits you.")
	}
	return strings.Join(append(lines, "Details: clawtriage show "+string(inc.ID)), "\n")
}

// restoreLines say what an attempt put back, where the outcome's line was too short for it, and give its advice whole.
func restoreLines(inc incident.Incident) (lines []string) {
	if len(inc.Advice()) == 0 {
		return nil
	}
	for _, r := range inc.LastAttempt().Restores {
		if !strings.Contains(brief(inc.Reason), r.Summary) {
			lines = append(lines, "Restored: "+brief(r.Summary))
		}
	}
	if last := inc.LastAttempt(); len(last.Remedies) > 0 && len(last.ConfigChanges) > 0 {
		lines = append(lines, "In the config: "+brief(strings.Join(last.ConfigChanges, "; ")))
	}
	return append(lines, inc.Advice()...)
}

func noSnapshotText(u snapshot.Upkeep, in *openclaw.Installation) string {
	state := "There is none to restore from."
	if u.Newest != "" {
		state = fmt.Sprintf("The last was of %s, on %s.", brief(u.Version), u.Taken.Local().Format(clock))
	}
	return fmt.Sprintf("no snapshot of OpenClaw could be taken. %s\nWhy: %s\n"+
		"Next: put that right. It is tried again hourly, or at once with: %s",
		state, brief(u.Detail), in.Command("snapshot"))
}

func nextSteps(inc incident.Incident) (lines []string) {
	steps := inc.NextSteps()
	for _, step := range steps[:min(len(steps), cause.MaxSteps)] { // an earlier release stored more
		lines = append(lines, "Next: "+strings.TrimPrefix(step, "# "))
	}
	return lines
}

func obstacleLines(obstacle string) string {
	return "In the way: " + obstacle + "\nNext: put that right, and the next run carries on. Nothing moves until then."
}

// withCount puts the count of like failures under the first line.
func withCount(text string, r series) string {
	if r.Count < 2 {
		return text
	}
	head, rest, _ := strings.Cut(text, "\n")
	return fmt.Sprintf("%s\nIt has failed like this %d times since %s.\n%s", head, r.Count, r.First.Local().Format(clock), rest)
}

// rejectedText names the newest files, and counts the others.
func rejectedText(rejected []incident.Incident, in *openclaw.Installation) string {
	lines := []string{"an update may have failed, but OpenClaw's record of it cannot be read."}
	for _, inc := range rejected[:min(len(rejected), maxFiles)] {
		lines = append(lines, "Rejected: "+brief(inc.Reason))
	}
	if more := len(rejected) - maxFiles; more > 0 {
		lines = append(lines, fmt.Sprintf("Further such files: %d.", more))
	}
	return strings.Join(append(lines,
		"Next: look at the file, its owner and the free space in "+in.SupportDir()+". It is read again when it changes.",
		"Next: "+in.Address().OpenClaw("update", "status"),
		"Details: clawtriage show "+string(rejected[0].ID)), "\n")
}

func waitText(inc incident.Incident, since time.Time, obstacle string) string {
	if obstacle != "" {
		return fmt.Sprintf("work on %s has been stuck since %s.\n%s\nDetails: clawtriage show %s",
			failure(inc), since.Local().Format(clock), obstacleLines(obstacle), inc.ID)
	}
	return fmt.Sprintf("work on %s has been stuck since %s.\nWhy: %s\nNext: clawtriage show %s",
		failure(inc), since.Local().Format(clock), cmp.Or(brief(inc.Reason), "no run has taken it up"), inc.ID)
}

func claimText(c claims.Claim) string {
	what, why := "cannot be verified", c.Note
	if c.State == claims.Fenced {
		what = "is fenced"
	}
	if why == "" && len(c.History) > 0 {
		why = c.History[len(c.History)-1].Reason
	}
	return fmt.Sprintf("claim %s %s, so no repair can start.\nWhy: %s\n"+
		"Next: make sure that its processes are gone, then: clawtriage debug release %[1]s", c.ID, what, why)
}

// abortText words the newest abort, and counts the others.
func abortText(a stalls.Abort, others int, in *openclaw.Installation) string {
	lines := []string{
		fmt.Sprintf("the Gateway aborted a run in %s at %s.", a.Conversation(), a.Time.Local().Format(clock)),
		fmt.Sprintf("Verdict: %s (%s)", a.Verdict, brief(strings.Join(a.Evidence[:min(len(a.Evidence), 1)], ""))),
	}
	if reply := a.Reply(); reply != "" {
		lines = append(lines, reply)
	}
	if others > 0 {
		lines = append(lines, fmt.Sprintf("Other runs aborted: %d.", others))
	}
	return strings.Join(append(lines, "Next: ask again if you got no answer. Details: "+in.Command("stalls")), "\n")
}
