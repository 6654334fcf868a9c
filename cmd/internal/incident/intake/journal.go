package intake

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	journalVersion = 1
	lockFile       = "intake.lock"
)

// memory is what intake keeps about one installation between runs. It stays
// small, since every run reads it.
type memory struct {
	Program openclaw.Program `json:"program"`           // where it was last seen
	Version string           `json:"version,omitempty"` // the last version seen installed
	// VersionFrom is the root and stamp of the package that Version was read from.
	VersionFrom string `json:"versionFrom,omitempty"`

	// Folders holds the stamp of each folder that needs no further scan.
	Folders map[string]string `json:"folders"`
	// Doubtful lists files that can be rewritten without their folder changing.
	Doubtful []string `json:"doubtful,omitempty"`
	// Temp lists the artifacts in the system's temp folder that were taken in.
	Temp []string `json:"temp,omitempty"`

	StateStamp string        `json:"stateStamp,omitempty"`
	Unreadable bool          `json:"unreadable,omitempty"` // the state database
	Runs       []statedb.Run `json:"runs,omitempty"`
	LastBoot   *statedb.Boot `json:"lastBoot,omitempty"`
	// Taken maps each run that was taken in to its status at the time.
	Taken      map[string]string `json:"taken"`
	LastNotice time.Time         `json:"lastNotice,omitzero"`
	LastLoop   time.Time         `json:"lastLoop,omitzero"` // the last start in the last crash loop

	Patrol patrolMemory `json:"patrol,omitzero"`

	Newest Newest `json:"newest,omitzero"`
	// Aliases leads later copies of a joined failure to the incident it joined.
	Aliases  map[incident.ID]incident.ID `json:"aliases"`
	Warnings map[string]string           `json:"warnings"`
	// Orphans lists the incidents with a folder and no item whose sources have been looked for.
	Orphans []incident.ID `json:"orphans,omitempty"`
}

// A journal is the memory of one installation, locked against other processes.
type journal struct {
	memory
	dir  string
	lock *osutil.Lock
	file *home.Record
	warn func(string) // told of each file that is rebuilt

	// seen maps each artifact that was read to its stamp. It can be large, so it
	// is a file of its own, read only when a folder has changed.
	seen     map[string]string
	seenFile *home.Record

	// pruned maps each incident that housekeeping deleted to its Unix time. It is
	// read only when a failure has been seen.
	pruned     map[incident.ID]int64
	prunedFile *home.Record
}

// openJournal waits for any other intake, within the limit on every lock.
func openJournal(ctx context.Context, dir string, warn func(string)) (*journal, error) {
	lock, err := osutil.WaitLock(ctx, filepath.Join(dir, lockFile))
	if err != nil {
		return nil, err
	}
	j := &journal{dir: dir, lock: lock, warn: warn}
	if j.file, j.memory, err = readMemory(dir, warn); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

func readMemory(dir string, warn func(string)) (*home.Record, memory, error) {
	m := memory{
		Folders: map[string]string{}, Taken: map[string]string{},
		Aliases: map[incident.ID]incident.ID{}, Warnings: map[string]string{},
	}
	file, err := home.LoadOrRebuild(filepath.Join(dir, "journal.json"), journalVersion, &m, warn)
	if file.Damaged() {
		m.Patrol.Unsure = true
	}
	return file, m, err
}

// Check names what stops intake until a person acts: a record of a newer version, or a
// process that keeps the lock. A damaged record needs nobody. It writes nothing.
func Check(ctx context.Context, h *home.Home, in *openclaw.Installation) error {
	j := journal{dir: h.InstallationDir(in)}
	_, _, err := readMemory(j.dir, nil)
	return errors.Join(err, j.loadSeen(), j.loadPruned(), osutil.CheckLock(ctx, filepath.Join(j.dir, lockFile)))
}

func (j *journal) close() { j.lock.Unlock() }

func (j *journal) loadSeen() error {
	if j.seenFile != nil {
		return nil
	}
	var err error
	j.seen = map[string]string{}
	j.seenFile, err = home.LoadOrRebuild(filepath.Join(j.dir, "seen.json"), journalVersion, &j.seen, j.warn)
	return err
}

// save writes seen last: a crash before it only has a file read again.
func (j *journal) save() error {
	if j.prunedFile != nil {
		if err := j.prunedFile.Save(j.pruned); err != nil {
			return err
		}
	}
	if err := j.file.Save(j.memory); err != nil || j.seenFile == nil {
		return err
	}
	return j.seenFile.Save(j.seen)
}

func (m *memory) locate(in *openclaw.Installation) {
	// A mistyped --openclaw must not erase where it really is.
	if program := in.Locate(m.Program); program.CLI != "" {
		m.Program = program
		m.readVersion()
	}
}

// readVersion spares an unchanged package: its package.json is most of what an idle pass would parse.
func (m *memory) readVersion() {
	from := m.Program.Root + ";" + m.Program.Stamp()
	if from == m.VersionFrom {
		return
	}
	info, err := os.Stat(filepath.Join(m.Program.Root, "package.json"))
	settled := err == nil && time.Since(info.ModTime()).Abs() > settleTime
	version := m.Program.Package().Version
	if m.Version, m.VersionFrom = cmp.Or(version, m.Version), ""; settled && version != "" {
		m.VersionFrom = from
	}
}
