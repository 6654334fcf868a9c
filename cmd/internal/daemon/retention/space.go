package retention

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v3/disk"

	"github.com/clawtriage/clawtriage/cmd/internal/daemon"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
)

// What a handoff needs to record its claim, its attempt and the proof of cleanup.
const (
	neededBytes = 256 << 10
	neededFiles = 32
)

// Guard holds a duty back while the home's disk is all but full, since a launch
// whose end cannot be recorded leaves a fence. Meanwhile it calls instead, with the reason.
func Guard(h *home.Home, d daemon.Duty, instead func(ctx context.Context, full error) error) daemon.Duty {
	run := d.Run
	d.Run = func(ctx context.Context) error {
		// A size of 0 means that the file system does not say.
		if u, err := usage(ctx, h.Dir); err == nil &&
			((u.Total > 0 && u.Free < neededBytes) || (u.InodesTotal > 0 && u.InodesFree < neededFiles)) {
			return instead(ctx, fmt.Errorf("the disk that holds %s is full, so nothing is started. Free some space, and the next run carries on", h.Dir))
		}
		err := run(ctx)
		if errors.Is(err, syscall.EROFS) {
			return fmt.Errorf("%w. No repair starts until %s is writable; meanwhile, clawtriage explain FILE diagnoses a failure record", err, h.Dir)
		}
		return err
	}
	return d
}

// isFull also reads the text, because bbolt does not wrap every error.
func isFull(err error) bool {
	return err != nil && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || strings.Contains(err.Error(), syscall.ENOSPC.Error()))
}

// usage measures the disk that dir is on, or will be on.
func usage(ctx context.Context, dir string) (*disk.UsageStat, error) {
	u, err := disk.UsageWithContext(ctx, dir)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return usage(ctx, parent)
	}
	return u, err
}
