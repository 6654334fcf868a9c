package display

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// A Snapshot is a snapshot as JSON lists it.
type Snapshot struct {
	ID          snapshot.ID     `json:"id"`
	Version     string          `json:"version"`
	Taken       time.Time       `json:"taken"`
	ByHand      bool            `json:"byHand"`
	Parts       []snapshot.Part `json:"parts"`
	StoredBytes int64           `json:"storedBytes"` // including what it shares with others
	LeftOut     []string        `json:"leftOut"`
}

// DescribeSnapshot is a snapshot for JSON. stored is the disk that it takes.
func DescribeSnapshot(snap snapshot.Snapshot, stored int64) Snapshot {
	return Snapshot{
		ID: snap.ID, Version: snap.Version, Taken: snap.Taken, ByHand: snap.ByHand, Parts: List(snap.Parts()),
		StoredBytes: stored, LeftOut: List(snap.LeftOut),
	}
}

// SnapshotTaken prints a new snapshot, and what it lacks.
func (s *Screen) SnapshotTaken(snap Snapshot) {
	var f Fields
	f.Add("Left out", snap.LeftOut...)
	s.Section(fmt.Sprintf("Took snapshot %s of OpenClaw %s: %s (%s).",
		snap.ID, snap.Version, join(snap.Parts, ", "), size(snap.StoredBytes)), f)
}

// Snapshots prints one line for each snapshot, and the disk that they take together.
func (s *Screen) Snapshots(all []Snapshot, stored int64) {
	rows := [][]string{{"ID", "VERSION", "TAKEN", "AGE", "PARTS", "SIZE", "KEPT"}}
	for _, snap := range all {
		kept := "until replaced"
		if snap.ByHand {
			kept = "until removed"
		} else if !slices.Contains(snap.Parts, snapshot.State) && !slices.Contains(snap.Parts, snapshot.Code) {
			kept = "for a week"
		}
		rows = append(rows, []string{
			string(snap.ID), snap.Version, Time(snap.Taken), age(snap.Taken), join(snap.Parts, ", "),
			size(snap.StoredBytes), kept,
		})
	}
	s.Table(rows)
	if len(all) > 1 {
		s.Say("Together they take %s: what they share is stored once.", size(stored))
	}
}

// SetAside is what restores have replaced, and kept.
type SetAside struct {
	Bytes   int64    `json:"bytes"`
	Folders []string `json:"folders"`
}

// SetAside prints nothing if there is nothing.
func (s *Screen) SetAside(a SetAside, at openclaw.Address) {
	if len(a.Folders) > 0 {
		s.Say("Set aside: %s in %s. Delete it with: %s", size(a.Bytes), strings.Join(a.Folders, ", "), at.Command("snapshot", "clear"))
	}
}

// age is the time since t, in one unit.
func age(t time.Time) string {
	switch d := max(0, time.Since(t)); {
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	default:
		return fmt.Sprintf("%dd", d/(24*time.Hour))
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
