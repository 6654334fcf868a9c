// Package alert decides which changes to incidents, claims and tasks are worth
// a message, and words them.
//
// It reads only what is stored. An alert is saved together with the note that
// it was made, and only then posted, so a kill neither loses nor repeats one.
package alert

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
	"github.com/clawtriage/clawtriage/queue"
)

const (
	format = 1
	// tick is the coarsest file clock: within it, a second change may leave a stamp as it was.
	tick     = 2 * time.Second
	lockWait = 10 * time.Second
)

type memory struct {
	Since   time.Time                 `json:"since"`            // when notifications were turned on
	Stamp   string                    `json:"stamp"`            // of the stores, when they last left nothing to wait for
	Cursors map[incident.ID]time.Time `json:"cursors"`          // the last entry considered
	Told    map[string]bool           `json:"told"`             // the keys of waits, claims and aborts
	Series  map[string]series         `json:"series,omitempty"` // by likeness
	Pending []notify.Event            `json:"pending"`          // perhaps not in the outbox yet
	Offers  []offer                   `json:"offers"`           // whose buttons are still up
}

// upToDate reports whether a scan of stores with that stamp would find nothing.
func (m memory) upToDate(stamp string) bool {
	return stamp != "" && stamp == m.Stamp && len(m.Pending) == 0 && !m.countDue(time.Now())
}

// An Alerter raises an installation's alerts, reports its tasks and delivers both.
type Alerter struct {
	home    *home.Home
	in      *openclaw.Installation
	path    string // of the memory
	tell    event.Tell
	started time.Time
	courier *notify.Courier

	only         task.ID // the one task to tell of, or "" for all
	settledTasks string  // the stamp of that lane when it last left nothing to tell
	repairFault  atomic.Pointer[error]
}

// New must be called before any workflow runs: it notes when notifications were turned on or off,
// and what happened before they were on is not told. If only names a task, no other is read.
func New(h *home.Home, in *openclaw.Installation, only task.ID, tell event.Tell) *Alerter {
	a := &Alerter{
		home: h, in: in, path: filepath.Join(h.InstallationDir(in), "alerts.json"), tell: tell,
		started: time.Now().UTC(), courier: notify.NewCourier(h, in, tell.Warn), only: only,
	}
	if !notify.Enabled(h) && h.ConfigFault == nil { // a faulty config may hide a notifier
		_ = os.Remove(a.path) // there is rarely one
	} else if !osutil.Exists(a.path) {
		_ = a.locked(context.Background(), nil) // Run tries again, and reports
	}
	return a
}

// NoteRepairs takes how the last pass over the incidents ended, so that an alert can say what is in their way.
func (a *Alerter) NoteRepairs(err error) { a.repairFault.Store(&err) }

// newScan prepares a look at what has changed since m.
func (a *Alerter) newScan(m memory) *scan {
	s := &scan{
		in: a.in.Reload(), now: time.Now().UTC(), before: m,
		cursors: map[incident.ID]time.Time{}, told: map[string]bool{},
	}
	if fault := a.repairFault.Load(); fault != nil {
		s.repairFault = *fault
	}
	return s
}

// CheckMemory names a record of a newer version, or a process that keeps its lock. It writes nothing.
func CheckMemory(ctx context.Context, h *home.Home, in *openclaw.Installation) error {
	dir := h.InstallationDir(in)
	_, err := home.LoadOrRebuild(filepath.Join(dir, "alerts.json"), format, &memory{}, nil)
	return errors.Join(err, osutil.CheckLock(ctx, filepath.Join(dir, "alerts.lock")))
}

// Dirs lists the folders in which a change may call for a message.
func (a *Alerter) Dirs() []string {
	tasks := task.Open(a.home)
	dirs := []string{tasks.LaneDir(queue.Open), tasks.LaneDir(queue.Working)}
	if notify.Enabled(a.home) {
		dirs = append(dirs, a.lanes()...)
	}
	return dirs
}

// Run posts a message for whatever is new, and sends those that are due. Calls must not overlap.
func (a *Alerter) Run(ctx context.Context) error {
	var raiseErr error
	if notify.Enabled(a.home) { // a task from chat is reported even without a notifier
		raiseErr = a.raise(ctx)
	}
	if err := errors.Join(raiseErr, a.reportTasks(), a.courier.Deliver(ctx)); err != nil {
		return fmt.Errorf("send alerts: %w", err)
	}
	return nil
}

