package snapshot

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// SetAside lists the folders that hold what restores have replaced, and their size.
func (s *Store) SetAside() (folders []string, bytes int64) {
	if entries, _ := os.ReadDir(s.asideDir); len(entries) > 0 { // there may be no such folder
		folders = append(folders, s.asideDir)
	}
	history, _ := s.History() // a damaged record is reported by status
	for _, r := range history {
		for _, dir := range r.Folders {
			if strings.HasPrefix(filepath.Base(dir), ".clawtriage-") && osutil.Present(dir) && !slices.Contains(folders, dir) {
				folders = append(folders, dir)
			}
		}
	}
	for _, dir := range folders {
		bytes += osutil.SizeOf(dir)
	}
	return folders, bytes
}

// ClearSetAside deletes those folders. Each goes by one rename first, so that no undo finds half a package.
func (s *Store) ClearSetAside() (err error) {
	folders, _ := s.SetAside()
	for _, dir := range folders {
		cleared := dir + ".cleared"
		err = errors.Join(err, os.RemoveAll(cleared), os.Rename(dir, cleared), os.RemoveAll(cleared))
	}
	return err
}
