package liveness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	// regular is how many equal gaps in a row make a schedule.
	regular = 3
	// jitter is how far a scheduler may stray from a whole number of minutes.
	jitter = 10 * time.Second
	// runsSize is what the file is padded to, so that one write replaces all of it.
	runsSize = 256
)

// runs is rewritten by every run, in place and unsynced: losing it costs a few runs' knowledge.
type runs struct {
	Version int           `json:"version"`
	Last    time.Time     `json:"last"`
	Gap     time.Duration `json:"gap"`
	Streak  int           `json:"streak"`
	Every   time.Duration `json:"every"`
}

// readRuns takes a missing or damaged file for an empty one.
func readRuns(dir string) (runs, error) {
	path := filepath.Join(dir, runsFile)
	data, _ := os.ReadFile(path)
	var r runs
	err := json.Unmarshal(data, &r)
	if r.Version > version {
		return runs{}, fmt.Errorf("%s was written by a newer version (format %d): upgrade clawtriage", path, r.Version)
	}
	if err != nil {
		r = runs{}
	}
	return r, nil
}

func (r runs) write(dir string) error {
	r.Version = version
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(dir, runsFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "%-*s", runsSize, data)
	return errors.Join(err, f.Truncate(runsSize), f.Close())
}

// after adds a run of once. A schedule, when learned, outlasts runs by hand.
func (r runs) after(now time.Time) runs {
	elapsed := now.Sub(r.Last)
	gap := elapsed.Round(time.Minute)
	switch {
	case r.Last.IsZero() || gap <= 0 || (elapsed-gap).Abs() > jitter:
		gap, r.Streak = 0, 0
	case gap == r.Gap:
		r.Streak++
	default:
		r.Streak = 1
	}
	if r.Streak >= regular {
		r.Every = gap
	}
	r.Last, r.Gap = now, gap
	return r
}

// RecordRun notes that once is running now.
func RecordRun(h *home.Home, in *openclaw.Installation) error {
	dir := h.InstallationDir(in)
	r, err := readRuns(dir)
	if err != nil {
		return err
	}
	return r.after(time.Now()).write(dir)
}

// A Watcher shows other processes that watch is alive.
type Watcher struct {
	dir    string
	mu     sync.Mutex
	lock   *osutil.Lock // nil until it is taken
	closed bool
}

// NewWatcher does no I/O.
func NewWatcher(h *home.Home, in *openclaw.Installation) *Watcher {
	return &Watcher{dir: h.InstallationDir(in)}
}

// Run notes the time, and takes a lock that it holds until Close.
func (w *Watcher) Run(context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	r, err := readRuns(w.dir)
	if err != nil {
		return err
	}
	if time.Since(r.Last).Abs() >= time.Minute {
		if err := (runs{Last: time.Now(), Every: r.Every}).write(w.dir); err != nil {
			return err
		}
	}
	if w.lock != nil {
		return nil
	}
	// A reader or another watcher may hold it; then the next pass tries again.
	w.lock, err = osutil.TryLock(filepath.Join(w.dir, watchLock))
	return err
}

// Close says that the installation is no longer watched.
func (w *Watcher) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	if w.lock != nil {
		w.lock.Unlock()
	}
}
