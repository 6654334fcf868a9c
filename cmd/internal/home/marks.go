package home

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Marks remember what was told while the stores cannot. A mark is the time of an empty file, which
// needs no free block. It is kept in the home or, if that takes no file, in the system's temp folder.
type Marks struct{ home, temp, prefix string }

// Marks returns those of one installation. It does no I/O.
func (h *Home) Marks(in *openclaw.Installation) Marks {
	return Marks{
		home:   h.Dir,
		temp:   filepath.Join(os.TempDir(), fmt.Sprint("clawtriage-", os.Geteuid())),
		prefix: fmt.Sprintf(".told-%.6x-", sha256.Sum256([]byte(h.InstallationDir(in)))),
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
	if touch(filepath.Join(m.home, m.name(key)), t) == nil {
		return true
	}
	_ = os.Mkdir(m.temp, 0o700) // it may exist
	return osutil.Private(m.temp) && touch(filepath.Join(m.temp, m.name(key)), t) == nil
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
