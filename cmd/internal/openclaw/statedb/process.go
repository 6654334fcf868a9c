package statedb

import (
	"runtime"
	"strconv"

	"github.com/clawtriage/clawtriage/boot"
)

// A Process is a process as OpenClaw records it.
type Process struct {
	Host  string `json:"host,omitempty"`
	PID   int    `json:"pid"`
	Start string `json:"startIdentity,omitempty"`
}

// Liveness says whether the process still runs, and why.
func (p Process) Liveness() (boot.Liveness, string) {
	instance, err := boot.Self()
	switch {
	case err != nil:
		return boot.Unknown, err.Error()
	case p.PID <= 0:
		return boot.Unknown, "no process is recorded"
	case p.Host != "" && p.Host != instance.Hostname:
		return boot.Unknown, "it ran on another host"
	}
	instance.PID, instance.Start = p.PID, p.Start
	if runtime.GOOS == "windows" {
		if now, err := boot.Of(p.PID); err == nil && isSameMoment(p.Start, now.Start) {
			instance.Start = now.Start
		}
	}
	return instance.Liveness()
}

// isSameMoment compares OpenClaw's record of a start on Windows, in milliseconds since 1970, with a FILETIME.
func isSameMoment(millis, filetime string) bool {
	const ticksPerMilli, millisBefore1970 = 10_000, 11_644_473_600_000
	recorded, recordedErr := strconv.ParseInt(millis, 10, 64)
	ticks, ticksErr := strconv.ParseInt(filetime, 10, 64)
	rounding := recorded - (ticks/ticksPerMilli - millisBefore1970)
	return recordedErr == nil && ticksErr == nil && (rounding == 0 || rounding == 1)
}