func (a *Alerter) lanes() (dirs []string) {
	for _, lane := range []queue.Lane{queue.Open, queue.Working, queue.Settled} {
		dirs = append(dirs, incident.Open(a.home).LaneDir(lane))
	}
	return dirs
}

func (a *Alerter) stamp() string {
	stores := append(a.lanes(), update.HistoryPath(a.home, a.in), snapshot.Open(a.home, a.in).UpkeepPath())
	stores = append(stores, intake.ConfigFaultPath(a.home, a.in))
	return stableStamp(append(stores, a.home.Path("claims.db"), filepath.Join(filepath.Dir(a.path), "stalls.json"))...)
}

// stableStamp summarises stores, or is "" if one changed too recently for that to be trusted.
func stableStamp(paths ...string) string {
	stamp := osutil.Stamp(paths...)
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()).Abs() < tick {
			return ""
		}
	}
	return stamp
}

// raise posts an alert for each change since the last call, by any process.
func (a *Alerter) raise(ctx context.Context) error {
	var last memory
	stamp := a.stamp()
	if _, err := home.LoadOrRebuild(a.path, format, &last, nil); err != nil || last.upToDate(stamp) {
		return err
	}
	return a.locked(ctx, func(m *memory, file *home.Record) error {
		s := a.newScan(*m)
		fault := s.read(ctx, a.home)
		if fault != nil { // what could not be read is not forgotten
			maps.Copy(m.Cursors, s.cursors)
			maps.Copy(m.Told, s.told)
		} else {
			m.Cursors, m.Told = s.cursors, s.told
		}
		m.Stamp, m.Series = stamp, s.series
		if fault != nil || s.mayFallDue {
			m.Stamp = ""
		}
		slices.SortStableFunc(s.events, func(x, y notify.Event) int { return x.Time.Compare(y.Time) })
		m.Pending = append(m.Pending, s.events...)
		for _, e := range s.events {
			if o := e.Telegram.Offer; o != nil {
				m.Offers = append(m.Offers, offer{e.ID, incident.ID(e.Subject), o.Revision})
			}
		}
		if err := file.Save(m); err != nil {
			return err
		}
		if err := notify.Open(a.home).Post(s.in, m.Pending...); err != nil {
			return err
		}
		m.Pending = nil
		return errors.Join(fault, a.withdraw(m), file.Save(m))
	})
}

// An offer is a message with buttons for one revision of an incident.
type offer struct {
	Event    string      `json:"event"`
	Incident incident.ID `json:"incident"`
	Revision string      `json:"revision"`
}

// withdraw takes down the buttons of incidents that have changed since they were offered.
func (a *Alerter) withdraw(m *memory) (fault error) {
	m.Offers = slices.DeleteFunc(m.Offers, func(o offer) bool {
		inc, err := incident.Open(a.home).Get(string(o.Incident))
		if err != nil || (inc.State.Open() && inc.Revision() == o.Revision) {
			return errors.Is(err, fs.ErrNotExist)
		}
		note := "It was taken up again."
		if !inc.State.Open() {
			note = "It is now " + string(inc.State) + "."
		}
		if err = notify.Open(a.home).Withdraw(o.Event, note); err != nil {
			fault, m.Stamp = err, ""
		}
		return err == nil
	})
	return fault
}

// locked creates the memory if there is none, and calls fn, if any, while no other process can.
func (a *Alerter) locked(ctx context.Context, fn func(*memory, *home.Record) error) error {
	tell, flush := a.tell.Deferred()
	defer flush()
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock, err := osutil.WaitLock(ctx, filepath.Join(filepath.Dir(a.path), "alerts.lock"))
	if err != nil {
		return err
	}
	defer lock.Unlock()
	m := memory{Cursors: map[incident.ID]time.Time{}, Told: map[string]bool{}}
	file, err := home.LoadOrRebuild(a.path, format, &m, tell.Warn)
	if err != nil {
		return err
	}
	if file.Damaged() {
		// What was told is lost, so the last day is raised again. The outbox drops what it already has.
		m.Since = time.Now().UTC().Add(-history)
		err = file.Save(m)
	} else if m.Since.IsZero() {
		m.Since = a.started
		aborts, _ := stalls.Recorded(a.home, a.in) // the scan reports it
		for _, abort := range aborts {
			m.Told[abortKey(abort)] = true
		}
		err = file.Save(m)
	}
	if err != nil || fn == nil {
		return err
	}
	return fn(&m, file)
}
