package home

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// owner returns the user whose home this is. A home within HOME is that folder's owner's, also
// before it exists and after root has created it. Any other is its own owner's, or else ours;
// but root, who can write anywhere, leaves a new one to the owner of the folder around it.
func (h *Home) owner() int {
	uid, exists := ownerOf(h.Dir)
	if exists && uid != root {
		return uid
	}
	if rel, err := filepath.Rel(h.userHome, h.Dir); err == nil && filepath.IsLocal(rel) {
		// A container may give an ordinary user a HOME that root owns.
		if uid, ok := ownerOf(h.userHome); ok && uid != root {
			return uid
		}
	}
	if !exists && os.Geteuid() == root {
		for dir := h.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if uid, ok := ownerOf(dir); ok {
				return uid
			}
		}
	}
	// Root may have made the folder for whoever can write to it, as with a container's volume.
	return os.Geteuid()
}

const root = 0

func ownerOf(path string) (uid int, known bool) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, false
	}
	return osutil.Owner(info)
}

// CheckWriter refuses to write to another user's home, or to create one in another user's
// folder, since that user could not use what we wrote.
func (h *Home) CheckWriter() error {
	self, owner := os.Geteuid(), h.owner()
	if info, err := os.Stat(h.Dir); err == nil {
		if uid, known := osutil.Owner(info); !known || uid == self {
			return nil
		}
		if owner == self && shutsOut(info, self) {
			return fmt.Errorf("%w; %s", h.CheckOwners(), h.OwnerFix())
		}
	}
	if owner == self {
		return nil
	}
	return fmt.Errorf("%s is for user %s, who could not use files that %s wrote there: "+
		"run clawtriage as that user, without sudo", h.Dir, userName(owner), userName(self))
}

// CheckOwners finds the files in the home that another user owns, and that its owner therefore
// cannot use. [Home.OwnerFix] mends them.
func (h *Home) CheckOwners() error {
	owner, count, first := h.owner(), 0, ""
	// The separator follows a home that is a symlink. What cannot be read is its store's to report.
	_ = filepath.WalkDir(h.Dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil && shutsOut(info, owner) {
			if count++; count == 1 {
				uid, _ := osutil.Owner(info)
				first = fmt.Sprintf("%s belongs to %s, not to %s", filepath.Clean(path), userName(uid), userName(owner))
			}
		}
		if rel, _ := filepath.Rel(h.Dir, path); entry.IsDir() && filepath.Dir(filepath.Dir(rel)) == "tasks" {
			return fs.SkipDir // a task's worktree is large, and holds whatever its agent made
		}
		return nil
	})
	switch count {
	case 0:
		return nil
	case 1:
		return errors.New(first)
	}
	return fmt.Errorf("%s, and %d more are not that user's", first, count-1)
}

// shutsOut holds for another user's file that is owner-only, as all that we write is.
// An administrator's readable config, or a shared volume, is no fault.
func shutsOut(info fs.FileInfo, owner int) bool {
	uid, known := osutil.Owner(info)
	return known && uid != owner && owner != root && info.Mode().Perm()&0o077 == 0
}

// OwnerFix says how to give the whole home back to its owner.
func (h *Home) OwnerFix() string {
	return "run " + shell.Join("sudo", "chown", "-R", userName(h.owner()), h.Dir+string(filepath.Separator))
}

func userName(uid int) string {
	id := strconv.Itoa(uid)
	if u, err := user.LookupId(id); err == nil {
		return u.Username
	}
	return id
}
