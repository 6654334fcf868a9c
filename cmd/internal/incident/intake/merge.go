package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
)

const (
	// mergeWindow is how far apart copies with no run id may be.
	mergeWindow = time.Hour
	// backlogBatch bounds the memory that filing a backlog takes.
	backlogBatch = 500
)

// A merger sorts one pass's sightings into incidents.
type merger struct {
	*pass
	view   *View
	prompt incident.Prompt
	stored []string // the queue's ids, sorted
	claims []claims.Claim
	groups map[incident.ID][]sighting
	order  []incident.ID // oldest first
}

func (p *pass) newMerger() *merger {
	slices.SortStableFunc(p.sightings, func(a, b sighting) int { return a.time.Compare(b.time) })
	return &merger{pass: p, view: p.view(), groups: map[incident.ID][]sighting{}}
}

// group places the sightings, and finds the newest failure. That is none which is closed, or which is dated
// ahead of a clock that was set back: it would supersede all that follows.
func (m *merger) group() {
	for _, s := range m.sightings {
		m.place(s)
	}
	m.sightings = nil
	if newest := m.journal.Newest; newest.Time.After(m.now) || !m.isOpen(newest.ID) {
		m.journal.Newest = Newest{}
	}
	for _, id := range m.order {
		m.raiseNewest(id)
	}
}

func (p *pass) merge(ctx context.Context) error {
	if len(p.sightings) == 0 {
		return nil
	}
	m := p.newMerger()
	m.prompt = incident.Prompt{In: p.in, Program: m.view.Program, NoRestart: p.NoRestart, Stopped: m.view.Gateway(ctx).Stopped}
	var err error
	if m.stored, err = p.store.IDs(); err != nil {
		return err
	}
	if err := p.journal.loadPruned(); err != nil {
		return err
	}
	// A damaged claim store must not cost the diagnosis. The handoff reports it, and launches nothing.
	m.claims, _ = p.Home.Claims.List(ctx, p.sightings[0].time.Add(-24*time.Hour))
	m.group()
	var fresh []incident.ID
	for _, id := range m.order {
		if !m.isStored(id) {
			fresh = append(fresh, id)
		} else if err := m.extend(id); err != nil {
			p.errs = append(p.errs, err) // one damaged incident must not block the others
		}
	}
	return m.create(fresh)
}

func (m *merger) isStored(id incident.ID) bool {
	_, found := slices.BinarySearch(m.stored, string(id))
	return found
}

func (m *merger) isOpen(id incident.ID) bool {
	if !m.isStored(id) {
		return false
	}
	inc, err := m.store.Get(string(id))
	return err == nil && inc.State.Open()
}

// place adds a sighting to the group of its incident.
func (m *merger) place(s sighting) {
	if s.key == "" && s.failure.Result.RunID == "" {
		if m.journal.isPruned(sourceID(m.in, s.source)) {
			return
		}
		s.failure.Result.RunID = m.runBehind(s)
	}
	if run, ok := m.view.Run(s.failure.Result.RunID); ok {
		s.began = run.Started
	}
	id := m.identify(s)
	if m.journal.isPruned(id) && !m.isStored(id) {
		return
	}
	if _, grouped := m.groups[id]; !grouped && !m.isStored(id) && m.journal.Aliases[id] == "" {
		host := m.attemptAt(cmp.Or(s.began, s.time))
		if s.failure.Kind == openclaw.CrashLoop { // an attempt's start may trip the breaker on earlier crashes
			host = cmp.Or(host, m.attemptAt(s.time))
		}
		if host != "" && m.causedByAttempt(s, host) {
			m.journal.Aliases[id] = host
		}
	}
	if m.update != "" && id != m.update && !m.isStored(id) && !s.time.Before(m.updateBegan) {
		m.journal.Aliases[id] = m.update
	}
	if host := m.journal.Aliases[id]; m.isStored(host) || (host != "" && host == m.update) {
		id, s.source.Joined = host, true
	}
	if m.forgetAgain(id, s) {
		return
	}
	if m.groups[id] == nil {
		m.order = append(m.order, id)
	}
	m.groups[id] = append(m.groups[id], s)
}

// runBehind finds the run of an artifact from a release that had the ledger but wrote no run id.
func (m *merger) runBehind(s sighting) string {
	const skew = time.Minute
	for _, run := range m.view.Runs {
		age := s.time.Sub(run.Finished)
		if run.Reason != "" && run.Reason == s.failure.Result.Reason && age > -skew && age <= mergeWindow {
			return run.ID
		}
	}
	return ""
}

