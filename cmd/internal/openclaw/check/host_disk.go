package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/shirou/gopsutil/v3/disk"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A disk is full below the first pair of limits and has room for an update
// from the second. Between them it depends on the size of the state.
const (
	fullBytes, fullInodes   = 32 << 20, 500
	roomyBytes, roomyInodes = 1 << 30, 100_000
)

// A Disk is the file system under one folder.
type Disk struct {
	Role      Role   `json:"role"`
	Path      string `json:"path"`
	FreeBytes uint64 `json:"freeBytes"`
	// FreeInodes is nil on a file system that has no fixed number of them.
	FreeInodes *uint64 `json:"freeInodes,omitempty"`
}

func (d Disk) below(bytes, inodes uint64) bool {
	return d.FreeBytes < bytes || (d.FreeInodes != nil && *d.FreeInodes < inodes)
}

func (d Disk) full() bool { return d.below(fullBytes, fullInodes) }

func inspectDisks(ctx context.Context, in *openclaw.Installation, p openclaw.Program) (disks []Disk) {
	dirs := map[Role]string{
		State:  in.StateDir,
		Temp:   cmp.Or(in.Env.Get("TMPDIR"), in.Env.Get("TMP"), in.Env.Get("TEMP"), os.TempDir()),
		Prefix: cmp.Or(packagesDir(p), p.Root),
	}
	for _, role := range []Role{State, Temp, Prefix} {
		dir := dirs[role]
		usage, err := disk.UsageWithContext(ctx, dir)
		// A read-only image has no free space and is not full.
		if dir == "" || err != nil || usage.Total == 0 || errors.Is(osutil.Unwritable(dir), syscall.EROFS) {
			continue
		}
		d := Disk{Role: role, Path: in.Excerpt(dir, maxText), FreeBytes: usage.Free}
		if usage.InodesTotal > 0 {
			d.FreeInodes = &usage.InodesFree
		}
		disks = append(disks, d)
	}
	return disks
}

// A Folder is one that an update must be able to write.
type Folder struct {
	Role     Role   `json:"role"`
	Path     string `json:"path"`
	Owner    string `json:"owner"` // "you", "root" or "uid N"
	Mode     string `json:"mode"`
	Writable bool   `json:"writable"`
}

func inspectFolder(in *openclaw.Installation, role Role, dir string) (Folder, bool) {
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return Folder{}, false
	}
	uid, known := osutil.Owner(info) // not on Windows, where a mode says nothing about an ACL, and only a write would
	owner := fmt.Sprintf("uid %d", uid)
	switch uid {
	case os.Getuid():
		owner = "you"
	case 0:
		owner = "root"
	}
	writable := osutil.Unwritable(dir) == nil
	return Folder{Role: role, Path: in.Excerpt(dir, maxText), Owner: owner, Mode: info.Mode().String(), Writable: writable}, known
}
