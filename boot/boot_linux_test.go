package boot

import (
	"errors"
	"fmt"
	"testing"

	"golang.org/x/sys/unix"
)

func TestZombieIsDead(t *testing.T) {
	cmd := child(t, "zombie")
	in := must(Of(cmd.Process.Pid))
	must(0, cmd.Process.Kill())
	for errors.Is(unix.Waitid(unix.P_PID, in.PID, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
		continue
	}
	must(0, unix.Kill(in.PID, 0)) // it still has its PID
	if got, why := in.Liveness(); got != Dead {
		t.Errorf("%s (%s)", got, why)
	}
}

func TestParseStat(t *testing.T) {
	stat := func(name, state string, threads int) []byte {
		return fmt.Appendf(nil, "7 (%s) %s 1 7 7 0 -1 4194560 1 0 0 0 0 0 0 0 20 0 %d 0 4242 1000 1\n", name, state, threads)
	}
	for _, line := range [][]byte{stat("sh", "S", 1), stat("a) Z (b\n", "R", 1), stat("threads run on", "Z", 3)} {
		if got, err := parseStat(line); got != "4242" || err != nil {
			t.Errorf("%q: %q, %v", line, got, err)
		}
	}
	if _, err := parseStat(stat("sh", "Z", 1)); !errors.Is(err, errGone) {
		t.Errorf("zombie: %v", err)
	}
	if _, err := parseStat([]byte("7 (sh) Z")); err == nil || errors.Is(err, errGone) {
		t.Errorf("a short line must be unknown: %v", err)
	}
}
