package alert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

// PostUpdate posts the alert of an outcome that is not stored.
func (a *Alerter) PostUpdate(u update.Update) error {
	if !notify.Enabled(a.home) {
		return nil
	}
	s := a.newScan(memory{})
	s.tellUpdate(u)
	return notify.Open(a.home).Post(s.in, s.events...)
}

// update tells the outcome of our own update, and returns the incidents that it does not speak for.
func (s *scan) update(h update.History, all []incident.Incident) []incident.Incident {
	u := h.Last
	switch {
	case u == nil:
		return all
	case h.Unfinished():
		// What fails meanwhile is told with the outcome, unless nothing is bringing that about.
		return slices.DeleteFunc(all, func(inc incident.Incident) bool {
			waits := !u.Launched.IsZero() && !inc.Time.Before(u.Launched) && (s.atWork || s.now.Sub(inc.Time).Abs() < longWait)
			if cursor, known := s.before.Cursors[inc.ID]; waits && known {
				s.cursors[inc.ID] = cursor
			}
			s.mayFallDue = s.mayFallDue || waits
			return waits
		})
	case !s.first(updateKey(*u)) || u.Ended.Before(s.before.since(u.Ended, s.now)):
		return all
	}
	s.tellUpdate(*u)
	return slices.DeleteFunc(all, func(inc incident.Incident) bool {
		closedByIt := u.State == update.Updated && !inc.State.Open() && !inc.Time.Before(u.Launched) && inc.Time.Before(u.Ended)
		if inc.ID != u.Incident && !closedByIt {
			return false
		}
		s.cursors[inc.ID] = inc.Changed()
		if u.State == update.Failed { // what a repair has made of it since is still told
			s.cursors[inc.ID], s.mayFallDue = u.Ended, true
		}
		return true
	})
}

func updateKey(u update.Update) string { return fmt.Sprint("update ", u.Started.UnixNano()) }

func (s *scan) tellUpdate(u update.Update) {
	s.add(updateKey(u), "update-"+string(u.State), cmp.Or(string(u.Incident), u.To), u.Ended, updateText(u, s.in))
}

func downtime(u update.Update) string {
	if u.Downtime() == 0 {
		return ""
	}
	return fmt.Sprintf(" It was down for %.0f s.", u.Downtime().Seconds())
}

// updateText leads with where OpenClaw stands.
func updateText(u update.Update, in *openclaw.Installation) string {
	var lines []string
	switch u.State {
	case update.Updated:
		return fmt.Sprintf("OpenClaw is updated from %s to %s.%s\nProof: %s", u.From, u.To, downtime(u), u.Reason)
	case update.RolledBack:
		lines = []string{fmt.Sprintf("OpenClaw's update to %s was rolled back, and %s works again.%s", u.To, u.From, downtime(u))}
	case update.Refused:
		lines = []string{"OpenClaw was not updated, and nothing was changed.", "Why: " + u.Reason}
	default:
		lines = []string{"OpenClaw's update failed, and it needs you.", "Now: " + u.Reason}
	}
	if d := u.Diagnosis; d != nil && d.Summary == u.Reason {
		lines = append(lines, "Cause: "+string(d.Cause))
	} else if d != nil {
		lines = append(lines, fmt.Sprintf("Cause: %s: %s", d.Cause, brief(d.Summary)))
	}
	if u.Fault != "" {
		lines = append(lines, "Error: "+brief(u.Fault))
	}
	lines = append(lines, u.Advice...)
	switch {
	case u.State == update.RolledBack && u.Interrupted:
		lines = append(lines, "Next: it was interrupted, so run it again: "+in.Command("update"))
	case u.State == update.RolledBack:
		lines = append(lines, "Next: nothing. A later release will be tried.")
	case u.State == update.Failed:
		lines = append(lines, "Next: "+in.Command("repair", "--restore"))
	case u.Diagnosis != nil:
		lines = append(lines, nextSteps(incident.Incident{Diagnosis: *u.Diagnosis})...)
	}
	if u.Incident != "" {
		lines = append(lines, "Details: clawtriage show "+string(u.Incident))
	}
	return strings.Join(lines, "\n")
}
