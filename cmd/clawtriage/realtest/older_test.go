//go:build real

package realtest

import (
	"os"
	"strings"
	"testing"
)

func TestOlderReleases(t *testing.T) {
	for _, version := range []string{"2026.5.7", "2026.7.1"} {
		t.Run(version, func(t *testing.T) {
			h := newHome(t)
			h.withoutAgents()
			must(t, os.Remove(h.path("bin/openclaw")))
			h.copyOpenClaw(toolsDir + "-" + version)
			h.healthyConfig()
			h.startSystemd()
			h.installService()
			t.Log(h.clawtriage("check").ok())
			kept := h.storeBelongings().withNote(h)
			h.takeSnapshot()

			healthy := h.read(configFile)
			h.brokenConfig()
			if r := h.clawtriage("check"); r.exit != 1 || !strings.Contains(r.stdout, "invalid-config") {
				t.Errorf("the broken config is not diagnosed: %s", r)
			}
			h.write(configFile, healthy)

			h.breakGateway(breakage{damage: (*home).deleteChunks}, true)
			h.restoreUnattended("missing-module", true)
			if r := h.clawtriage("status").ok(); !strings.Contains(r.stdout, version) {
				t.Errorf("want %s in %s", version, r)
			}

			h.upgradeByHand()
			t.Log(h.clawtriage("restore", "--state", "--yes").ok())
			h.wantWorking(version, kept)
		})
	}
}
