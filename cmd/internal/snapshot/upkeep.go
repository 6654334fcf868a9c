package snapshot

import (
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A Delay says why no snapshot of the installation as it is now has been taken.
type Delay string

// The reasons.
const (
	NotReady    Delay = "not-ready"     // the Gateway is down or stopped
	Settling    Delay = "settling"      // it has not been ready for long enough
	ChecksFail  Delay = "checks-fail"   // or are unknown
	NoRoom      Delay = "no-room"       // it would leave too little free
	CouldNotRun Delay = "could-not-run" // copying failed
	Paused      Delay = "paused"
)

// NeedsUser reports a delay that waiting will not end, and that no incident tells of.
func (d Delay) NeedsUser() bool { return d == NoRoom || d == CouldNotRun }

// Upkeep is what unattended runs remember between snapshots, so that an idle one reads nothing else.
type Upkeep struct {
	// Newest is the last snapshot taken, and Stamp the installation's then.
	Newest  ID        `json:"newest,omitempty"`
	Version string    `json:"version,omitempty"`
	Stamp   string    `json:"stamp,omitempty"`
	Taken   time.Time `json:"taken,omitzero"`
	Health

	// Seen is the stamp that awaits a snapshot. The Gateway has been ready with it since ReadySince.
	Seen       string    `json:"seen,omitempty"`
	ReadySince time.Time `json:"readySince,omitzero"`
	Tried      time.Time `json:"tried,omitzero"`

	Delay      Delay     `json:"delay,omitempty"`
	Detail     string    `json:"detail,omitempty"`    // the delay, in words
	DelaySince time.Time `json:"delaySince,omitzero"` // the start of an unbroken series of delays
	Overdue    bool      `json:"overdue,omitempty"`   // that series has lasted for hours

	// ServedBoots are the starts in which a version newer than the snapshot's was seen serving.
	ServedBoots []string `json:"servedBoots,omitempty"`
}

// Health is how the installation worked when a snapshot was taken.
type Health struct {
	Working   []string `json:"working,omitempty"`   // the plugins and channels
	Tolerated []string `json:"tolerated,omitempty"` // the ids of Doctor's errors
}

// Upkeep reads the record, and returns it with the means to save it. A damaged one starts afresh.
func (s *Store) Upkeep() (u Upkeep, record *home.Record, err error) {
	record, err = home.LoadOrRebuild(s.UpkeepPath(), formatVersion, &u, nil)
	return u, record, err
}

// UpkeepPath is the record's file.
func (s *Store) UpkeepPath() string { return s.Path("upkeep.json") }

// Exists reports whether a snapshot is stored. It is cheap.
func (s *Store) Exists(id ID) bool { return id != "" && osutil.Present(s.manifestPath(id)) }
