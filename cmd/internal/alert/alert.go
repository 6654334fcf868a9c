// Package alert decides which changes are worth a message, and words them.
//
// It reads only what is stored. An alert is saved together with the note that
// it was made, and only then posted, so a kill neither loses nor repeats one.
package alert

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/clawtriage/clawtriage/cmd/internal/duty"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/news"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/stalls"
	"github.com/clawtriage/clawtriage/queue"
)

const (
	format = 1
	// tick is the coarsest file clock: within it, a second change may leave a stamp as it was.
	tick     = 2 * time.Second
	lockWait = 10 * time.Second
)

type memory struct {
	Since   time.Time                 `json:"since"`   // when notifications were turned on
	Stamp   string                    `json:"stamp"`   // of the stores, when they last left nothing to wait for
	Cursors map[incident.ID]time.Time `json:"cursors"` // the last entry considered
	Told    map[string]bool           `json:"told"`    // the keys of waits, claims and aborts
	Pending []notify.Event            `json:"pending"` // perhaps not in the outbox yet
}

type watcher struct {
	home *home.Home
	in   *openclaw.Installation
	path string // of the memory
}

// Duties raise the installation's alerts and deliver them. Call it before any
// duty runs: it notes when notifications were turned on or off, and what
// happened before they were on is not told.
func Duties(h *home.Home, in *openclaw.Installation, tell news.Tell) []duty.Duty {
	w := watcher{h, in, filepath.Join(h.InstallationDir(in), "alerts.json")}
	if !notify.Enabled(h) {
		_ = os.Remove(w.path) // there is rarely one
		return nil
	}
	started := time.Now().UTC()
	if _, err := os.Stat(w.path); err != nil {
		_ = w.locked(context.Background(), started, nil) // the duty tries again, and reports
	}
	courier := notify.NewCourier(h, in, func(text string) { tell.Say(news.Warning, text) })
	return []duty.Duty{{
		Stage: duty.Alongside,
		Dirs:  w.lanes(),
		Run: func(ctx context.Context) error {
			if err := errors.Join(w.raise(ctx, started), courier.Deliver(ctx)); err != nil {
				return fmt.Errorf("send alerts: %w", err)
			}
			return nil
		},
	}}
}

func (w watcher) lanes() (dirs []string) {
	for _, lane := range []queue.Lane{queue.Open, queue.Working, queue.Settled} {
		dirs = append(dirs, w.home.Path("queue", string(lane)))
	}
	return dirs
}

// stamp summarises the stores, or is "" if one changed too recently for that to be trusted.
func (w watcher) stamp() string {
	paths := append(w.lanes(), w.home.Path("claims.db"), filepath.Join(filepath.Dir(w.path), "stalls.json"))
	stamp := openclaw.Stamp(paths...)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()).Abs() < tick {
			return ""
		}
	}
	return stamp
}

// raise posts an alert for each change since the last call, by any process.
func (w watcher) raise(ctx context.Context, started time.Time) error {
	var last memory
	stamp := w.stamp()
	if _, err := home.Load(w.path, format, &last); err != nil || (stamp != "" && stamp == last.Stamp && len(last.Pending) == 0) {
		return err
	}
	return w.locked(ctx, started, func(m *memory, file *home.Record) error {
		s := scan{in: w.in.Reload(), now: time.Now().UTC(), before: *m, cursors: map[incident.ID]time.Time{}, told: map[string]bool{}}
		fault := s.read(ctx, w.home)
		if fault != nil { // what could not be read is not forgotten
			maps.Copy(m.Cursors, s.cursors)
			maps.Copy(m.Told, s.told)
		} else {
			m.Cursors, m.Told = s.cursors, s.told
		}
		if m.Stamp = stamp; fault != nil || s.unsettled {
			m.Stamp = ""
		}
		slices.SortStableFunc(s.events, func(a, b notify.Event) int { return a.Time.Compare(b.Time) })
		m.Pending = append(m.Pending, s.events...)
		if err := file.Save(m); err != nil {
			return err
		}
		if err := notify.Open(w.home).Post(s.in, m.Pending...); err != nil {
			return err
		}
		m.Pending = nil
		return errors.Join(fault, file.Save(m))
	})
}

// locked creates the memory if there is none, and calls fn, if any, while no other process can.
func (w watcher) locked(ctx context.Context, started time.Time, fn func(*memory, *home.Record) error) error {
	dir := filepath.Dir(w.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(filepath.Join(dir, "alerts.lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	m := memory{Cursors: map[incident.ID]time.Time{}, Told: map[string]bool{}}
	file, err := home.Load(w.path, format, &m)
	if err != nil {
		return err
	}
	if m.Since.IsZero() {
		m.Since = started
		aborts, _ := stalls.Recorded(w.home, w.in) // the scan reports it
		for _, a := range aborts {
			m.Told[abortKey(a)] = true
		}
		err = file.Save(m)
	}
	if err != nil || fn == nil {
		return err
	}
	return fn(&m, file)
}
