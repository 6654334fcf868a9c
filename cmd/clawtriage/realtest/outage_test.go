//go:build real

package realtest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

// blockLater stops the Gateway's event loop once a file is there, and takes the file away.
const blockLater = `import("node:fs").then((fs) => setInterval(() => {
	const sign = process.env.HOME + "/block";
	if (fs.existsSync(sign)) { fs.rmSync(sign); for (;;); }
}, 200));`

// busyLoops slows every other process about fivefold, until stop.
func (h *home) busyLoops() (stop func()) {
	ctx, stop := context.WithCancel(h.t.Context())
	for range 5*runtime.NumCPU() - 1 {
		loop := exec.CommandContext(ctx, "sh", "-c", "while :; do :; done")
		loop.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Linux may share the cores out by session
		must(h.t, loop.Start())
		go loop.Wait() //nolint:errcheck // it is killed
	}
	return stop
}

// The watcher is the one that setup installs, with default settings.
func TestAnsweringAgainUnderAWatcher(t *testing.T) {
	h := newServedHome(t, toolsDir)
	h.installPlugin("tides", blockLater)
	h.stopService()
	began := time.Now()
	h.startService()
	h.awaitReady()
	start := time.Since(began)
	t.Log(h.clawtriage("setup", "systemd", "--restore").ok())
	saved := time.Now().Add(-time.Hour)
	must(t, os.Chtimes(h.path(configFile), saved, saved))

	for _, c := range []struct {
		name, cause string
		goal        time.Duration
		strike      func(*home)
	}{
		{"dead", "missing-module", 30 * time.Second, func(h *home) {
			h.deleteChunks()
			h.systemctl("kill", "--signal=KILL", unitName).ok()
		}},
		{"frozen", "gateway-hung", 120 * time.Second, func(h *home) { h.systemctl("kill", "--signal=STOP", unitName).ok() }},
		{"blocked", "gateway-hung", 120 * time.Second, func(h *home) { h.write("block", "") }},
		{"typo", "invalid-config", 90 * time.Second, func(h *home) {
			h.replace(configFile, `checkOnStart`, "checkOnStrat")
			h.systemctl("restart", "--no-block", unitName).ok()
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			h, known := h.in(t), len(h.incidents())
			time.Sleep(16 * time.Second) // one look of the watcher's at a Gateway that works
			broken := time.Now()
			c.strike(h)
			h.await("the Gateway to go down", func() bool { return !gatewayReady() })
			h.awaitReady()
			down := time.Since(broken)
			t.Logf("down for %.0f s; the goal is %.0f s and a start of %.0f s", down.Seconds(), c.goal.Seconds(), start.Seconds())
			h.await("the verdict", func() bool { all := h.incidents(); return len(all) > known && all[0].State != "working" })
			if got := h.incidents()[0]; got.State != "repaired" || got.Cause != c.cause || (*timed && down > c.goal+start) {
				t.Error(h.clawtriage("show", got.ID))
			}
		})
	}

	t.Run("slow-start", func(t *testing.T) {
		h, known := h.in(t), len(h.incidents())
		h.stopService()
		defer h.busyLoops()()
		began := time.Now()
		h.startService()
		pid := h.unitProperty("MainPID")
		h.awaitReady()
		took := time.Since(began)
		if t.Logf("the start took %.0f s, against %.0f s", took.Seconds(), start.Seconds()); *timed && took < 3*start {
			t.Error("the loops did not slow it, so this shows nothing")
		}
		if h.unitProperty("MainPID") != pid || len(h.incidents()) != known {
			t.Error(h.clawtriage("status"))
		}
	})
	t.Log(h.clawtriage("status"), h.clawtriage("setup", "--remove").ok())
}

func TestFirstAidWithNoSnapshot(t *testing.T) {
	h := newServedHome(t, toolsDir)
	h.serveReleases().publish(t, pinnedVersion, "")
	kept := h.storeBelongings()
	h.awaitLastGood()
	h.keepSpare()
	for _, b := range breakages[:readmeBreakages] {
		if b.cause == "schema-newer" || b.cause == "database-corrupt" {
			continue
		}
		t.Run(b.name, func(t *testing.T) {
			h := h.in(t)
			kept := kept.withNote(h)
			must(t, os.RemoveAll(h.path(".clawtriage")))
			h.breakGateway(b, b.cause == "bad-release")
			stop, began := watchReadiness(), time.Now()
			r := h.clawtriage("repair", "--restore")
			t.Logf("ready in %.0f s: %s", stop().Sub(began).Seconds(), r)
			if r.exit != 0 {
				defer h.useSpare()
			}
			if first, _, _ := strings.Cut(r.ok().stdout, "Evidence"); !strings.Contains(first, b.cause) {
				t.Errorf("the first that is told is not %s", b.cause)
			}
			h.wantWorking(pinnedVersion, kept)
		})
	}
}

// awaitLastGood has OpenClaw keep its own copy of the config. A start alone does not always leave one, and a reload does.
func (h *home) awaitLastGood() {
	h.openclaw("config", "set", "logging.level", "info").ok()
	h.await("OpenClaw's copy of the config", func() bool { return h.has(configFile + ".last-good") })
}

// mute has the package become ready, and fail every turn.
func mute(t *testing.T, root string) (name, text string) {
	const start = "function runEmbeddedAgent(internalParamsInput) {"
	chunks, _ := filepath.Glob(filepath.Join(root, "dist/embedded-agent-*.mjs"))
	for _, path := range chunks {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), start) {
			return "dist/" + filepath.Base(path), strings.Replace(string(data), start, start+" undefined.lane();", 1)
		}
	}
	t.Fatal("the package has no runner of turns")
	return "", ""
}

func TestAGatewayThatCannotAnswerIsReported(t *testing.T) {
	const owner = 1001
	for _, c := range []struct{ name, release, cause, words string }{
		{"revoked-key", toolsDir, "model-auth", "401"},
		{"revoked-key-on-2026.7.1", toolsDir + "-2026.7.1", "model-auth", "401"},
		{"mute", toolsDir, "bad-release", "reading 'lane'"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h, tg := newHome(t, modeltest.Step{Status: 401}), startTelegram(t)
			if h.copyOpenClaw(c.release); c.name == "mute" {
				for name, text := range releaseFiles(t, h.path(packageDir), pinnedVersion, muteTurns) {
					h.write(packageDir+"/"+name, text)
				}
			}
			h.startGateway(tg.config(owner)...)
			h.clawtriage("once").ok()
			tg.say(owner, "ping")
			var said string
			h.await("an incident", func() bool {
				said += h.clawtriage("once").ok().stdout
				return len(h.incidents()) > 0
			})
			t.Log(said, h.clawtriage("status"))
			isRight := func(inc incident) bool { return inc.Cause == c.cause }
			if !slices.ContainsFunc(h.incidents(), isRight) || !strings.Contains(said, c.words) {
				t.Errorf("want %s, with the words %q", c.cause, c.words)
			}
			if c.name != "revoked-key" {
				return
			}
			tg.say(owner, "ping again") // it meets the key's cooldown
			h.await("a second failure", func() bool { return strings.Contains(h.clawtriage("status").stdout, "last 2 turns") })
			if said := h.clawtriage("once").ok().stdout; said != "" {
				t.Errorf("the cooldown was told as news: %s", said)
			}
		})
	}
}