func (m *merger) identify(s sighting) incident.ID {
	if s.key != "" {
		return incident.NewID(m.in.Name(), s.key)
	}
	if run := s.failure.Result.RunID; run != "" {
		return incident.NewID(m.in.Name(), "run "+run)
	}
	// The first copy lacks the error that later ones add, so a result alone is compared.
	content := s.failure.Error
	if s.failure.Result.Status != "" {
		encoded, _ := json.Marshal(s.failure.Result) // plain data cannot fail
		content = string(encoded)
	}
	inWindow := func(offset int64) incident.ID {
		return incident.NewID(m.in.Name(), fmt.Sprint("content ", s.time.Unix()/int64(mergeWindow.Seconds())+offset, content))
	}
	for _, offset := range []int64{0, -1, 1} {
		id := inWindow(offset)
		if first, ok := m.firstSeen(id); ok && s.time.Sub(first).Abs() <= mergeWindow {
			return id
		}
	}
	return inWindow(0)
}

func (m *merger) firstSeen(id incident.ID) (time.Time, bool) {
	if m.isStored(id) {
		inc, err := m.store.Get(string(id))
		return inc.Time, err == nil
	}
	if group := m.groups[id]; group != nil {
		return group[0].time, true
	}
	failed, pruned := m.journal.pruned[id]
	return time.Unix(failed, 0), pruned
}

// attemptAt returns the incident that was being attempted at t, or "".
func (m *merger) attemptAt(t time.Time) incident.ID {
	for _, c := range m.claims {
		if span, ok := attemptSpan(c); ok && span.Holds(t) && c.Installation == m.in.Name() && m.isStored(incident.ID(c.Subject)) {
			return incident.ID(c.Subject)
		}
	}
	return ""
}

// causedByAttempt judges a failure that began during an attempt on host. An attempt restarts the Gateway
// and runs `openclaw update repair`, and its agent may run into the same failure again. Any other update
// is somebody else's.
func (m *merger) causedByAttempt(s sighting, host incident.ID) bool {
	run, _ := m.view.Run(s.failure.Result.RunID)
	if s.failure.Kind != openclaw.UpdateFailure || run.Repair {
		return true
	}
	inc, err := m.store.Get(string(host))
	if last := inc.LastAttempt(); err != nil || last == nil || last.Agent == "" {
		return false
	}
	target := cmp.Or(run.Target, upgradedTo(s.failure.Result))
	return target == inc.Target && s.failure.Result.Reason == inc.Failure.Result.Reason &&
		m.view.Diagnose(s.failure, target).Cause == inc.RecordedDiagnosis().Cause
}

// upgradedTo returns the version that a run ended on, if that is later than the one it began on.
func upgradedTo(r openclaw.Result) string {
	if openclaw.IsBefore(r.Before.Version, r.After.Version) {
		return r.After.Version
	}
	return ""
}

// raiseNewest makes the group's failure the newest, if it is and may supersede others.
func (m *merger) raiseNewest(id incident.ID) {
	group := m.groups[id]
	if slices.ContainsFunc(group, func(s sighting) bool { return s.source.Joined || s.failure.Preliminary() }) {
		return
	}
	first := group[0].time
	if m.isStored(id) {
		// A late copy is as old, and as preliminary, as the failure it repeats.
		inc, err := m.store.Get(string(id))
		if err != nil || inc.Settled() || inc.Failure.Preliminary() || inc.Time.After(m.now) {
			return
		}
		if inc.Time.Before(first) {
			first = inc.Time
		}
	}
	candidate := Newest{ID: id, Time: first.UTC()}
	if newest := m.journal.Newest; newest.ID == id || candidate.Supersedes(incident.Incident{ID: newest.ID, Time: newest.Time}) {
		m.journal.Newest = candidate
	}
}

