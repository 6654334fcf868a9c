package display

import (
	"cmp"
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// Recovery is what status says of snapshots, restores and a pause.
type Recovery struct {
	Snapshot *Snapshot `json:"snapshot"` // the newest
	// SnapshotDelay says why the installation as it is now has none.
	SnapshotDelay     *Delay     `json:"snapshotDelay"`
	RestoreUnfinished bool       `json:"restoreUnfinished"`
	SetAside          SetAside   `json:"setAside"`
	RolledBack        *Rollback  `json:"rolledBack"`
	PausedUntil       *time.Time `json:"pausedUntil"`
}

// A Delay is why unattended runs have taken no snapshot.
type Delay struct {
	Reason snapshot.Delay `json:"reason"`
	Detail string         `json:"detail"`
	Since  time.Time      `json:"since"`
}

// A Rollback is the restore that went back to the installed version.
type Rollback struct {
	From  string    `json:"from"`
	To    string    `json:"to"`
	Time  time.Time `json:"time"`
	Times int       `json:"times"` // that From has been rolled back
}

// Recovery prints a line for each thing that there is to say.
func (s *Screen) Recovery(r Recovery, at openclaw.Address) {
	delay := cmp.Or(r.SnapshotDelay, &Delay{}).Detail
	if snap := r.Snapshot; snap == nil {
		how := at.Command("setup", "--restore") + " keeps them, and " + at.Command("snapshot") + " takes one now."
		s.Say("No snapshot: %s", cmp.Or(delay, how))
	} else {
		s.Say("Newest snapshot: %s of %s, %s old (%s).%s",
			snap.ID, snap.Version, age(snap.Taken), join(snap.Parts, ", "), prefixed("\nNo newer one yet: ", delay))
	}
	if back := r.RolledBack; back != nil {
		times := ""
		if back.Times > 1 {
			times = fmt.Sprintf(" (%d times so far)", back.Times)
		}
		s.Say("Rolled back from %s to %s at %s%s.", back.From, back.To, Time(back.Time), times)
	}
	s.SetAside(r.SetAside, at)
	if r.RestoreUnfinished {
		s.Say("A restore is unfinished. Unless it is still at work, finish it with: %s", at.Command("restore"))
	}
	if r.PausedUntil != nil {
		s.Say("Paused until %s: no repair begins. End it with: %s", Time(*r.PausedUntil), at.Command("resume"))
	}
}
