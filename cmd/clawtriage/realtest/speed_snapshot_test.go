//go:build real

package realtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// A usage is what a process has used so far, without its children.
type usage struct {
	at          time.Time
	cpu, lowCPU float64 // in ms; low is the part spent at low priority
	peakMB      float64
}

// A meter follows a process. It remembers the threads at low priority, as they end with their work.
type meter struct {
	t   *testing.T
	pid int
	low map[string]float64
}

// readStat returns the CPU time in ms and the niceness from a stat file, or zeros if its thread has ended.
func readStat(path string) (cpu float64, nice int) {
	const utime, stime, niceness, tick = 11, 12, 16, 10
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(text), ") ")
	field := func(i int) (n int) {
		if fields := strings.Fields(rest); i < len(fields) {
			n, _ = strconv.Atoi(fields[i])
		}
		return n
	}
	return float64((field(utime) + field(stime)) * tick), field(niceness)
}

func (m meter) read() usage {
	u := usage{at: time.Now()}
	u.cpu, _ = readStat(fmt.Sprintf("/proc/%d/stat", m.pid))
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", m.pid))
	for _, thread := range threads {
		if cpu, nice := readStat(thread); nice > 0 {
			m.low[thread] = cpu
		}
	}
	for _, cpu := range m.low {
		u.lowCPU += cpu
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.pid))
	if _, peak, ok := strings.Cut(string(status), "VmHWM:"); ok { // a process that has ended has none
		u.peakMB = megabytes(m.t, peak)
	}
	return u
}

// meterSnapshot takes a snapshot, and returns the usage where its checks have ended and at its end.
func (h *home) meterSnapshot() (from, to usage) {
	cmd := exec.CommandContext(h.t.Context(), binary, "snapshot")
	cmd.Dir, cmd.Env = h.dir, h.env
	output, err := pty.Start(cmd) // progress is shown only on a terminal
	must(h.t, err)
	defer output.Close()
	texts := make(chan string)
	go func() {
		defer close(texts)
		for text := make([]byte, 4096); ; {
			n, err := output.Read(text)
			if err != nil {
				return
			}
			texts <- string(text[:n])
		}
	}()
	m, said := meter{h.t, cmd.Process.Pid, map[string]float64{}}, ""
	for open := true; open; {
		var text string
		select {
		case text, open = <-texts:
			said += text
		case <-time.After(100 * time.Millisecond):
		}
		peak := to.peakMB
		to = m.read()
		if to.peakMB = max(peak, to.peakMB); from.at.IsZero() && strings.Contains(said, "Copying OpenClaw") {
			from = to
		}
	}
	if err := cmd.Wait(); err != nil || from.at.IsZero() {
		h.t.Fatalf("snapshot: %v\n%s", err, said)
	}
	return from, to
}

func (s *scores) firstSnapshot(t *testing.T) {
	h := newHome(t)
	h.healthyConfig()
	root := filepath.Join(toolsDir, "lib/node_modules/openclaw")
	size := func(path string) float64 { return number(t, h.run("", "du", "-sb", path).ok().stdout) / 1e6 }
	var wall, cpu, tarWall, tarCPU, whole, low, peaks samples
	for range *rounds {
		must(t, os.RemoveAll(h.path(".clawtriage")))
		var from, to usage
		whole.time(func() { from, to = h.meterSnapshot() })
		wall, cpu = append(wall, to.at.Sub(from.at).Seconds()*1000), append(cpu, to.cpu-from.cpu)
		low, peaks = append(low, 100*(to.lowCPU-from.lowCPU)/(to.cpu-from.cpu)), append(peaks, to.peakMB)

		tar := h.command(t.Context(), "bash", "-o", "pipefail", "-c", `tar -C "$0" -c . | zstd -1 >package.tar.zst`, root)
		tarWall.time(func() { must(t, tar.Run()) })
		tarCPU = append(tarCPU, (tar.ProcessState.UserTime()+tar.ProcessState.SystemTime()).Seconds()*1000)
	}
	s.add(t, "first snapshot, copying / tar | zstd -1", wall.over(tarWall), atMost(2),
		"%.0f ms / %.0f ms; %.0f ms with the checks", wall.median(), tarWall.median(), whole.median())
	s.add(t, "the same in CPU time", cpu.over(tarCPU), atMost(2), "%.0f ms / %.0f ms", cpu.median(), tarCPU.median())
	stored, plain := size(h.path(".clawtriage/snapshots")), size(root)
	s.add(t, "first snapshot, % of the package's size", 100*stored/plain, atMost(35),
		"%.0f MB / %.0f MB; zstd makes %.0f MB", stored, plain, size(h.path("package.tar.zst")))
	s.add(t, "first snapshot, MB", slices.Max(peaks), under(150), "highest of %d", len(peaks))
	s.add(t, "first snapshot, % of CPU time at low priority", low.median(), atLeast(80), "the rest is mostly garbage collection")
}

func (s *scores) idleRestore(t *testing.T) {
	h := livedIn(t)
	h.configure("{restore: {settleSec: 0}}")
	r := h.clawtriage("once", "--restore").ok()
	if taken, _ := filepath.Glob(h.path(".clawtriage/snapshots/*/manifests/*")); len(taken) == 0 {
		t.Fatalf("no snapshot was taken: %s", r)
	}
	h.awaitQuiet()
	var wall, cpu [2]samples
	for range 300 {
		for i, args := range [][]string{{"once"}, {"once", "--restore"}} {
			wall[i].time(func() {
				state := h.silently(binary, args...)
				cpu[i] = append(cpu[i], (state.UserTime()+state.SystemTime()).Seconds()*1000)
			})
		}
	}
	s.add(t, "idle once --restore / idle once", wall[1].over(wall[0]), atMost(1.25), "%.1f ms / %.1f ms; CPU time %.1f ms / %.1f ms",
		wall[1].median(), wall[0].median(), cpu[1].median(), cpu[0].median())
}
