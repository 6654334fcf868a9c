package stalls

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	format      = 1
	maxRecorded = 1000
	maxRotated  = 5 // OpenClaw's limit
)

// memory is one file, so that an abort and the cursor past it are stored together.
type memory struct {
	Stamp string `json:"stamp"` // of the logs, before they were last read
	// Cursors says how much of each log was read. A log is known by its first line, which a rename keeps.
	Cursors  map[string]int64 `json:"cursors"`
	Warnings []entry          `json:"warnings"` // those that an abort may yet follow
	Aborts   []Abort          `json:"aborts"`
}

func load(dir string, warn func(string)) (m memory, file *home.Record, err error) {
	file, err = home.LoadOrRebuild(filepath.Join(dir, "stalls.json"), format, &m, warn)
	return m, file, err
}

// Recorded lists the newest 1,000 aborts that once or watch has seen, newest first.
func Recorded(h *home.Home, in *openclaw.Installation) ([]Abort, error) {
	m, _, err := load(h.InstallationDir(in), nil)
	return m.Aborts, err
}

// Logs lists the installation's Gateway logs with their rotated parts, oldest first.
func Logs(in *openclaw.Installation) []string {
	var paths []string
	for _, path := range in.LogFiles() {
		if filepath.Base(path) == "gateway-restart.log" {
			continue
		}
		ext := filepath.Ext(path)
		for n := maxRotated; n > 0; n-- {
			paths = append(paths, fmt.Sprintf("%s.%d%s", strings.TrimSuffix(path, ext), n, ext))
		}
		paths = append(paths, path)
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular() // logging.file may name a device or a pipe
	})
}

// A Recorder follows the Gateway logs of one installation.
type Recorder struct {
	home *home.Home
	in   *openclaw.Installation
	tell event.Tell
	read string // the stamp of the logs when they were last read without an error
}

// NewRecorder does no I/O.
func NewRecorder(h *home.Home, in *openclaw.Installation, tell event.Tell) *Recorder {
	return &Recorder{home: h, in: in, tell: tell}
}

// Run records each new abort in the logs, and then tells it. Calls must not overlap.
func (r *Recorder) Run(ctx context.Context) error {
	in := r.in.Reload() // logging.file may have changed
	stamp := osutil.Stamp(Logs(in)...)
	if stamp == r.read {
		return nil
	}
	dir := r.home.InstallationDir(in)
	m, file, err := load(dir, nil)
	if err == nil && (m.Stamp != stamp || file.Damaged()) {
		var added []Abort
		added, err = readAppended(ctx, dir, in, r.tell)
		for _, a := range slices.Backward(added) {
			r.tell.Say(event.Remark, remark(a.Shown(ctx, in)))
		}
	}
	if err != nil {
		return fmt.Errorf("look for aborted runs: %w", err)
	}
	r.read = stamp
	return nil
}

func remark(a Abort) string {
	return strings.TrimSpace(fmt.Sprintf("The Gateway aborted a run in %s at %s: %s (%s). %s",
		a.Conversation(), a.Time.Local().Format(time.DateTime), a.Verdict, a.Evidence[0], a.Reply()))
}

// readAppended reads what was appended to the logs, and returns the aborts that it
// recorded. A log that cannot be read does not hold up the others.
func readAppended(ctx context.Context, dir string, in *openclaw.Installation, tell event.Tell) ([]Abort, error) {
	tell, flush := tell.Deferred()
	defer flush()
	lock, err := osutil.WaitLock(ctx, filepath.Join(dir, "stalls.lock"))
	if err != nil {
		return nil, err
	}
	defer lock.Unlock()
	m, file, err := load(dir, tell.Warn)
	if err != nil {
		return nil, err
	}
	var s Scanner
	for _, w := range m.Warnings {
		s.warn(w)
	}
	paths, cursors := Logs(in), map[string]int64{}
	m.Stamp = osutil.Stamp(paths...)
	var faults error
	for _, path := range paths {
		if err := s.follow(ctx, path, m.Cursors, cursors); err != nil && !errors.Is(err, fs.ErrNotExist) {
			m.Stamp, faults = "", errors.Join(faults, err)
		}
	}
	m.Cursors, m.Warnings = cursors, s.pending(in.Redact)
	added := m.add(s.Aborts(in.Redact))
	if err := file.Save(m); err != nil {
		return nil, err
	}
	return added, faults
}

// follow scans a log from its cursor in before, and puts the new one in after.
func (s *Scanner) follow(ctx context.Context, path string, before, after map[string]int64) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	first, err := bufio.NewReader(f).ReadSlice('\n')
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
		return err
	}
	name := fmt.Sprintf("%.8x", sha256.Sum256(first))
	offset := before[name]
	if _, sameFirstLine := after[name]; sameFirstLine || offset > info.Size() {
		offset = 0
	}
	n, err := s.lines(ctx, io.NewSectionReader(f, offset, info.Size()-offset), info.ModTime())
	after[name] = offset + n
	return err
}

// pending lists the warnings that are recent enough to explain a coming abort, oldest first.
func (s *Scanner) pending(redact func(string) string) []entry {
	all := slices.AppendSeq(slices.Collect(maps.Values(s.older)), maps.Values(s.warned))
	slices.SortFunc(all, func(a, b entry) int { return a.Time.Compare(b.Time) })
	var pending []entry
	for _, w := range all {
		if all[len(all)-1].Time.Sub(w.Time) <= recent {
			w.Text = redact(w.Text)
			pending = append(pending, w)
		}
	}
	return pending
}

// add records and returns those of found that are new. A full record takes
// nothing older than its oldest, which may have been told and dropped.
func (m *memory) add(found []Abort) []Abort {
	found = slices.DeleteFunc(found, func(a Abort) bool {
		if len(m.Aborts) >= maxRecorded && !a.Time.After(m.Aborts[len(m.Aborts)-1].Time) {
			return true
		}
		return slices.ContainsFunc(m.Aborts, func(b Abort) bool {
			return a.Conversation() == b.Conversation() && a.Time.Sub(b.Time).Abs() <= together
		})
	})
	m.Aborts = append(m.Aborts, found...)
	slices.SortFunc(m.Aborts, newestFirst)
	m.Aborts = m.Aborts[:min(len(m.Aborts), maxRecorded)]
	return found
}
