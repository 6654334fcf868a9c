package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const groupAndOthers fs.FileMode = 0o077

// MakePrivate closes the home and its config to other users, as far as it can. What stays open,
// as on a read-only mount, must stop no command: [Home.CheckPrivate] reports it.
func (h *Home) MakePrivate() {
	for _, f := range h.exposed() {
		_ = os.Chmod(f.path, f.mode&^groupAndOthers)
	}
}

// CheckPrivate finds what [Home.MakePrivate] could not close.
func (h *Home) CheckPrivate() (err error) {
	for _, f := range h.exposed() {
		err = errors.Join(err, fmt.Errorf("%s is open to other users (mode %o)", f.path, f.mode.Perm()))
	}
	return err
}

type exposedFile struct {
	path string
	mode fs.FileMode
}

// exposed lists the home and its config if they are open to others, and ours to close.
func (h *Home) exposed() (files []exposedFile) {
	self := os.Geteuid()
	if h.owner() != self {
		return nil
	}
	isExposed := func(info fs.FileInfo) bool {
		uid, known := osutil.Owner(info)
		return known && uid == self && info.Mode()&groupAndOthers != 0
	}
	if info, err := os.Stat(h.Dir); err == nil && info.IsDir() {
		if self == root && h.holdsUsersFiles() {
			return nil // a volume that root made for a user
		}
		// /tmp, HOME and the folders above HOME have other uses.
		if isExposed(info) && info.Mode()&fs.ModeSticky == 0 && !openclaw.Within(h.Dir, h.userHome) {
			files = append(files, exposedFile{h.Dir, info.Mode()})
		}
	}
	stat := os.Stat
	if self == root {
		stat = os.Lstat // the file behind a link may be one that root keeps for all users
	}
	if info, err := stat(h.Path(configName)); err == nil && info.Mode().IsRegular() && isExposed(info) {
		files = append(files, exposedFile{h.Path(configName), info.Mode()})
	}
	return files
}

func (h *Home) holdsUsersFiles() bool {
	entries, _ := os.ReadDir(h.Dir) // root can read any
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		uid, known := ownerOf(h.Path(entry.Name()))
		return known && uid != root
	})
}
