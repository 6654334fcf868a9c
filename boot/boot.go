// Package boot says who a process is, whether it is alive, dead or unknown,
// and whether the machine has rebooted since it ran.
//
// A PID alone names nothing for long, so an [Instance] adds the boot, the
// machine and the kernel's own record of when the process started. No verdict
// depends on the clock, and whatever cannot be proven is [Unknown].
package boot

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"sync"
)

// Liveness is what can be proven about a process.
type Liveness string

// The three verdicts. Unknown must never be treated as Dead.
const (
	Alive   Liveness = "alive"
	Dead    Liveness = "dead"
	Unknown Liveness = "unknown"
)

// An Instance is one process on one boot of one machine.
type Instance struct {
	BootID string `json:"bootId"`
	// Machine is the same for every user. It is empty where the system has no
	// machine ID, as in many containers; Hostname then stands alone.
	Machine  string `json:"machine"`
	Hostname string `json:"hostname"`
	PID      int    `json:"pid"`
	// Start is the kernel's start stamp: field 22 of /proc/PID/stat on Linux,
	// "sec.usec" on macOS (a value with no fraction matches on whole seconds),
	// and the creation FILETIME on Windows.
	Start string `json:"start"`
	// The Linux namespaces in which PID and Start were read.
	PIDNamespace  string `json:"pidNamespace"`
	TimeNamespace string `json:"timeNamespace"`
}

// errGone is the kernel's word that a PID names no running process.
var errGone = errors.New("no such process")

// thisMachine holds the facts that cannot change while this process lives.
var thisMachine = sync.OnceValue(readMachine)

// Self returns the calling process.
func Self() (Instance, error) { return Of(os.Getpid()) }

// Of returns the running process that has this PID now.
func Of(pid int) (Instance, error) {
	if !validPID(pid) {
		return Instance{}, fmt.Errorf("identify process: %d is not a PID", pid)
	}
	in := thisMachine()
	in.PID = pid
	var err error
	if in.Hostname, err = os.Hostname(); err != nil {
		return Instance{}, fmt.Errorf("identify this machine: %w", err)
	}
	if in.Start, err = startStamp(pid); err != nil {
		return Instance{}, fmt.Errorf("identify process %d: %w", pid, err)
	}
	return in, nil
}

// SameBoot reports whether the instance ran under the kernel that is running
// now, possibly in another container.
func (in Instance) SameBoot() bool { return in.BootID != "" && in.BootID == thisMachine().BootID }

// Rebooted reports whether the instance ran on an earlier boot of this
// machine, which proves it and all its descendants gone. The machine ID must
// match, since another machine's boot ID differs too. So must the hostname, as
// clones share a machine ID, except on macOS: there the ID is the hardware's,
// and the hostname changes with the network.
func (in Instance) Rebooted() bool {
	now := thisMachine()
	if in.BootID == "" || now.BootID == "" || in.BootID == now.BootID {
		return false
	}
	now.Hostname, _ = os.Hostname() // none matches no instance
	return in.sameMachine(now, runtime.GOOS)
}

func (in Instance) sameMachine(now Instance, system string) bool {
	isHardwareID := system == "darwin" && now.Machine != ""
	return in.Machine == now.Machine && (isHardwareID || (now.Hostname != "" && in.Hostname == now.Hostname))
}

// Liveness judges the instance, and gives the reason in words.
func (in Instance) Liveness() (Liveness, string) {
	now := thisMachine()
	switch {
	case in.BootID == "":
		return Unknown, "no boot ID was recorded"
	case now.BootID == "":
		return Unknown, "this system gives no boot ID"
	case in.Rebooted():
		return Dead, "the machine has rebooted"
	case !in.SameBoot() || in.Machine != now.Machine:
		return Unknown, fmt.Sprintf("it ran on another machine (%q)", in.Hostname)
	case in.PIDNamespace != now.PIDNamespace:
		return Unknown, "it ran in another PID namespace"
	case in.TimeNamespace != now.TimeNamespace:
		return Unknown, "it ran in another time namespace"
	case !validPID(in.PID):
		return Unknown, "no valid PID was recorded"
	}
	start, err := startStamp(in.PID)
	switch {
	case errors.Is(err, errGone):
		return Dead, fmt.Sprintf("pid %d is gone", in.PID)
	case err != nil:
		return Unknown, fmt.Sprintf("pid %d cannot be inspected: %v", in.PID, err)
	case in.Start == "":
		return Unknown, fmt.Sprintf("pid %d exists, but no start time was recorded", in.PID)
	case !sameStart(in.Start, start):
		return Dead, fmt.Sprintf("pid %d now belongs to another process", in.PID)
	}
	return Alive, fmt.Sprintf("pid %d is running", in.PID)
}

// validPID excludes what kill(2) would read as a group or would truncate.
func validPID(pid int) bool { return pid > 0 && pid <= math.MaxInt32 }

func sameStart(recorded, current string) bool {
	seconds, _, _ := strings.Cut(current, ".")
	return recorded == current || recorded == seconds
}
