package boot

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// readMachine leaves empty whatever the system does not offer.
func readMachine() Instance {
	var in Instance
	in.BootID, _ = unix.Sysctl("kern.bootsessionuuid")
	// gethostuuid(2) has no wrapper. The kern.uuid sysctl will not do: it names the kernel build.
	var id [16]byte
	wait := unix.Timespec{Sec: 5}
	//nolint:staticcheck // the only way to this call without cgo
	if _, _, errno := unix.Syscall(unix.SYS_GETHOSTUUID, uintptr(unsafe.Pointer(&id)), uintptr(unsafe.Pointer(&wait)), 0); errno == 0 {
		in.Machine = fmt.Sprintf("%x", id)
	}
	return in
}

func startStamp(pid int) (string, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		if errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
			return "", errGone
		}
		return "", err
	}
	const zombie = 5 // SZOMB in sys/proc.h
	if info.Proc.P_stat == zombie {
		return "", errGone
	}
	return fmt.Sprintf("%d.%06d", info.Proc.P_starttime.Sec, info.Proc.P_starttime.Usec), nil
}

// environ returns the arguments as well as the environment. gopsutil does not
// implement Environ on macOS.
func environ(pid int32) ([]string, error) {
	raw, err := unix.SysctlRaw("kern.procargs2", int(pid))
	return strings.Split(string(raw), "\x00"), err
}
