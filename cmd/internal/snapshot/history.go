package snapshot

import (
	"os"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/boot/crashpoint"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func (s *Store) journalPath() string { return s.Path("restoring.json") }

// Unfinished reports a restore that was begun and has not ended. It is cheap.
func (s *Store) Unfinished() bool { return osutil.Present(s.journalPath()) }

func saveRestore(path string, r *Restore) error {
	record, err := home.Load(path, formatVersion, new(Restore))
	if err != nil {
		return err
	}
	return record.Save(r)
}

func (s *Store) historyPath(r *Restore) string { return s.Path("restores", string(r.ID)+".json") }

// removeJournal removes the record of the restore under way, if that is r's.
func (s *Store) removeJournal(r *Restore) error {
	var stored Restore
	if _, err := home.Load(s.journalPath(), formatVersion, &stored); err != nil || stored.ID != r.ID {
		return err
	}
	crashpoint.At("before remove", s.journalPath())
	return os.Remove(s.journalPath())
}

// History lists the restores that changed the installation, newest first.
func (s *Store) History() ([]Restore, error) {
	all, err := loadAll(s, "restores", func(name string) (r Restore, err error) {
		_, err = home.Load(s.Path("restores", name+".json"), formatVersion, &r)
		return r, err
	})
	slices.SortFunc(all, func(a, b Restore) int { return b.Started.Compare(a.Started) })
	return all, err
}

// RolledBack counts the restores that went back from a version, and were not undone.
func RolledBack(history []Restore, version string) (times int) {
	for _, r := range Standing(history) {
		if r.WentBack() && r.Before.Version == version && !r.Blameless {
			times++
		}
	}
	return times
}

// Standing lists the finished restores that can still be undone, in the order given.
func Standing(history []Restore) []Restore {
	return slices.DeleteFunc(slices.Clone(history), func(r Restore) bool {
		undone := slices.ContainsFunc(history, func(u Restore) bool { return u.Step == Done && slices.Contains(u.Undoes, r.ID) })
		return r.Step != Done || len(r.Moves) == 0 || r.InUpdate || len(r.Undoes) > 0 || undone
	})
}

// StartTime is what a start may take on this host: least, or twice the longest of the last ones.
func (s *Store) StartTime(least time.Duration) time.Duration {
	history, _ := s.History() // without it the least must do
	for _, r := range history[:min(len(history), 10)] {
		least = max(least, 2*r.Took)
	}
	return least
}
