package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

var writeStored = flag.String("write-stored", "", "add a home of this name to testdata/stored; needs root")

// TestWriteStoredHome has the real commands fill a home, in namespaces where
// the host name, machine and boot IDs, PIDs and paths say nothing of the machine.
func TestWriteStoredHome(t *testing.T) {
	if *writeStored == "" {
		t.Skip("needs -write-stored NAME")
	}
	dir := filepath.Join("testdata/stored", *writeStored)
	if exists(dir) {
		t.Fatalf("%s exists, and a stored home is never rewritten", dir)
	}
	const inside = "CLAWTRIAGE_TEST_UNSHARED"
	if os.Getenv(inside) == "" {
		cmd := exec.CommandContext(t.Context(), "unshare", "--uts", "--mount", "--pid", "--fork", "--mount-proc",
			must(os.Executable()), "-test.run=^"+t.Name()+"$", "-write-stored="+*writeStored)
		cmd.Env = append(os.Environ(), inside+"=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	w := newWorld(t)
	write(w.fake("boot"), "00000000-0000-4000-8000-000000000001\n")
	must(0, syscall.Sethostname([]byte("example-host")))
	must(0, syscall.Mount(w.fake("boot"), "/proc/sys/kernel/random/boot_id", "", syscall.MS_BIND, ""))
	write(w.fake("machine"), "00000000000000000000000000000001\n")
	must(0, syscall.Mount(w.fake("machine"), "/etc/machine-id", "", syscall.MS_BIND, ""))
	must(0, syscall.Mount("tmpfs", "/home", "tmpfs", 0, ""))
	must(0, os.Mkdir(storedUser, 0o700))
	must(0, syscall.Mount(w.home(), storedUser, "", syscall.MS_BIND, ""))
	w.uninstall("openclaw")
	must(0, os.Symlink("../lib/node_modules/openclaw/openclaw.mjs", w.bin("openclaw")))
	w.env = w.env.With("HOME", storedUser).With("PATH", storedUser+"/.npm-global/bin").
		With("TMPDIR", storedUser).With("XDG_RUNTIME_DIR", storedUser)
	w.fillHome()

	must(0, os.Remove(w.home(".clawtriage/config.json5"))) // it names the test's bot
	must(0, os.CopyFS(filepath.Join(dir, "home"), os.DirFS(w.home(".clawtriage"))))
	write(filepath.Join(dir, "golden.json"), string(must(json.Marshal(storedWorld(t, dir).readings())))+"\n")
}

func (w *world) fillHome() {
	w.script(turn{Fix: true}, turn{Tools: []string{"echo hello"}, Say: finish.Say}, turn{Say: "AUTOMODE_RESCHEDULE: 600 | the build"},
		turn{Block: true}, turn{Block: true})
	breakConfig := func() {
		w.addToConfig(badKey)
		w.fail(w.captured("invalid-config"))
	}
	write(w.state("logs/support/openclaw-update-failure-odd.json"), "[]")
	breakConfig()
	w.run("once", "--repair")
	w.want(incident.Repaired, 1)

	w.run("auto", "budget", "2.5")
	w.run("auto", "use", "claude")
	for _, goal := range []string{"say hello", "wait for the build"} {
		cmd := exec.CommandContext(w.t.Context(), w.bin("clawtriage"), "auto", "--detach", goal)
		cmd.Env, cmd.Dir = w.env, storedUser
		must(cmd.Output())
		w.run("once")
	}
	w.run("auto", "pause", string(w.wantTask(task.Waiting, 1).ID))

	breakConfig()
	owner := w.start("once", "--repair")
	w.launch(4)
	keeper := w.wantClaim(claims.Running).Keeper
	owner.signal(syscall.SIGKILL)
	owner.wait(-1)
	w.await("the keeper's end", func() bool { return gone(keeper.Instance) })
	w.run("once")
	w.run("dismiss", string(w.want(incident.Unrepaired, 1).ID))

	w.fail(w.captured("invalid-config"))
	owner = w.start("once", "--repair")
	w.launch(5)
	must(0, syscall.Kill(w.wantClaim(claims.Running).Keeper.PID, syscall.SIGKILL))
	owner.wait(0)
	w.release(5)
	w.wantClaim(claims.Fenced)

	// With the bot and the Gateway down, a message and a probe stay in their queues.
	bot := w.telegram()
	bot.SetOffline(true)
	write(w.home(".clawtriage/config.json5"),
		fmt.Sprintf(`{postmortem: {enabled: true}, notify: {telegram: {chat: 42, token: %q, baseUrl: %q}}}`, bot.Token, bot.URL))
	w.run("once")
	w.addToConfig("  commands: { ownerAllowFrom: [\"telegram:42\"] },\n")
	chat := openclawtest.Chat{Key: "agent:main:main", SessionID: "s", Peer: "42"}
	openclawtest.WriteChat(w.t, w.state(), chat)
	openclawtest.WriteTurn(w.t, w.state(), chat, openclawtest.CapturedTurn(w.t, "tool then empty", ""), time.Now())
	w.fail(w.captured("node-unsupported"))
	w.run("once")
}
