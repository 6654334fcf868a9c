package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

// Invariants 2 and 4: what a dead owner's claim becomes, by where and when its record says that it ran.
// Owner and keeper die together, so there is no receipt.
func TestFaultOfAnOwnerThatIsGone(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		edit  func(claims.Claim) []string // old and new texts of the record
		state claims.State
		says  string
	}{
		"reboot": {func(c claims.Claim) []string {
			return []string{c.BootID, "another-boot"}
		}, claims.Reclaimed, "the machine has rebooted"},
		"reused PID": {func(c claims.Claim) []string {
			pid := func(n int) string { return fmt.Sprintf(`"pid":%d,`, n) }
			return []string{pid(c.Owner.PID), pid(os.Getppid()), pid(c.Keeper.PID), pid(os.Getppid())}
		}, claims.Fenced, "now belongs to another process"},
		"another PID namespace": {func(c claims.Claim) []string {
			return []string{c.Owner.PIDNamespace, "pid:[1]"}
		}, claims.Fenced, "its lock is free"},
	} {
		t.Run(name, func(t *testing.T) {
			e2etest.SkipIfShort(t, "reboot")
			t.Parallel()
			w := e2etest.NewBroken(t, fake.Turn{Block: true})
			owner := w.Start("once", "--repair")
			tree := w.Launch(1).Tree
			c := w.Claims()[0]
			e2etest.Must(0, syscall.Kill(c.Keeper.PID, syscall.SIGSTOP))
			owner.Signal(syscall.SIGKILL)
			e2etest.Must(0, syscall.Kill(c.Keeper.PID, syscall.SIGKILL))
			owner.Wait(-1)
			w.Release(1)
			w.Await("the end of them all", func() bool { return e2etest.Gone(append(tree, c.Keeper.Instance)...) })
			w.RewriteClaims("open", func(key, body []byte) ([]byte, []byte) {
				return key, []byte(strings.NewReplacer(tc.edit(c)...).Replace(string(body)))
			})

			e2etest.WantText(t, w.Run("once", "--repair"), "is "+string(tc.state), tc.says)
			w.WantClaim(tc.state)
			w.Want(incident.Unrepaired, 1)
			w.WantLaunches(1)
		})
	}
}

// peakMemory is the most that a live process has had resident, in bytes.
func peakMemory(pid int) (size int64) {
	_, rest, _ := bytes.Cut(e2etest.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))), []byte("VmHWM:"))
	e2etest.Must(fmt.Sscan(string(rest), &size))
	return size << 10
}

// Invariants 5 and 7: an agent's flood costs bounded memory and disk, and the checks still give the verdict.
func TestFaultOfAFloodingAgent(t *testing.T) {
	e2etest.SkipIfShort(t)
	t.Parallel()
	const mib = 96
	w := e2etest.NewBroken(t, fake.Turn{Block: true, Flood: mib, Fix: true})
	owner := w.Start("once", "--repair")
	w.Launch(1)
	c := w.Claims()[0]
	before := peakMemory(c.Owner.PID) + peakMemory(c.Keeper.PID)
	w.Release(1)
	w.Await("the flood's end", func() bool { return e2etest.Exists(w.TurnFile(1, "flooded")) })
	grown := peakMemory(c.Owner.PID) + peakMemory(c.Keeper.PID) - before
	e2etest.Write(w.TurnFile(1, "drained"), "")
	written := int64(len(owner.Wait(0)))
	for _, dir := range []string{w.Own(), w.Temp()} {
		e2etest.Must(0, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
			written += e2etest.Must(e2etest.Must(entry, err).Info()).Size()
			return nil
		}))
	}
	t.Logf("memory grew by %d KiB, and %d KiB were written", grown>>10, written>>10)
	if (grown >= mib<<20 && !raceDetector()) || written > 4<<20 {
		t.Error("that is too much")
	}
	w.Want(incident.Repaired, 1)
}

// raceDetector reports whether it is on, which multiplies memory.
func raceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
