package intake

import (
	"context"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// Unstored diagnoses, in memory, the newest failure that has no incident. It is for when Run
// has failed: it needs neither the journal's lock nor a write, and leaves the failure for Run to file.
func Unstored(ctx context.Context, h *home.Home, in *openclaw.Installation) (inc incident.Incident, found bool) {
	j := &journal{dir: h.InstallationDir(in)}
	j.file, j.memory, _ = readMemory(j.dir, nil) // without it, every source is read again
	_ = j.loadPruned()                           // and so is what was pruned
	j.seenFile, j.seen = &home.Record{}, map[string]string{}
	i := Intake{Home: h, Tell: func(event.Item) {}}
	p := &pass{Intake: i, in: in, store: incident.Open(h), journal: j, now: time.Now()}
	p.scan(ctx)

	m := merger{pass: p, view: p.view(), groups: map[incident.ID][]sighting{}}
	m.stored, _ = p.store.IDs() // better told again than not at all
	slices.SortStableFunc(p.sightings, func(a, b sighting) int { return a.time.Compare(b.time) })
	for _, s := range p.sightings {
		m.place(s)
	}
	if j.Newest.Time.After(p.now) || !m.isOpen(j.Newest.ID) {
		j.Newest = Newest{} // as in merge
	}
	for _, id := range m.order {
		m.raiseNewest(id)
	}
	for _, id := range slices.Backward(m.order) {
		inc = incident.New(id, in.Name(), m.groups[id][0].time)
		if !m.isStored(id) && !j.Newest.Supersedes(inc) {
			m.absorb(&inc)
			return inc, true
		}
	}
	return incident.Incident{}, false
}
