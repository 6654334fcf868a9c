package boot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// readMachine leaves empty whatever the system does not offer. The DMI UUID is not
// used because only root can read it.
func readMachine() Instance {
	in := Instance{
		BootID:  readLine("/proc/sys/kernel/random/boot_id"),
		Machine: cmp.Or(readLine("/etc/machine-id"), readLine("/var/lib/dbus/machine-id")),
	}
	in.PIDNamespace, _ = os.Readlink("/proc/self/ns/pid")
	in.TimeNamespace, _ = os.Readlink("/proc/self/ns/time")
	return in
}

func readLine(path string) string {
	data, _ := os.ReadFile(path)
	return string(bytes.TrimSpace(data))
}

func startStamp(pid int) (string, error) {
	entry := strconv.Itoa(pid)
	if pid == os.Getpid() {
		entry = "self"
	} else if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return "", goneOr(pid, errors.New("/proc does not show this PID namespace"))
	}
	stat, err := os.ReadFile("/proc/" + entry + "/stat")
	if err != nil {
		return "", goneOr(pid, err) // hidepid hides live processes
	}
	return parseStat(stat)
}

// goneOr returns errGone if the kernel says so, and otherwise err.
func goneOr(pid int, err error) error {
	if errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
		return errGone
	}
	return err
}

func parseStat(stat []byte) (string, error) {
	// The name, field 2, may itself hold spaces and parentheses.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	const first, state, threads, start = 3, 3, 20, 22
	if len(fields) <= start-first {
		return "", fmt.Errorf("unexpected process status %q", stat)
	}
	// A process whose first thread has exited shows as a zombie while the others run.
	s, n := fields[state-first], fields[threads-first]
	if (s == "Z" || s == "X") && (n == "0" || n == "1") {
		return "", errGone
	}
	return fields[start-first], nil
}
