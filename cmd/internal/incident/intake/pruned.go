package intake

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// Forget durably notes that incidents must never be taken in again, and then
// calls remove, which deletes them. No intake runs in between.
func (i Intake) Forget(ctx context.Context, in *openclaw.Installation, incidents []incident.Incident, remove func() error) error {
	// Only a pass can rebuild a damaged record.
	if view, err := i.withPass(ctx, in, func(p *pass) { _ = p.journal.loadPruned() }); view == nil {
		return err
	}
	j, err := openJournal(ctx, i.Home.InstallationDir(in), nil)
	if err != nil {
		return err
	}
	defer j.close()
	if err := j.loadPruned(); err != nil {
		return err
	}
	if j.file.Damaged() || j.prunedFile.Damaged() {
		return fmt.Errorf("a record in %s was damaged just now; no incident is pruned until it is rebuilt", j.dir)
	}
	for _, inc := range incidents {
		j.forget(in, inc)
	}
	for joined, host := range j.Aliases {
		if failed, ok := j.pruned[host]; ok {
			j.pruned[joined] = failed
		}
	}
	maps.DeleteFunc(j.Aliases, func(joined, _ incident.ID) bool { return j.isPruned(joined) })
	if err := j.save(); err != nil {
		return err
	}
	return remove()
}

func (j *journal) forget(in *openclaw.Installation, inc incident.Incident) {
	j.pruned[inc.ID] = inc.Time.Unix()
	for _, source := range inc.Sources {
		// A rejected file may yet be mended.
		if source.Kind == incident.FromArtifact && inc.State != incident.Rejected {
			j.pruned[sourceID(in, source)] = inc.Time.Unix()
		}
	}
}

// forgetSurplus records as pruned the oldest of a backlog that is larger than
// housekeeping would keep, instead of filing them only to delete them. ids are
// oldest first. It returns the rest, and how many it left out.
func (m *merger) forgetSurplus(ids []incident.ID) (rest []incident.ID, forgotten int, err error) {
	bare := func(id incident.ID) incident.Incident { return incident.New(id, m.in.Name(), m.groups[id][0].time) }
	surplus := -m.Home.Config.Retention.Count
	for _, id := range ids {
		if m.journal.Newest.Supersedes(bare(id)) {
			surplus++
		}
	}
	if surplus <= 0 || m.Home.ConfigFault != nil {
		return ids, 0, nil
	}
	for _, id := range ids {
		inc := bare(id)
		if forgotten == surplus || !m.journal.Newest.Supersedes(inc) {
			rest = append(rest, id)
			continue
		}
		for _, s := range m.groups[id] {
			inc.Sources = append(inc.Sources, s.source)
		}
		m.journal.forget(m.in, inc)
		delete(m.groups, id)
		forgotten++
	}
	return rest, forgotten, m.journal.prunedFile.Save(m.journal.pruned)
}

// sourceID stands for a file, whose failure may have nothing else to be known by once it is touched.
func sourceID(in *openclaw.Installation, source incident.Source) incident.ID {
	return incident.NewID(in.Name(), "source "+source.Name)
}

func (j *journal) loadPruned() (err error) {
	if j.prunedFile == nil {
		j.pruned = map[incident.ID]int64{}
		j.prunedFile, err = home.LoadOrRebuild(filepath.Join(j.dir, "pruned.json"), journalVersion, &j.pruned, j.warn)
	}
	return err
}

func (j *journal) isPruned(id incident.ID) bool {
	_, ok := j.pruned[id]
	return ok
}
