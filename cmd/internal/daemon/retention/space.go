package retention

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v3/disk"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// What a repair needs to record its claim, its attempt and the proof of cleanup.
const (
	neededBytes = 256 << 10
	neededFiles = 32
)

// CheckSpace returns an error if the home's disk is known to be too full to record a launch.
func CheckSpace(ctx context.Context, h *home.Home) error {
	if u, err := osutil.DiskUsage(ctx, h.Dir); err != nil || hasRoom(u) {
		return nil
	}
	return fmt.Errorf("the disk that holds %s is full, so nothing is started. "+
		"Free some space, and the next run carries on", h.Dir)
}

// hasRoom takes a total of 0 to mean that the file system does not say.
func hasRoom(u *disk.UsageStat) bool {
	enoughBytes := u.Total == 0 || u.Free >= neededBytes
	enoughFiles := u.InodesTotal == 0 || u.InodesFree >= neededFiles
	return enoughBytes && enoughFiles
}

// IsFull reports whether err is for lack of space. It also reads the text, because bbolt does not wrap every error.
func IsFull(err error) bool {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return true
	}
	return err != nil && strings.Contains(err.Error(), syscall.ENOSPC.Error())
}
