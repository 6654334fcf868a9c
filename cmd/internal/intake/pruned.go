package intake

import (
	"maps"
	"path/filepath"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// Forget durably notes that incidents must never be taken in again, and then
// calls remove, which deletes them. No intake runs in between.
func Forget(h *home.Home, in *openclaw.Installation, incidents []incident.Incident, remove func() error) error {
	j, err := openJournal(h.InstallationDir(in))
	if err != nil {
		return err
	}
	defer j.close()
	if err := j.loadPruned(); err != nil {
		return err
	}
	for _, inc := range incidents {
		j.pruned[inc.ID] = inc.Time.Unix()
		for _, source := range inc.Sources {
			// A rejected file may yet be mended.
			if source.Kind == incident.FromArtifact && inc.State != incident.Rejected {
				j.pruned[sourceID(in, source)] = inc.Time.Unix()
			}
		}
	}
	for joined, host := range j.Aliases {
		if failed, ok := j.pruned[host]; ok {
			j.pruned[joined] = failed
		}
	}
	if err := j.prunedFile.Save(j.pruned); err != nil {
		return err
	}
	maps.DeleteFunc(j.Aliases, func(joined, _ incident.ID) bool { return j.isPruned(joined) })
	if err := j.save(); err != nil {
		return err
	}
	return remove()
}

// sourceID stands for a file, whose failure may have nothing else to be known by once it is touched.
func sourceID(in *openclaw.Installation, source incident.Source) incident.ID {
	return incident.NewID(in.StateDir, "source "+source.Name)
}

func (j *journal) loadPruned() (err error) {
	if j.prunedFile == nil {
		j.pruned = map[incident.ID]int64{}
		j.prunedFile, err = home.Load(filepath.Join(j.dir, "pruned.json"), journalVersion, &j.pruned)
	}
	return err
}

func (j *journal) isPruned(id incident.ID) bool {
	_, ok := j.pruned[id]
	return ok
}
