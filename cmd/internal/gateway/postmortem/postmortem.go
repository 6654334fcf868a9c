// Package postmortem finds Gateway turns that left the user without an answer,
// and has the agent say how far it got and finish.
//
// A turn gets at most one delivered post-mortem, because:
//  1. one pass at a time works on an installation, under a lock file;
//  2. a probe's run id is durable before the Gateway hears of it;
//  3. a run id is replaced only when its run is known to have ended with no
//     reply. Otherwise it is used again, and the Gateway runs it once.
package postmortem

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

// A Prober looks after the conversations of one installation.
type Prober struct {
	Home *home.Home
	In   *openclaw.Installation
	Tell event.Tell
	// Aborts lists the watchdog's aborts, which can look deliberate in the databases.
	Aborts func() ([]stalls.Abort, error)
	Now    func() time.Time
}

// New returns a Prober that uses the recorded aborts and the real clock. It does no I/O.
func New(h *home.Home, in *openclaw.Installation, tell event.Tell) *Prober {
	aborts := func() ([]stalls.Abort, error) { return stalls.Recorded(h, in) }
	return &Prober{Home: h, In: in, Tell: tell, Aborts: aborts, Now: time.Now}
}

// memory is what one pass leaves for the next.
type memory struct {
	Enabled time.Time `json:"enabled"` // turns that ended earlier are never probed
	Stamp   string    `json:"stamp"`   // of what the last pass read
	Keys    []string  `json:"keys"`    // the conversations it read
	Logged  []string  `json:"logged"`  // what debug has said of the runs that are still fresh
	Off     string    `json:"off"`     // why the databases cannot be used
}

func memoryPath(h *home.Home, in *openclaw.Installation) string {
	return filepath.Join(h.InstallationDir(in), "postmortem.json")
}

// Warnings says why post-mortems are off though they are enabled, if they are.
func Warnings(h *home.Home, in *openclaw.Installation) ([]string, error) {
	var m memory
	_, err := home.LoadOrRebuild(memoryPath(h, in), formatVersion, &m, nil)
	if err != nil || m.Off == "" || !h.Config.Postmortem.Enabled {
		return nil, err
	}
	return []string{m.Off}, nil
}

// Run creates a probe for each turn that needs one, and sends those that are due.
// It does nothing while another process is running it.
func (p *Prober) Run(ctx context.Context) error {
	path := memoryPath(p.Home, p.In)
	if !p.Home.Config.Postmortem.Enabled || p.Home.ConfigFault != nil {
		_ = os.Remove(path) // so that enabling starts afresh; freshness bounds the harm if it stays
		return nil
	}
	tell, flush := p.Tell.Deferred()
	defer flush()
	lock, err := osutil.TryLock(filepath.Join(filepath.Dir(path), "postmortem.lock"))
	if lock == nil {
		return err
	}
	defer lock.Unlock()

	s := &pass{Prober: p, in: p.In.Reload(), config: p.Home.Config.Postmortem, store: Open(p.Home), tell: tell}
	record, err := home.LoadOrRebuild(path, formatVersion, &s.memory, tell.Warn)
	if err != nil {
		return err
	}
	if s.memory.Enabled.IsZero() || s.memory.Enabled.After(p.Now()) { // or the clock was set back
		// Under cron, the first pass can come minutes after the setting was saved.
		s.memory.Enabled = p.Now()
		if info, err := os.Stat(p.Home.Path("config.json5")); err == nil && info.ModTime().Before(p.Now()) {
			s.memory.Enabled = info.ModTime()
		}
	}
	due, err := s.look(ctx)
	if err = errors.Join(err, s.unread, record.Save(s.memory)); len(due) == 0 {
		return err
	}
	return errors.Join(err, s.sendAll(ctx, due))
}

// A pass is one Run, under the lock.
type pass struct {
	*Prober
	in     *openclaw.Installation // as it is now
	config config.Postmortem
	store  Store
	memory memory
	aborts []stalls.Abort
	tell   event.Tell // waits for the end of the lock
	unread error      // the probes that cannot be read, which hold up no other
}

// look brings the queue up to date and returns the probes to send now. It opens
// no database unless one changed or a probe is due.
func (s *pass) look(ctx context.Context) (due []Probe, err error) {
	if s.aborts, err = s.Aborts(); err != nil {
		return nil, err
	}
	var open []Probe
	open, s.unread = s.store.All(s.in.Name(), queue.Open, queue.Working)
	stamp := s.stamp()
	if stamp == s.memory.Stamp && !slices.ContainsFunc(open, func(p Probe) bool { return p.due(s.Now()) }) {
		return nil, nil
	}
	due, err = s.survey(ctx, open)
	off := ""
	switch {
	case errors.Is(err, statedb.ErrUnknownSchema):
		off = s.in.Redact(fmt.Sprintf("Post-mortems are off: %v. Use a clawtriage made for this OpenClaw.", err))
		due = nil
		if off != s.memory.Off {
			s.tell.Warn(off)
		}
	case statedb.Locked(err):
		return nil, nil
	case err != nil:
		return due, err
	}
	s.memory.Stamp, s.memory.Off = stamp, off
	return due, nil
}

func (s *pass) stamp() string {
	stamp := s.in.StateStamp() + osutil.Stamp(s.in.ConfigPath, s.Home.Path("config.json5"))
	for _, key := range s.memory.Keys {
		stamp += s.in.AgentDatabase(key).SessionsStamp()
	}
	var latest int64
	for _, a := range s.aborts {
		latest = max(latest, a.Time.Unix())
	}
	return fmt.Sprint(stamp, len(s.aborts), latest)
}

// finishes returns the runs that ended since then, by conversation.
func (s *pass) finishes(ctx context.Context, since time.Time) (map[string][]statedb.Finish, error) {
	all, err := s.in.StateDatabase().ReadFinishes(ctx, since)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	byKey := map[string][]statedb.Finish{}
	for _, f := range all {
		byKey[f.SessionKey] = append(byKey[f.SessionKey], f)
	}
	return byKey, err
}

// conversation reads a key's current session. One that is gone is empty.
func (s *pass) conversation(ctx context.Context, key string) (statedb.Conversation, error) {
	// No limit in time: a clock that was set back must not hide a reply.
	c, err := s.in.AgentDatabase(key).ReadConversation(ctx, key, "", s.Now().AddDate(100, 0, 0))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return c, err
}
