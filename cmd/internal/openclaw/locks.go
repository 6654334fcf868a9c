package openclaw

import (
	"runtime"
	"slices"
	"strconv"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A lock is one of OpenClaw's lock files, which names its holder.
type lock struct {
	PID, Port int
	StartTime int64
}

func readLock(path string) (l lock) {
	_ = osutil.ReadJSON(path, MaxArtifact, &l) // a damaged one names no holder
	return l
}

// gatewayLock is that of the last Gateway to start. It is empty after a clean stop.
func (in *Installation) gatewayLock() lock {
	if paths := osutil.Glob(in.StateDir, "tmp/openclaw*/gateway.state.lock"); len(paths) > 0 {
		return readLock(paths[0])
	}
	return lock{}
}

// holder says what is known of the lock's process. Only Linux records a start that can be compared.
func (l lock) holder() boot.Liveness {
	exists, err := process.PidExists(int32(l.PID))
	now, _ := boot.Of(l.PID) // one that cannot be read has no start
	switch {
	case err != nil:
	case !exists:
		return boot.Dead
	case runtime.GOOS != "linux" || l.StartTime == 0 || now.Start == "":
	case now.Start == strconv.FormatInt(l.StartTime, 10):
		return boot.Alive
	default:
		return boot.Dead
	}
	return boot.Unknown
}

// lockHolder is the Gateway's pid, if that is proven, or 0.
func (in *Installation) lockHolder() int {
	if l := in.gatewayLock(); l.PID > 0 && l.holder() == boot.Alive {
		return l.PID
	}
	return 0
}

// DeadLocks lists the lock files whose holders are proven dead. Under the user's own
// commands the Gateway may be in a container, where its pid means another process.
func (in *Installation) DeadLocks() []string {
	paths := append(osutil.Glob(in.StateDir, "tmp/openclaw*/*.lock"), osutil.Glob(in.StateDir, "agents/*/sessions/*.lock")...)
	return slices.DeleteFunc(append(paths, in.ConfigPath+".lock"), func(path string) bool {
		l := readLock(path)
		return in.Commands().IsSet() || l.PID <= 0 || l.holder() != boot.Dead
	})
}
