// Package liveness knows whether anything is looking after an installation: when
// once or watch last ran, whether a watcher lives, and how often runs are due.
package liveness

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// The files in the installation's folder.
const (
	runsFile     = "runs.json"
	scheduleFile = "schedule.json"
	watchLock    = "watch.lock"
	version      = 1
)

// A Status is what is known at one moment. What cannot be read is left zero.
type Status struct {
	LastRun   time.Time
	Watching  bool
	Scheduled time.Duration // 0 if setup installed none
	// Observed is the interval at which once was last seen to run regularly, whoever scheduled it.
	Observed time.Duration
	// Scheduler is what setup used, and Installed is when.
	Scheduler string
	Installed time.Time

	at openclaw.Address
}

type schedule struct {
	Scheduler string        `json:"scheduler"`
	Every     time.Duration `json:"every"`
	Installed time.Time     `json:"installed"`
}

// Read returns the installation's status. It writes nothing.
func Read(h *home.Home, in *openclaw.Installation) Status {
	dir := h.InstallationDir(in)
	var s schedule
	_, _ = home.Load(filepath.Join(dir, scheduleFile), version, &s)
	r, _ := readRuns(dir)
	return Status{
		LastRun: r.Last, Observed: r.Every, Watching: osutil.IsLocked(filepath.Join(dir, watchLock)),
		Scheduled: s.Every, Scheduler: s.Scheduler, Installed: s.Installed, at: in.Address(),
	}
}

// Running reports whether a watcher lives, or once has been running regularly.
func (s Status) Running() bool {
	return s.Watching || (s.every() > 0 && !s.overdue(s.LastRun))
}

// Stopped reports whether runs are expected and have ceased, or never began.
func (s Status) Stopped() bool {
	return !s.Watching && s.every() > 0 && s.overdue(s.LastRun) && s.overdue(s.Installed)
}

func (s Status) every() time.Duration { return cmp.Or(s.Scheduled, s.Observed) }

// overdue allows for two missed runs and a slow start.
func (s Status) overdue(since time.Time) bool {
	return time.Since(since).Abs() > 2*s.every()+3*time.Minute
}

// Expect records that scheduler now runs clawtriage every so often.
func Expect(h *home.Home, in *openclaw.Installation, scheduler string, every time.Duration) error {
	var s schedule
	record, err := home.LoadOrRebuild(filepath.Join(h.InstallationDir(in), scheduleFile), version, &s, nil)
	if err != nil || (s.Scheduler == scheduler && s.Every == every) {
		return err
	}
	return record.Save(schedule{scheduler, every, time.Now()})
}

// Forget stops expecting runs, whether they were installed or observed.
func Forget(h *home.Home, in *openclaw.Installation) error {
	dir := h.InstallationDir(in)
	if err := os.Remove(filepath.Join(dir, scheduleFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r, err := readRuns(dir)
	if err != nil || r.Last.IsZero() {
		return err
	}
	return runs{Last: r.Last}.write(dir)
}

// Warnings say that the runs have stopped, if they have.
func (s Status) Warnings() []string {
	if !s.Stopped() {
		return nil
	}
	since := "has never run"
	if !s.LastRun.IsZero() {
		since = "last ran " + humanize.Time(s.LastRun)
	}
	return []string{"the scheduled run has stopped: it " + since +
		". See " + s.at.Command("setup", "check") + ", or end this warning with " + s.at.Command("setup", "--remove")}
}
