package retention

import (
	"context"
	"crypto/rand"
	"os"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	reserveFile = "reserve"
	// reserveBytes holds an incident and its alert, and is too little to let a repair start.
	reserveBytes = 192 << 10
)

// KeepReserve makes the file whose space is given up on a full disk, if that leaves ample room.
// Without it failures are told from memory, so its own faults are not reported.
func KeepReserve(ctx context.Context, h *home.Home) {
	path := h.Path(reserveFile)
	if info, err := os.Stat(path); err == nil && info.Size() == reserveBytes {
		return
	}
	if u, err := osutil.DiskUsage(ctx, h.Dir); err == nil && u.Total > 0 && (!hasRoom(u) || u.Free < neededBytes+2*reserveBytes) {
		return
	}
	filling := make([]byte, reserveBytes)
	rand.Read(filling) // a file system that compresses would keep nothing for zeros
	if os.WriteFile(path, filling, 0o600) != nil {
		GiveUpReserve(h)
	}
}

// GiveUpReserve frees the reserve, and reports whether there was one.
func GiveUpReserve(h *home.Home) bool { return os.Remove(h.Path(reserveFile)) == nil }
