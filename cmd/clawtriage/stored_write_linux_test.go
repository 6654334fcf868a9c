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
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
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
	if e2etest.Exists(dir) {
		t.Fatalf("%s exists, and a stored home is never rewritten", dir)
	}
	const inside = "CLAWTRIAGE_TEST_UNSHARED"
	if os.Getenv(inside) == "" {
		cmd := exec.CommandContext(t.Context(), "unshare", "--uts", "--mount", "--pid", "--fork", "--mount-proc",
			e2etest.Must(os.Executable()), "-test.run=^"+t.Name()+"$", "-write-stored="+*writeStored)
		cmd.Env = append(os.Environ(), inside+"=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	w := e2etest.New(t)
	e2etest.Write(w.Fake("boot"), "00000000-0000-4000-8000-000000000001\n")
	e2etest.Must(0, syscall.Sethostname([]byte("example-host")))
	e2etest.Must(0, syscall.Mount(w.Fake("boot"), "/proc/sys/kernel/random/boot_id", "", syscall.MS_BIND, ""))
	e2etest.Write(w.Fake("machine"), "00000000000000000000000000000001\n")
	e2etest.Must(0, syscall.Mount(w.Fake("machine"), "/etc/machine-id", "", syscall.MS_BIND, ""))
	e2etest.Must(0, syscall.Mount("tmpfs", "/home", "tmpfs", 0, ""))
	e2etest.Must(0, os.Mkdir(storedUser, 0o700))
	e2etest.Must(0, syscall.Mount(w.Home(), storedUser, "", syscall.MS_BIND, ""))
	w.Uninstall("openclaw")
	e2etest.Must(0, os.Symlink("../lib/node_modules/openclaw/openclaw.mjs", w.Bin("openclaw")))
	w.Env = w.Env.With("HOME", storedUser).With("PATH", storedUser+"/.npm-global/bin").
		With("TMPDIR", storedUser).With("XDG_RUNTIME_DIR", storedUser)
	fillHome(w)

	e2etest.Must(0, os.Remove(w.Home(".clawtriage/config.json5"))) // it names the test's bot
	e2etest.Must(0, os.Remove(w.Own("reserve")))                   // it holds nothing
	e2etest.Must(0, os.CopyFS(filepath.Join(dir, "home"), os.DirFS(w.Home(".clawtriage"))))
	e2etest.Write(filepath.Join(dir, "golden.json"), string(e2etest.Must(json.Marshal(readings(storedWorld(t, dir)))))+"\n")
}

func fillHome(w *e2etest.World) {
	w.Script(fake.Turn{Fix: true}, fake.Turn{Tools: []string{"echo hello"}, Say: e2etest.Finish.Say}, fake.Turn{Say: "AUTOMODE_RESCHEDULE: 600 | the build"},
		fake.Turn{Block: true}, fake.Turn{Block: true})
	breakConfig := func() {
		w.AddToConfig(fake.BadKey)
		w.Fail(w.Captured("invalid-config"))
	}
	w.AddToConfig(storedComment)
	openclawtest.WriteState(w.T, w.State(), "CREATE TABLE notes (text)")
	w.Run("snapshot")
	w.AddToConfig(fake.BadKey)
	w.Run("restore", "--yes")
	w.Start("update", "--yes", "--to", "2099.1.1").Wait(1)

	e2etest.Write(w.State("logs/support/openclaw-update-failure-odd.json"), "[]")
	breakConfig()
	w.Run("once", "--repair")
	w.Want(incident.Repaired, 1, "mended")
	w.Configure(map[string]any{"repair.remedies": false}) // so that the rest takes an agent
	breakConfig()
	w.Run("once", "--repair")
	w.Want(incident.Repaired, 1)

	w.Run("auto", "budget", "2.5")
	w.Run("auto", "use", "claude")
	e2etest.Write(w.Home("project/notes"), "some notes\n")
	for _, goal := range []string{"say hello", "wait for the build"} {
		cmd := exec.CommandContext(w.T.Context(), w.Bin("clawtriage"), "auto", "--detach", goal)
		cmd.Env, cmd.Dir = w.Env, storedUser+"/project"
		e2etest.Must(cmd.Output())
		w.Run("once")
	}
	w.Run("auto", "pause", string(w.WantTask(task.Waiting, 1).ID))

	breakConfig()
	owner := w.Start("once", "--repair")
	w.Launch(4)
	keeper := w.WantClaim(claims.Running).Keeper
	owner.Signal(syscall.SIGKILL)
	owner.Wait(-1)
	w.Await("the keeper's end", func() bool { return e2etest.Gone(keeper.Instance) })
	w.Run("once")
	w.Run("dismiss", string(w.Want(incident.Unrepaired, 1).ID))

	w.Fail(w.Captured("invalid-config"))
	owner = w.Start("once", "--repair")
	w.Launch(5)
	e2etest.Must(0, syscall.Kill(w.WantClaim(claims.Running).Keeper.PID, syscall.SIGKILL))
	owner.Wait(0)
	w.Release(5)
	w.WantClaim(claims.Fenced)

	// With the bot and the Gateway down, a message and a probe stay in their queues.
	bot := w.Telegram()
	bot.SetOffline(true)
	e2etest.Write(w.Home(".clawtriage/config.json5"),
		fmt.Sprintf(`{postmortem: {enabled: true}, notify: {telegram: {chat: 42, token: %q, baseUrl: %q}}}`, bot.Token, bot.URL))
	w.Run("once")
	w.AddToConfig("  commands: { ownerAllowFrom: [\"telegram:42\"] },\n")
	chat := openclawtest.Chat{Key: "agent:main:main", SessionID: "s", Peer: "42"}
	openclawtest.WriteChat(w.T, w.State(), chat)
	openclawtest.WriteTurn(w.T, w.State(), chat, openclawtest.CapturedTurn(w.T, "tool then empty", ""), time.Now())
	w.Fail(w.Captured("node-unsupported"))
	w.Run("once")
}
