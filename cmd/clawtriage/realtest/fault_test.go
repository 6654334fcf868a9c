//go:build real && linux

package realtest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func (r result) says(exit int, phrases ...string) {
	r.t.Helper()
	r.t.Log(r)
	for _, phrase := range phrases {
		if r.exit != exit || !strings.Contains(r.stdout+r.stderr, phrase) {
			r.t.Fatalf("want exit %d and %q", exit, phrase)
		}
	}
}

// shellAgent stands a shell script in for pi.
func (h *home) shellAgent(script string) {
	h.write(".npm-global/bin/pi", "#!/bin/sh\ncase $* in *--help*|*--version*) exit; esac\n"+script+"\n")
	must(h.t, os.Chmod(h.path(".npm-global/bin/pi"), 0o700))
}

func (h *home) awaitFile(name string) {
	h.t.Helper()
	for deadline := time.Now().Add(commandLimit); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if _, err := os.Stat(h.path(name)); err == nil {
			return
		}
	}
	h.t.Fatalf("%s never appeared", name)
}

// Invariants 1, 2 and 4: a repair in a container is left alone while it lives,
// is fenced when the container is killed, and is reclaimed only after a reboot.
func TestFaultOfAContainerAndAReboot(t *testing.T) {
	h := failedHome(t)
	h.shellAgent("echo >>launches; cp launches ~/launched; exec sleep 600")
	repair := []string{"once", "--repair", "--grant", "--agent", "pi"}
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	container := h.command(ctx, "unshare", append([]string{"--pid", "--fork", "--kill-child", "--mount-proc", binary}, repair...)...)
	must(t, container.Start())
	h.awaitFile("launched")

	if r := h.clawtriage(repair...).ok(); r.stdout+r.stderr != "" {
		t.Errorf("beside a live owner: %s", r)
	}
	h.clawtriage("debug", "release", h.claims()[0].ID).says(1, "is alive")
	kill()
	_ = container.Wait() // it was killed
	for deadline := time.Now().Add(time.Minute); h.claims()[0].Owner.Liveness != "dead" && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	h.clawtriage(repair...).says(0, "is fenced", "its lock is free")

	h.write("boot_id", "00000000-0000-4000-8000-000000000001\n")
	reboot := `mount --bind boot_id /proc/sys/kernel/random/boot_id && exec "$@"`
	h.run("", "unshare", append([]string{"--mount", "sh", "-c", reboot, "sh", binary}, repair...)...).says(0, "is reclaimed", "the machine has rebooted")
	if got := h.incidents()[0]; got.State != "unrepaired" || got.Attempts != 1 || h.read("launched") != "\n" {
		t.Errorf("want one launch and one attempt: %+v", got)
	}
}

// Invariants 3 and 4: a read-only home launches nothing and loses nothing, and can still be read.
func TestFaultOfAReadOnlyDisk(t *testing.T) {
	h := failedHome(t, fixThenReply...)
	own := h.path(".clawtriage")
	must(t, syscall.Mount(own, own, "", syscall.MS_BIND, ""))
	t.Cleanup(func() { must(t, syscall.Unmount(own, 0)) })
	remount := func(flags uintptr) { must(t, syscall.Mount("", own, "", syscall.MS_BIND|syscall.MS_REMOUNT|flags, "")) }
	for _, used := range []bool{false, true} {
		if used {
			h.clawtriage("once").ok()
		}
		remount(syscall.MS_RDONLY)
		h.clawtriage("once", "--repair", "--grant").says(1, "read-only file system", "until "+own+" is writable")
		h.wantOnlyProblem("read-only file system")
		if (len(h.incidents()) == 1) != used || len(h.model.Requests()) > 0 {
			t.Fatalf("incidents: %+v; %d requests to the model", h.incidents(), len(h.model.Requests()))
		}
		remount(0)
	}
	h.attempt("repaired", "--grant")
}

// Invariants 5 and 7: gigabytes from an agent, in lines and as one line, cost bounded memory and disk.
func TestFaultOfGigabytes(t *testing.T) {
	h := failedHome(t)
	h.shellAgent(`flood() { yes "$(printf %01000d 0)" | head -c 1G; head -c 1G /dev/zero | tr '\0' x; echo; }
flood; flood >&2; touch ~/flooded
until [ -e ~/measured ]; do sleep 0.1; done
` + doctorFix)
	owner := h.command(t.Context(), binary, "once", "--repair", "--agent", "pi")
	var said strings.Builder
	owner.Stdout, owner.Stderr = &said, &said
	must(t, owner.Start())
	h.awaitFile("flooded")
	var memory int64
	c := h.claims()[0]
	for _, pid := range []int{c.Owner.PID, c.Keeper.PID} {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		must(t, err)
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		var kib int64
		_, err = fmt.Sscan(peak, &kib)
		must(t, err)
		memory += kib << 10
	}
	h.write("measured", "")
	must(t, owner.Wait())
	written := int64(said.Len())
	must(t, filepath.Walk(h.path(".clawtriage"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			written += info.Size()
		}
		return err
	}))
	t.Logf("owner and keeper peaked at %d MiB together, and wrote %d KiB", memory>>20, written>>10)
	if memory > 128<<20 || written > 4<<20 || h.incidents()[0].State != "repaired" {
		t.Error(said.String())
	}
}

// Invariants 2 and 5 need no privilege: the main job, with a real agent, as the user nobody.
func TestRepairWithoutRoot(t *testing.T) {
	const nobody = "65534"
	h := failedHome(t, fixThenReply...)
	// The tools may be in a folder that only root can enter.
	tools := h.path("tools")
	h.run("", "cp", binary, h.path("clawtriage")).ok()
	for i, entry := range h.env {
		h.env[i] = strings.ReplaceAll(entry, toolsDir, tools)
	}
	h.env = append(h.env, "OPENSSL_CONF="+os.DevNull) // this Node has its first place built in
	h.write(".profile", strings.ReplaceAll(h.read(".profile"), toolsDir, tools))
	h.write("tools/.keep", "")
	h.run("", "chown", "-R", nobody+":"+nobody, h.dir).ok()
	drop := fmt.Sprintf(`mount --bind -o ro "$0" tools && exec setpriv --reuid %[1]s --regid %[1]s --clear-groups ./clawtriage "$@"`, nobody)
	asUser := func(args ...string) result {
		return h.run("", "unshare", append([]string{"--mount", "sh", "-c", drop, toolsDir}, args...)...)
	}
	asUser("once", "--repair", "--grant", "--agent", "claude").says(0, "is repaired")
	asUser("debug", "claims").says(0, "released")
	asUser("debug", "check").ok()
	if others := h.run("", "find", ".", "!", "-uid", nobody).ok().stdout; others != "" {
		t.Errorf("another user wrote:\n%s", others)
	}
}
