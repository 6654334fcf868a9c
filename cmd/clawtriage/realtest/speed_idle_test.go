//go:build real

package realtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/unix"
)

const supportDir = stateDir + "/logs/support"

// artifact returns the name and text of a real failure, as a run of its own.
func (h *home) artifact() (name, text string) {
	data, err := os.ReadFile("testdata/invalid-config.json")
	must(h.t, err)
	run := uuid.NewString()
	return supportDir + "/openclaw-update-failure-" + run + ".json", strings.Replace(string(data), failedRunID, run, 1)
}

// oldArtifacts leaves n failures, a minute apart, that ended two days ago.
func (h *home) oldArtifacts(n int) {
	then := time.Now().Add(-48 * time.Hour)
	for i := range n {
		name, text := h.artifact()
		h.write(name, text)
		must(h.t, os.Chtimes(h.path(name), then, then.Add(-time.Duration(i)*time.Minute)))
	}
	must(h.t, os.Chtimes(h.path(supportDir), then, then))
	syscall.Sync()
}

// withoutOpenClaw is the home with a PATH on which no check can start Doctor.
func (h *home) withoutOpenClaw() *home {
	bare := *h
	bare.env = append(slices.Clone(h.env), "PATH=/usr/bin:/bin")
	return &bare
}

func (h *home) dismissAll() {
	for _, inc := range h.incidents() {
		if slices.Contains([]string{"queued", "working", "handed-off"}, inc.State) {
			h.clawtriage("dismiss", inc.ID).ok()
		}
	}
}

// settle takes in n old failures, and leaves nothing for the next run to do.
func (h *home) settle(n int) {
	h.oldArtifacts(n)
	h.withoutOpenClaw().clawtriage("once").ok()
	h.dismissAll()
	h.clawtriage("once").ok()
}

// livedIn is an installation with a running Gateway and 100 settled incidents, whose artifacts are gone.
func livedIn(t *testing.T) *home {
	h := newHome(t)
	h.startGateway()
	h.settle(100)
	must(t, os.RemoveAll(h.path(supportDir)))
	must(t, os.Mkdir(h.path(supportDir), 0o700))
	h.awaitQuiet()
	return h
}

// awaitQuiet waits out the work that a Gateway does after it says that it is ready.
func (h *home) awaitQuiet() {
	busy := func() float64 {
		stat, err := os.ReadFile("/proc/stat")
		must(h.t, err)
		return number(h.t, strings.TrimPrefix(string(stat), "cpu")) // hundredths of a second
	}
	for range 15 {
		before := busy()
		if time.Sleep(time.Second); busy()-before < 10 {
			return
		}
	}
}

// silently runs a program with no wrapper around it. It must print nothing.
func (h *home) silently(program string, args ...string) *os.ProcessState {
	cmd := exec.CommandContext(h.t.Context(), program, args...)
	cmd.Dir, cmd.Env = h.dir, h.env
	if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
		h.t.Fatalf("%s was not idle: %v\n%s", cmd, err, out)
	}
	return cmd.ProcessState
}

func (s *scores) idleOnce(t *testing.T) {
	h := livedIn(t)
	idle := func() (once, empty samples) {
		for range 300 {
			empty.time(func() { h.silently(filepath.Join(*speedDir, "empty")) })
			once.time(func() { h.silently(binary, "once") })
		}
		return once, empty
	}
	none, empty := idle()
	s.add(t, "idle once / empty Go program", none.over(empty), atMost(8), "%.1f ms / %.2f ms", none.median(), empty.median())
	var peaks samples
	for range 20 {
		peaks = append(peaks, h.peakMB("once"))
	}
	s.add(t, "idle once, MB", slices.Max(peaks), under(25), "highest of %d", len(peaks))

	h.settle(10_000)
	many, laterEmpty := idle()
	s.add(t, "idle once beside 10,000 artifacts / none", many.over(laterEmpty)/none.over(empty), atMost(2),
		"%.1f ms, when the empty program took %.2f ms", many.median(), laterEmpty.median())
}

// startWatch starts watch, gives it time for its first pass, and returns its PID.
func (h *home) startWatch(firstPass time.Duration) (pid int, stop func()) {
	cmd := h.command(h.t.Context(), binary, "watch")
	must(h.t, cmd.Start())
	time.Sleep(firstPass)
	return cmd.Process.Pid, func() {
		must(h.t, cmd.Process.Signal(syscall.SIGTERM))
		must(h.t, cmd.Wait())
	}
}

func (s *scores) idleWatch(t *testing.T) {
	h := livedIn(t)
	pid, stop := h.startWatch(2 * time.Second)
	defer stop()
	cpu := func() time.Duration {
		const schedClock = 2 // as clock_getcpuclockid(3) builds it; /proc counts only whole ticks
		var spent unix.Timespec
		must(t, unix.ClockGettime(int32(^pid<<3|schedClock), &spent))
		return time.Duration(spent.Nano())
	}
	memory := func(field string) float64 {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		must(t, err)
		_, value, _ := strings.Cut(string(status), field+":")
		return megabytes(t, value)
	}

	const looks = 60
	var resident samples
	began, before := time.Now(), cpu()
	for range looks {
		time.Sleep(*soak / looks)
		resident = append(resident, memory("VmRSS"))
	}
	spent := cpu() - before
	s.add(t, "idle watch, % of a core", 100*spent.Seconds()/time.Since(began).Seconds(), under(0.1), "%d ms in %s", spent.Milliseconds(), *soak)
	s.add(t, "idle watch, MB", memory("VmHWM"), under(30), "peak")
	// In the first third the heap is still growing to its first collections.
	middle, last := slices.Max(resident[looks/3:2*looks/3]), slices.Max(resident[2*looks/3:])
	s.add(t, "idle watch, memory in last third / middle third", last/middle, atMost(1.05), "%.1f MB / %.1f MB", last, middle)
}
