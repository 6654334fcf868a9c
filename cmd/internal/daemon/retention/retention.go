// Package retention bounds what clawtriage keeps in its home, and says when the
// home's disk is too full to start work.
package retention

import (
	"context"
	"errors"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

const (
	formatVersion = 1
	day           = 24 * time.Hour
	// backlog is how many newly settled incidents make a pass due before its day.
	backlog = 100
)

// memory says when the next pass is due.
type memory struct {
	Last      time.Time        `json:"last"`
	Retention config.Retention `json:"retention"`
	Settled   int              `json:"settled"` // incidents that the last pass left
	Stamp     string           `json:"stamp"`   // of their folder, when they were last counted
}

func load(h *home.Home, in *openclaw.Installation, m *memory, warn func(string)) (*home.Record, error) {
	return home.LoadOrRebuild(filepath.Join(h.InstallationDir(in), "housekeeping.json"), formatVersion, m, warn)
}

// CheckMemory names a record that cannot be used or rebuilt, such as a newer version's. It writes nothing.
func CheckMemory(h *home.Home, in *openclaw.Installation) error {
	_, err := load(h, in, &memory{}, nil)
	return err
}

// Run prunes daily, after a backlog, and when the retention settings change.
// What cannot be pruned is a warning, and waits for the next pass.
func Run(ctx context.Context, h *home.Home, in *openclaw.Installation, tell event.Tell) error {
	if h.ConfigFault != nil {
		return nil // the fault may be in how much to keep
	}
	var m memory
	record, err := load(h, in, &m, tell.Warn)
	if err != nil {
		return err
	}
	p := pass{home: h, in: in, now: time.Now(), tell: tell}
	due := p.now.Sub(m.Last).Abs() >= day || m.Retention != h.Config.Retention
	if stamp := osutil.Stamp(incident.Open(h).LaneDir(queue.Settled)); stamp != m.Stamp {
		m.Stamp = stamp
		due = due || p.settled() >= m.Settled+backlog
	}
	if due {
		// A pass holds every incident at once, and after a backlog the heap must not double on top of that.
		defer debug.SetGCPercent(debug.SetGCPercent(25))
		err := errors.Join(p.incidentsAndClaims(ctx), p.queues(), p.triageFolders(), rotateLogs(h.InstallationDir(in)))
		if ctx.Err() != nil || IsFull(err) {
			return err // it stays due
		}
		if err != nil {
			tell.Warn("housekeeping left some things as they are: " + in.Excerpt(err.Error(), 600))
		}
		m.Last, m.Retention, m.Settled = p.now.UTC(), h.Config.Retention, p.settled()
	}
	return record.Save(m)
}

// A pass is one round of pruning.
type pass struct {
	home *home.Home
	in   *openclaw.Installation
	now  time.Time
	tell event.Tell
}

func (p pass) settled() int {
	ids, _ := incident.Open(p.home).IDs(queue.Settled) // pruning reports what cannot be read
	return len(ids)
}
