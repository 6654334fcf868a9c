package intake

import (
	"context"
	"slices"
	"time"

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
	p := &pass{Intake: Quietly(h), in: in, store: incident.Open(h), journal: j, now: time.Now()}
	p.scan(ctx)

	m := p.newMerger()
	m.stored, _ = p.store.IDs() // better told again than not at all
	m.group()
	for _, id := range slices.Backward(m.order) {
		inc = incident.New(id, in.Name(), m.groups[id][0].time)
		if !m.isStored(id) && !j.Newest.Supersedes(inc) {
			m.absorb(&inc)
			return inc, true
		}
	}
	return incident.Incident{}, false
}
