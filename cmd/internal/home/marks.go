package home

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Marks remember what was told while the stores cannot. A mark is the time of an empty file, which
// needs no free block. It is kept in the home or, if that takes no file, in the system's temp folder.
type Marks struct{ home, temp, prefix string }

// Marks returns those of what one installation told past the outbox. It does no I/O.
func (h *Home) Marks(in *openclaw.Installation) Marks { return h.marks("told", h.InstallationDir(in)) }

// SentMarks returns those of the messages that went, and that the outbox could not record. It does no I/O.
func (h *Home) SentMarks() Marks { return h.marks("sent", h.Dir) }

func (h *Home) marks(kind, owner string) Marks {
	return Marks{
		home:   h.Dir,
		temp:   filepath.Join(os.TempDir(), fmt.Sprint("clawtriage-", os.Geteuid())),
		prefix: fmt.Sprintf(".%s-%.6x-", kind, sha256.Sum256([]byte(owner))),
	}
}

func (m Marks) name(key string) string {
	return fmt.Sprintf("%s%.8x", m.prefix, sha256.Sum256([]byte(key)))
}

// dirs leaves out a temp folder that someone else could have made.
func (m Marks) dirs() []string {
	if osutil.Private(m.temp) {
		return []string{m.home, m.temp}
	}
	return []string{m.home}
}

// Within reports whether key's time is less than span from now.
func (m Marks) Within(key string, span time.Duration) bool {
	for _, dir := range m.dirs() {
		if info, err := os.Stat(filepath.Join(dir, m.name(key))); err == nil && time.Since(info.ModTime()).Abs() < span {
			return true
		}
	}
	return false
}

// Set gives key a time, and reports whether any place would keep it.
func (m Marks) Set(key string, t time.Time) bool {
	return touch(filepath.Join(m.home, m.name(key)), t) == nil ||
		m.makeTemp() && touch(filepath.Join(m.temp, m.name(key)), t) == nil
}

// Add marks key for Has, and reports whether any place would keep it. On a disk
// that has run out of files, the mark is a further name for one of the spare files.
func (m Marks) Add(key string, spare ...string) bool {
	return m.Set(key, time.Now()) || slices.ContainsFunc(spare, func(file string) bool {
		return os.Link(file, filepath.Join(m.home, m.name(key))) == nil
	})
}

// Has reports whether key is marked, at whatever time.
func (m Marks) Has(key string) bool { return m.Within(key, math.MaxInt64) }

// Remove removes key's mark, if it can.
func (m Marks) Remove(key string) {
	for _, dir := range m.dirs() {
		_ = os.Remove(filepath.Join(dir, m.name(key)))
	}
}

// TryLock is osutil.TryLock for a lock that the home cannot hold.
func (m Marks) TryLock(key string) (*osutil.Lock, error) {
	if !m.makeTemp() {
		return nil, fmt.Errorf("%s is not a folder of our own", m.temp)
	}
	return osutil.TryLock(filepath.Join(m.temp, "lock"+m.name(key)))
}

func (m Marks) makeTemp() bool {
	_ = os.Mkdir(m.temp, 0o700) // it may exist
	return osutil.Private(m.temp)
}

func touch(path string, t time.Time) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Chtimes(path, t, t))
}

// Clear removes every mark that it can.
func (m Marks) Clear() {
	for _, dir := range m.dirs() {
		entries, _ := os.ReadDir(dir) // a missing folder holds none
		for _, e := range entries {
			if strings.HasPrefix(e.Name(), m.prefix) {
				_ = os.Remove(filepath.Join(dir, e.Name()))
			}
		}
	}
}
