package alert

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

const (
	// firstChecks is how long a diagnosis waits to share a message with the checks' verdict.
	firstChecks = 30 * time.Second
	// restartWait takes its place for an outage like one that a restart has ended.
	restartWait = 3 * time.Minute
	longWait    = 30 * time.Minute
	// history is how long before notifications were turned on something may have happened and still be told.
	history = 24 * time.Hour
)

// The kinds of alert, besides the incident's states.
const (
	diagnosed  = "diagnosed"
	stuck      = "stuck"
	fenced     = "fenced"
	aborted    = "aborted"
	noSnapshot = "no-snapshot"
	badConfig  = "invalid-config"
)

// A scan is one look at the stores.
type scan struct {
	in     *openclaw.Installation
	now    time.Time
	before memory
	// repairFault is how this process's last pass over the incidents ended.
	repairFault error

	claimsFault error
	configFault error // which holds up a repair that the user asked for
	atWork      bool  // a live process has claimed the installation
	notices     []notice
	rejections  []incident.Incident

	cursors map[incident.ID]time.Time
	told    map[string]bool
	series  map[string]series
	events  []notify.Event
	// mayFallDue says that an alert may fall due without any store changing.
	mayFallDue bool
}

// read does what it can of each store, whatever became of the others.
func (s *scan) read(ctx context.Context, h *home.Home) error {
	// An update records its outcome after its incident, so they are read the other way round.
	updates, _ := update.ReadHistory(h, s.in) // every run reports a record that it cannot read
	incidents, incidentsErr := incident.Open(h).All(s.in.Name())
	open, claimsErr := h.Claims.List(ctx, s.now)
	s.configFault = h.ConfigError()
	if ctx.Err() == nil {
		s.claimsFault = claimsErr
	}
	for _, c := range open {
		s.claim(c)
	}
	s.incidents(s.update(updates, incidents))
	s.upkeep(snapshot.Open(h, s.in))
	if fault := intake.ConfigFault(h, s.in); fault != "" && s.first(badConfig+" "+fault) {
		s.add(fmt.Sprint(badConfig, " ", s.in.ConfigWritten().UnixNano()), badConfig, "", s.now, fault)
	}
	aborts, abortsErr := stalls.Recorded(h, s.in)
	aborts = slices.DeleteFunc(aborts, func(a stalls.Abort) bool { return s.old(a.Time) || !s.first(abortKey(a)) })
	if len(aborts) > 0 {
		newest := aborts[0]
		s.add(abortKey(newest), aborted, newest.ID, newest.Time, abortText(newest.Shown(ctx, s.in), len(aborts)-1, s.in))
	}
	return errors.Join(incidentsErr, claimsErr, abortsErr)
}

// upkeep tells that no snapshot can be taken, once until one has been.
func (s *scan) upkeep(store *snapshot.Store) {
	u, _, _ := store.Upkeep() // the run that keeps snapshots reports it
	key := fmt.Sprint(noSnapshot, " after ", u.Newest)
	if (u.Delay.NeedsUser() || u.Overdue || s.before.Told[key]) && s.first(key) {
		s.add(key, noSnapshot, "", s.now, noSnapshotText(u, s.in))
	}
}

// incidents takes them newest first.
func (s *scan) incidents(all []incident.Incident) {
	for _, inc := range all {
		s.wait(inc)
		s.changes(inc)
	}
	s.share(all)
	if len(s.rejections) > 0 {
		newest := s.rejections[0]
		s.add("rejected "+string(newest.ID), string(incident.Rejected), string(newest.ID), newest.History[0].Time,
			rejectedText(s.rejections, s.in))
	}
}

// obstacle words the trouble of our own that keeps a queued or working incident from moving. It is "" if there is none.
func (s *scan) obstacle(inc incident.Incident) string {
	fault := s.claimsFault
	if fault == nil && !s.atWork {
		fault = incident.Obstacle(s.repairFault, inc.ID)
	}
	if fault == nil && inc.Requested != nil && inc.State == incident.Queued {
		fault = s.configFault
	}
	if fault == nil || !busy(inc.State) {
		return ""
	}
	return s.in.Excerpt(fault.Error(), maxObstacle)
}

// tell makes an alert of a notice, with the count of its series.
func (s *scan) tell(n notice, r series) {
	s.add(n.key, n.kind, string(n.inc.ID), n.when, withCount(n.text, r))
	if n.inc.NeedsUser() {
		s.events[len(s.events)-1].Telegram.Offer = &notify.Offer{
			Command: "/triage", Revision: n.inc.Revision(), Actions: []notify.Action{notify.Repair, notify.Dismiss},
		}
	}
}

func abortKey(a stalls.Abort) string { return "abort " + a.ID }

func (s *scan) old(t time.Time) bool { return s.before.since(t, s.now).Sub(t) > history }

// since is the time from which changes are told, for judging one dated t. Once the clock is set
// back to before notifications were turned on, that is a day ago by the new clock.
func (m memory) since(t, now time.Time) time.Time {
	if m.Since.After(now) && !t.After(now) {
		return now.Add(-history)
	}
	return m.Since
}

