// Package snapshot keeps copies of an installation that was known to work, and puts them back.
//
// Take copies the four parts (take.go). Compare says what differs now (compare.go), and
// the caller chooses which of those changes to reverse. Restore stages them, stops the
// Gateway and swaps them in by rename (restore.go). What they replace is set aside, for
// Undo. The caller holds the installation's claim for anything that writes.
package snapshot

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
)

// An ID names a snapshot. It is a hash of the manifest, which therefore cannot change unnoticed.
type ID string

// A Part is one of the four things that a recovery needs from the same moment.
type Part string

// The parts.
const (
	Code    Part = "code"
	Config  Part = "config"
	Service Part = "service"
	State   Part = "state"
)

var allParts = []Part{Code, Config, Service, State}

// ParsePart reads a part's name as the user typed it.
func ParsePart(name string) (Part, error) {
	if !slices.Contains(allParts, Part(name)) {
		return "", fmt.Errorf("unknown part %q: use code, config, service or state", name)
	}
	return Part(name), nil
}

// A Kind says what an item is.
type Kind string

// The kinds of item.
const (
	Package      Kind = "package"
	Dependencies Kind = "dependencies" // those outside the package's folder
	Launcher     Kind = "launcher"
	Plugin       Kind = "plugin"
	ConfigFile   Kind = "config" // or a file that it includes
	EnvFile      Kind = "env"
	Definition   Kind = "definition" // the unit, plist or task
	ServiceFile  Kind = "service file"
	Lock         Kind = "lock" // of which no copy is kept
	Database     Kind = "database"
	StateFiles   Kind = "state files"
	// Imported is a file outside the state that a migration may take in and remove, such as a workspace's HEARTBEAT.md.
	Imported Kind = "imported file"
	// Records are rows of the state database, which say where the plugins are. No item has this kind.
	Records Kind = "install records"
)

// Part is the part that items of this kind belong to.
func (k Kind) Part() Part {
	switch k {
	case ConfigFile, EnvFile:
		return Config
	case Definition, ServiceFile, Lock:
		return Service
	case Database, StateFiles, Imported:
		return State
	}
	return Code
}

// An Item is one file or folder of a snapshot or, for Dependencies and StateFiles, a set of them within a folder.
type Item struct {
	Kind Kind    `json:"kind"`
	Path string  `json:"path"` // as OpenClaw names it
	Real string  `json:"real"` // where that led, through the user's symlinks
	Tree tree.ID `json:"tree,omitempty"`
	Size int64   `json:"size"` // before compression
	// Stamp tells without reading it that the item need not be stored again.
	Stamp string `json:"stamp,omitempty"`
	// Served is the last copy that a Gateway had started on, if none had started on this one.
	Served tree.ID `json:"served,omitempty"`

	// Nested says where Dependencies that other packages share go, when the whole package goes back.
	Nested []openclaw.Nested `json:"nested,omitempty"`

	Plugin   string          `json:"plugin,omitempty"` // its id
	Record   json.RawMessage `json:"record,omitempty"` // the plugin's install record
	Database statedb.Kind    `json:"database,omitempty"`
	Schema   int             `json:"schema,omitempty"`
}

// A Snapshot is a copy of an installation, taken while it was known to work.
// One with no ID stands for OpenClaw's own copies; see [Store.Borrow].
type Snapshot struct {
	ID      ID               `json:"-"`
	Number  int              `json:"number,omitempty"` // orders them, whatever the clock said
	Taken   time.Time        `json:"taken"`
	ByHand  bool             `json:"byHand,omitempty"`
	Version string           `json:"version"`
	Commit  string           `json:"commit,omitempty"`
	Program openclaw.Program `json:"program"`
	Reads   statedb.Schemas  `json:"reads,omitempty"`
	Service ServiceProgram   `json:"service,omitzero"`
	Items   []Item           `json:"items"`
	// Thinned marks what is kept of one that has expired: its config and service.
	Thinned bool `json:"thinned,omitempty"`
	// LeftOut says what could not be copied, and why.
	LeftOut []string `json:"leftOut,omitempty"`
}

// A ServiceProgram is what a service's definition runs.
type ServiceProgram struct {
	Manager service.Manager `json:"manager"`
	Node    string          `json:"node,omitempty"`
	Script  string          `json:"script,omitempty"`
}

// Parts lists the parts that the snapshot holds. Plugins alone do not count as the code.
func (s Snapshot) Parts() []Part {
	return slices.DeleteFunc(slices.Clone(allParts), func(p Part) bool {
		return !slices.ContainsFunc(s.Items, func(item Item) bool { return item.Kind.Part() == p && item.Kind != Plugin })
	})
}

// Has reports whether the snapshot holds an item of a kind.
func (s Snapshot) Has(kind Kind) bool {
	return slices.ContainsFunc(s.Items, func(item Item) bool { return item.Kind == kind })
}

// Holds reports whether the snapshot has a file as it was written at a time.
func (s Snapshot) Holds(path string, written time.Time) bool {
	return written.Before(s.Taken) && slices.ContainsFunc(s.Items, func(item Item) bool { return item.Path == path })
}

// Source names the snapshot in a sentence.
func (s Snapshot) Source() string {
	if s.ID == "" {
		return "OpenClaw's own copies"
	}
	return fmt.Sprintf("snapshot %s of %s", s.ID, s.Taken.Local().Format("2006-01-02 15:04"))
}