// absorb adds the group's sightings to inc, and reports whether it has a fuller record for it.
func (m *merger) absorb(inc *incident.Incident) (fuller bool) {
	runID := inc.Failure.Result.RunID
	if first := m.groups[inc.ID][0]; !first.source.Joined {
		runID = cmp.Or(runID, first.failure.Result.RunID)
	}
	if run, ok := m.view.Run(runID); ok {
		inc.Target = cmp.Or(run.Target, inc.Target)
	}
	for _, s := range m.groups[inc.ID] {
		known := slices.Contains(inc.Sources, s.source)
		if s.source.Joined {
			if !known {
				inc.Sources = append(inc.Sources, s.source)
				text := m.in.Excerpt(cmp.Or(s.failure.Error, s.failure.Result.Reason), 200)
				inc.Note("joined by a failure that began during the attempt: " + text)
			}
			continue
		}
		if s.time.Before(inc.Time) {
			inc.Time = s.time.UTC()
		}
		r := s.failure.Result
		inc.Baseline = cmp.Or(r.Before.Version, inc.Baseline)
		inc.Target = cmp.Or(inc.Target, upgradedTo(r))
		// An artifact is the updater's own account, so it beats the other sources whatever their size.
		hasArtifact := slices.ContainsFunc(inc.Sources, func(s incident.Source) bool {
			return s.Kind == incident.FromArtifact && !s.Joined
		})
		isArtifact := s.source.Kind == incident.FromArtifact
		better := (isArtifact && !hasArtifact) || (isArtifact == hasArtifact && len(s.failure.Text()) > len(inc.Failure.Text()))
		// Our own account of an update has the new version's error, which the updater's lacks.
		if isOurs := s.source.Kind == incident.FromUpdate; isOurs || inc.IsOwnUpdate() {
			better = isOurs
		}
		if better {
			inc.Failure, fuller = s.failure, true
		}
		recorded := inc.RecordedDiagnosis().Cause
		if unnamed := recorded == "" || recorded == cause.Unknown; better || unnamed {
			if d := m.view.Diagnose(s.failure, inc.Target); d.Cause != cause.Unknown || (better && unnamed) {
				inc.SetRecorded(d)
				fuller = true
			}
		}
		if !known {
			inc.Sources = append(inc.Sources, s.source)
		}
	}
	if recovery := inc.Failure.Result.Recovery; recovery != nil {
		inc.Baseline = cmp.Or(inc.Baseline, recovery.Version)
	}
	inc.Baseline = cmp.Or(inc.Baseline, m.view.Version)
	return fuller
}

// extend adds copies to an incident that exists.
func (m *merger) extend(id incident.ID) error {
	var renamed bool
	inc, err := m.store.Change(id, func(inc *incident.Incident) error {
		before := inc.Diagnosis.Cause
		if !m.absorb(inc) || inc.PromptPath == "" {
			return nil
		}
		renamed = inc.Diagnosis.Cause != before && inc.State.Open()
		if renamed {
			inc.Note("a fuller record names the cause " + string(inc.Diagnosis.Cause))
			inc.Recheck = incident.Recheck{}
		}
		_, err := m.prompt.Save(m.store, inc)
		return err
	})
	if err == nil && renamed {
		m.Tell(event.Item{Kind: event.Diagnosed, Incident: inc})
	}
	return err
}

// create files new incidents. Of a backlog only the newest gets a prompt and a handoff.
func (m *merger) create(ids []incident.ID) error {
	var current []incident.Incident
	ids, superseded, err := m.forgetSurplus(ids)
	if err != nil {
		return err
	}
	backlog := map[string]incident.Incident{}
	for i, id := range ids {
		first := m.groups[id][0]
		inc := incident.New(id, m.in.Name(), first.time)
		m.absorb(&inc)
		inc.Refiled = m.isRefiled(id)
		delete(m.groups, id)
		inc.Note(fmt.Sprintf("seen (%s) and diagnosed as %s", first.source.Kind, inc.Diagnosis.Cause))
		if !m.journal.Newest.Supersedes(inc) {
			current = append(current, inc)
		} else if err := inc.Apply(incident.Supersede, m.journal.Newest.Reason()); err != nil {
			return err
		} else {
			backlog[string(id)] = inc
			superseded++
		}
		if len(backlog) == backlogBatch || (i == len(ids)-1 && len(backlog) > 0) {
			if err := m.store.PutAll(backlog); err != nil {
				return err
			}
			clear(backlog)
		}
	}
	if superseded > 0 {
		m.Tell.Say(event.Remark, fmt.Sprintf("Older failures superseded by %s: %d.", m.journal.Newest.ID, superseded))
	}
	for _, inc := range current {
		inc.Untold = m.Quiet
		if _, err := m.prompt.Save(m.store, &inc); err != nil {
			return err
		}
		_, err := m.store.Update(string(inc.ID), func(stored *incident.Incident, _ bool) error { *stored = inc; return nil })
		if err != nil {
			return err
		}
		m.Tell(event.Item{Kind: event.Diagnosed, Incident: inc})
	}
	return nil
}