// first notes key, and reports whether it is new.
func (s *scan) first(key string) bool {
	s.told[key] = true
	return !s.before.Told[key]
}

func (s *scan) add(key, kind, subject string, when time.Time, text string) {
	s.events = append(s.events, notify.Event{
		ID: notify.EventID(s.in, key), Kind: kind, Subject: subject, Time: when.UTC(),
		Text: s.in.Redact(notify.Origin(s.in) + ": " + text),
	})
}

func busy(state incident.State) bool { return state == incident.Queued || state == incident.Working }

// changes puts all that is new and matters in an incident's timeline into one alert.
func (s *scan) changes(inc incident.Incident) {
	cursor, known := s.before.Cursors[inc.ID]
	if !known {
		cursor = s.before.since(inc.Changed(), s.now)
	}
	if len(inc.History) == 0 || (!known && inc.Changed().Before(cursor)) {
		return
	}
	fresh := !known && !inc.History[0].Time.Before(cursor)
	obstacle := s.obstacle(inc)
	if fresh && obstacle == "" && s.now.Sub(inc.History[0].Time).Abs() < s.patience(inc) {
		s.mayFallDue = true
		return
	}
	s.cursors[inc.ID] = inc.Changed()

	entries := outcomes(inc.History, cursor, inc.Reopened)
	switch inc.State {
	case incident.Rejected:
		if fresh {
			s.rejections = append(s.rejections, inc)
		}
		return
	case incident.Superseded, incident.Dismissed:
		fresh = false
		entries = slices.DeleteFunc(entries, func(e incident.Entry) bool { return e.State == incident.HandedOff })
	case incident.Resolved:
		if fresh && s.old(inc.Time) && len(inc.Attempts) == 0 {
			return
		}
	}
	kind, last := diagnosed, inc.History[0]
	if len(entries) > 0 {
		last = entries[len(entries)-1]
		if !fresh || last.State != incident.HandedOff {
			kind = string(last.State)
		}
	} else if !fresh {
		return
	}
	s.notices = append(s.notices, notice{
		inc: inc, key: fmt.Sprint("incident ", inc.ID, " ", last.Time.UnixNano()), kind: kind, when: last.Time,
		text: incidentText(inc, entries, obstacle), isFirst: fresh, detail: last.Text,
	})
}

// outcomes lists the entries after cursor at which an incident reached an outcome.
// Ending again for the same reason, or being handed off after an attempt, is not told,
// unless the user has asked for a retry since.
func outcomes(timeline []incident.Entry, cursor, reopened time.Time) (found []incident.Entry) {
	// By position where possible, since the clock may have been set back.
	from := slices.IndexFunc(timeline, func(e incident.Entry) bool { return e.Time.After(cursor) })
	for i, e := range timeline {
		if e.Time.Equal(cursor) {
			from = i + 1
		}
	}
	previous, handedOff, unrepaired := incident.Queued, "", ""
	for i, e := range timeline {
		if !reopened.IsZero() && !e.Time.Before(reopened) {
			handedOff, unrepaired, reopened = "", "", time.Time{}
		}
		matters := e.State == incident.Repaired || e.State == incident.Unrepaired || e.State == incident.Resolved
		if e.State == incident.Unrepaired && previous != e.State {
			matters, unrepaired = e.Text != unrepaired, e.Text
		}
		if e.State == incident.HandedOff {
			matters, handedOff = busy(previous) && e.Text != handedOff, e.Text
		}
		if matters && e.State != previous && from >= 0 && i >= from {
			found = append(found, e)
		}
		previous = e.State
	}
	return found
}

// wait tells, once for each retry, of an incident that has been queued or in work for too long.
func (s *scan) wait(inc incident.Incident) {
	if !busy(inc.State) {
		return
	}
	since := inc.Changed()
	for _, e := range slices.Backward(inc.History) {
		if !busy(e.State) {
			break
		}
		since = e.Time
	}
	key := fmt.Sprint("wait ", inc.ID, " ", inc.Reopened.Unix())
	if s.now.Sub(since) < longWait {
		s.mayFallDue = true
	} else if s.first(key) {
		s.notices = append(s.notices, notice{
			inc: inc, key: key, kind: stuck, when: s.now, text: waitText(inc, since, s.obstacle(inc)), detail: stuck,
		})
	}
}

// claim tells of one that blocks repairs and that waiting will not end.
func (s *scan) claim(c claims.Claim) {
	// A damaged record names no installation, and blocks them all.
	if !c.State.Open() || (c.Installation != s.in.Name() && c.State != claims.Malformed) {
		return
	}
	live := c.Live()
	s.atWork = s.atWork || live
	unverifiable := !live && (c.Owner.Liveness == boot.Unknown || c.Keeper.Liveness == boot.Unknown)
	kind := stuck
	if c.State == claims.Fenced {
		kind = fenced
	} else if c.State != claims.Malformed && !unverifiable {
		s.mayFallDue = true
		return
	}
	if key := kind + " " + string(c.ID); s.first(key) {
		s.add(key, kind, string(c.ID), s.now, claimText(c))
	}
}
