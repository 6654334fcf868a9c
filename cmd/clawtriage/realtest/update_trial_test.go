//go:build real

package realtest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestUpdateOfALivedInHome(t *testing.T) {
	for _, c := range []struct{ version, prefix string }{
		{"2026.8.2", toolsDir + "-2026.8.2"}, {"2026.5.7", toolsDir + "-2026.5.7"}, {previousVersion, previousDir},
	} {
		t.Run(c.version, func(t *testing.T) {
			h := newUsedHome(t, c.prefix, nil)
			h.registry.publish(t, pinnedVersion, "")
			if c.version == previousVersion && !testing.Short() {
				defer h.busyLoops()()
			}
			t.Logf("down for %.0f s", downtimeOf(func() { h.update("updated") }).Seconds())
			h.wantLivedIn(pinnedVersion)
		})
	}
}

// The older release reads HEARTBEAT.md, which the newer one's Doctor imports and removes.
func TestUpdateThereAndBack(t *testing.T) {
	const from, plugin = "2026.7.1-2", "@openclaw/discord"
	const heartbeat, tasks = stateDir + "/workspace/HEARTBEAT.md", "# Heartbeat\n\n- Look at the tide table.\n"
	h := newUsedHome(t, toolsDir+"-"+from, func(h *usedHome) {
		h.registry.offerPlugin(t, plugin, "2026.7.1")
		h.openclaw("plugins", "install", plugin).ok()
		h.write(heartbeat, tasks)
	})
	wantPlugin := func(version string) {
		t.Helper()
		var info struct {
			Plugin, Install struct{ Version, Status string }
		}
		h.openclaw("plugins", "inspect", "discord", "--json").ok().decode(&info)
		if info.Plugin.Version != version || info.Install.Version != version || info.Plugin.Status == "error" {
			t.Errorf("want the plugin and its record at %s, got %+v", version, info)
		}
	}
	h.registry.publish(t, pinnedVersion, "")
	h.registry.offerPlugin(t, plugin, pinnedVersion)
	before := h.update("updated").Snapshot
	h.wantLivedIn(pinnedVersion)
	if wantPlugin(pinnedVersion); h.has(heartbeat) {
		t.Error("HEARTBEAT.md was not migrated, so the way back shows nothing")
	}

	t.Log(h.clawtriage("restore", before, "--state", "--yes").ok())
	h.wantLivedIn(from)
	if wantPlugin("2026.7.1"); h.read(heartbeat) != tasks {
		t.Error("HEARTBEAT.md has changed")
	}
}

// liveTree hashes the user's files, but for ours, npm's and the package.
func (h *home) liveTree() map[string]string {
	sums := map[string]string{}
	must(h.t, filepath.WalkDir(h.dir, func(path string, d fs.DirEntry, err error) error {
		if name := d.Name(); name == ".clawtriage" || name == ".npm" || name == "openclaw" && d.IsDir() {
			return fs.SkipDir
		}
		data, _ := os.ReadFile(path)
		sums[path] = fmt.Sprintf("%x", sha256.Sum256(data))
		return err
	}))
	return sums
}

func TestATrialTouchesNothing(t *testing.T) {
	h := newUsedHome(t, toolsDir, func(h *usedHome) { h.installPlugin(pluginID, "") })
	h.registry.publish(t, "2026.9.7", muteTurns)
	t.Run("mute", func(t *testing.T) {
		var got updateResult
		pid := h.unitProperty("MainPID")
		down := downtimeOf(func() { got = h.in(t).update("refused") })
		if down > 0 || h.unitProperty("MainPID") != pid || got.Cause != "bad-release" || !strings.Contains(got.Error, "reading 'lane'") {
			t.Errorf("down for %s, with %+v", down, got)
		}
	})
	h.registry.publish(t, "2026.9.8", "")
	t.Run("idle", func(t *testing.T) {
		// A Gateway that serves writes and calls too, so it is frozen from the end of the checks on.
		h := &usedHome{h.in(t), h.tg, h.registry, h.word}
		var before map[string]string
		var calls int
		count := func() int { return int(h.tg.calls.Load()) + len(h.model.Requests()) }
		frozen := make(chan struct{})
		go func() {
			defer close(frozen)
			for !h.has(filepath.Dir(packageDir) + "/.clawtriage-stage") {
				time.Sleep(50 * time.Millisecond)
			}
			h.systemctl("kill", "--signal=STOP", unitName).ok()
			before, calls = h.liveTree(), count()
		}()
		got := h.update("ready", "--check")
		<-frozen
		after := h.liveTree()
		maps.DeleteFunc(before, func(path, _ string) bool { return strings.Contains(path, ".clawtriage-stage") })
		for path := range maps.Keys(after) {
			if before[path] != after[path] {
				t.Errorf("%s has changed", path)
			}
		}
		if len(before) != len(after) || count() != calls || got.Trial != "passed" {
			t.Errorf("%d files became %d, there were %d calls, and the trial %s", len(before), len(after), count()-calls, got.Trial)
		}
		h.systemctl("kill", "--signal=CONT", unitName).ok()
	})
	t.Run("no-migration", func(t *testing.T) {
		h := &usedHome{h.in(t), h.tg, h.registry, h.word}
		// Doctor finds work in a home that it has never seen.
		h.stopService()
		h.openclaw("doctor", "--fix", "--non-interactive").ok()
		h.startService()
		h.awaitReady()
		h.chat("one more")
		restart := downtimeOf(func() { h.stopService(); h.startService(); h.awaitReady() })
		down := downtimeOf(func() { h.update("updated") })
		t.Logf("down for %.1f s; a stop and a start take %.1f s", down.Seconds(), restart.Seconds())
		if h.wantLivedIn("2026.9.8"); *timed && down > restart+5*time.Second {
			t.Error("that is over the goal")
		}
	})
}

func TestDowntimeBesideOpenClawsUpdater(t *testing.T) {
	if !*withUpdater {
		t.Skip("ask for it with -updater")
	}
	down := map[string]time.Duration{}
	for name, update := range map[string]func(*usedHome){
		"ours":   func(h *usedHome) { h.update("updated") },
		"theirs": func(h *usedHome) { h.t.Log(h.openclaw("update", "--yes").ok()); h.awaitReady() },
	} {
		t.Run(name, func(t *testing.T) {
			h := newUsedHome(t, toolsDir+"-2026.8.2", nil)
			h.registry.publish(t, pinnedVersion, "")
			down[name] = downtimeOf(func() { update(h) })
			t.Logf("down for %.0f s", down[name].Seconds())
			h.wantLivedIn(pinnedVersion)
		})
	}
	if *timed && len(down) == 2 && down["ours"] > down["theirs"]/3 {
		t.Errorf("the goal is a third: %v", down)
	}
}
