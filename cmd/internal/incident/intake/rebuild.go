package intake

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

// A familiarity says whether an earlier pass took a sighting in. Only a rebuild needs to ask.
type familiarity int

const (
	unseen familiarity = iota
	perhapsSeen
	seenBefore
)

// rebuiltAt is the key, among the pruned incidents, of the time when their list was last lost.
const rebuiltAt incident.ID = "rebuilt"

// losses are what one pass found to be gone of our own records.
type losses struct {
	journal, pruned bool
	// orphans are the incidents that have a folder and no item, as after a damaged one was moved away.
	orphans []incident.ID
}

// rebuild reads every source again if a record is damaged or an incident has left the queue.
func (p *pass) rebuild(ctx context.Context) error {
	j := p.journal
	p.lost.orphans = p.findOrphans()
	newOrphan := slices.ContainsFunc(p.lost.orphans, func(id incident.ID) bool { return !slices.Contains(j.Orphans, id) })
	due := newOrphan || j.file.Damaged() || j.seenFile.Damaged()
	if due || len(p.sightings) > 0 {
		if err := j.loadPruned(); err != nil {
			return err
		}
	}
	if !due && !j.prunedFile.Damaged() {
		return nil
	}
	// The files still hold what was known before this pass.
	before := journal{dir: j.dir}
	var err error
	before.file, before.memory, err = readMemory(j.dir, nil)
	if err = errors.Join(err, before.loadSeen(), j.loadSeen()); err != nil {
		return err
	}
	if p.lost.journal, p.lost.pruned = j.file.Damaged(), j.prunedFile.Damaged(); p.lost.pruned {
		j.pruned[rebuiltAt] = p.now.Unix()
	}

	clear(j.seen)
	clear(j.Folders)
	clear(j.Taken)
	j.StateStamp, j.Temp, j.LastNotice, j.LastLoop = "", nil, time.Time{}, time.Time{}
	p.sightings = slices.DeleteFunc(p.sightings, func(s sighting) bool { return s.source.Kind != incident.FromPatrol })
	p.errs = nil
	p.scan(ctx)
	for i, s := range p.sightings {
		p.sightings[i].familiarity = j.recognize(s, &before)
	}
	return nil
}

func (p *pass) findOrphans() (orphans []incident.ID) {
	folders, _ := os.ReadDir(p.store.Path("", "")) // missing until the first incident
	if len(folders) == 0 {
		return nil
	}
	stored, err := p.store.IDs()
	if err != nil {
		return slices.Clone(p.journal.Orphans) // the handoff reports it
	}
	for _, folder := range folders {
		if _, found := slices.BinarySearch(stored, folder.Name()); !found && folder.IsDir() {
			orphans = append(orphans, incident.ID(folder.Name()))
		}
	}
	return orphans
}

// recognize compares what j has just noted of a sighting's source with what was noted before.
func (j *journal) recognize(s sighting, before *journal) familiarity {
	name := s.source.Name
	var same, lost bool
	switch s.source.Kind {
	case incident.FromArtifact:
		stamp := before.seen[name]
		same = (stamp != "" && stamp == j.seen[name]) || slices.Contains(before.Temp, name)
		lost = stamp != "" || before.seenFile.Damaged() || j.seen[name] == ""
	case incident.FromLedger:
		same, lost = before.Taken[name] != "", before.file.Damaged()
	case incident.FromNotice:
		same, lost = before.LastNotice.Equal(j.LastNotice), before.file.Damaged()
	case incident.FromBoots:
		same, lost = !s.began.After(before.LastLoop), before.file.Damaged()
	}
	switch {
	case same:
		return seenBefore
	case lost:
		return perhapsSeen
	}
	return unseen
}

// forgetAgain notes as pruned a failure that was taken in before and has left no trace, and reports whether it did.
func (m *merger) forgetAgain(id incident.ID, s sighting) bool {
	if s.familiarity != seenBefore || m.isStored(id) || m.groups[id] != nil || slices.Contains(m.lost.orphans, id) {
		return false
	}
	inc := incident.Incident{ID: id, Time: s.time, Sources: []incident.Source{s.source}}
	m.journal.forget(m.in, inc)
	return true
}

// isRefiled reports whether a new incident may stand for one whose record is lost,
// and with it whether that was attempted, declined or dismissed.
func (m *merger) isRefiled(id incident.ID) bool {
	orphan := slices.Contains(m.lost.orphans, id)
	rebuilt := time.Unix(m.journal.pruned[rebuiltAt], 0)
	return (orphan && slices.Contains(m.journal.Orphans, id)) || slices.ContainsFunc(m.groups[id], func(s sighting) bool {
		switch {
		case s.source.Kind == incident.FromPatrol:
			return m.journal.Patrol.Unsure
		case s.familiarity != unseen:
			// A crash loop is known by its journal alone.
			return orphan || m.lost.pruned || (m.lost.journal && s.source.Kind == incident.FromBoots)
		}
		// A source that could not be read during the rebuild may yet bring a pruned failure.
		return !m.lost.pruned && s.time.Before(rebuilt) && rebuilt.Before(m.now)
	})
}
