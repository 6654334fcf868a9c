package repair_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

const patch = "export const patched = true;\n"

// kill ends the Gateway, and its manager gives up.
func kill(w *e2etest.World) {
	e2etest.Write(w.Fake("gateway"), "")
	e2etest.Write(w.Fake("service"), "failed")
}

func restoreTwice(w *e2etest.World) { w.Run("once", "--restore"); w.Run("once", "--restore") }

// serve has a Gateway start on files that were written an hour ago, and be seen to work.
func serve(w *e2etest.World, paths ...string) {
	backdate(paths...)
	w.StartGateway()
	e2etest.Write(w.Fake("uptime"), "1800000")
	w.Run("once", "--restore")
}

// Invariant 11, here and below.
func TestNoGuessTouchesWhatHasServed(t *testing.T) {
	t.Parallel()
	w, _ := withSettings(t, logging)
	plugin, unit := w.State("extensions/weather/index.js"), w.Home(e2etest.UnitFile)
	replaceIn(w.Config(), "100", "200")
	replaceIn(unit, "[Service]", "[Service]\nNice=5")
	e2etest.Write(plugin, patch)
	e2etest.Write(w.Pkg(fake.GatewayChunk), patch)
	serve(w, w.Config(), unit, plugin, w.Pkg(fake.GatewayChunk))
	e2etest.Write(w.Fake("cannot-start"), "")
	outage(w)
	w.Want(incident.Unrepaired, 1)
	w.WantChanges("systemctl stop", "systemctl start")
}

func TestAChannelIsProvenOnlyByWorking(t *testing.T) {
	t.Parallel()
	w, _ := withSettings(t, fake.Telegram)
	replaceIn(w.Config(), "right", "other")
	edited := e2etest.Read(w.Config())
	for name, text := range map[string]string{"channel": "telegram", "failing": "telegram", "has-grace": ""} {
		e2etest.Write(w.Fake(name), text)
	}
	restoreTwice(w)
	wantFile(w, w.Config(), edited)
	w.Want(incident.Unrepaired, 1, "telegram")
}

func TestAnEditAfterAFaultBeganDidNotCauseIt(t *testing.T) {
	t.Parallel()
	w, _ := withSettings(t, fake.Telegram)
	e2etest.Write(w.Fake("failing"), "telegram")
	w.Run("once", "--restore")
	replaceIn(w.Config(), "right", "other")
	w.Run("once", "--restore")
	wantUntouched(w)
}

func TestASnapshotHoldsAPatch(t *testing.T) {
	t.Parallel()
	w, _ := withSettings(t)
	e2etest.Write(w.Pkg(fake.GatewayChunk), patch)
	w.Run("snapshot")
	kill(w)
	restoreTwice(w)
	wantFile(w, w.Pkg(fake.GatewayChunk), patch)
	installCrashing(w)
	outage(w)
	w.Want(incident.Repaired, 1, "went back from "+nextVersion)
	wantFile(w, w.Pkg(fake.GatewayChunk), patch)
}

func TestAPatchWithNoSnapshotOutlivesOtherDamage(t *testing.T) {
	t.Parallel()
	w, _ := withSettings(t)
	e2etest.Write(w.Pkg(fake.GatewayChunk), patch)
	breakages["chunk missing"].damage(w)
	outage(w)
	w.Want(incident.Repaired, 1, "1 file of the package")
	wantFile(w, w.Pkg(fake.GatewayChunk), patch)
}

func TestDamageInASnapshotStaysOutOfACleanReinstall(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Configure(map[string]any{"restore.settleSec": 0, "checks.outageSec": 0.001})
	w.Service("active", fake.Installed)
	clean := e2etest.Read(w.Pkg(fake.GatewayChunk))
	e2etest.Write(w.Pkg(fake.GatewayChunk), "garbled")
	w.Run("once", "--restore")
	w.Install(fake.Installed)
	w.Run("once", "--restore")
	e2etest.Must(0, os.Remove(w.Pkg(fake.GatewayChunk)))
	outage(w)
	wantFile(w, w.Pkg(fake.GatewayChunk), clean)
}

func TestTheInstallationIsWhatTheServiceRuns(t *testing.T) {
	t.Parallel()
	w, _ := withSettings(t)
	newer, unit := w.Home("nvm/lib/node_modules/openclaw"), w.Home(e2etest.UnitFile)
	e2etest.Must(0, os.CopyFS(newer, os.DirFS(w.Pkg())))
	replaceIn(newer+"/package.json", fake.Installed, nextVersion)
	replaceIn(unit, w.Pkg(), newer)
	e2etest.WantText(t, w.Run("status"), "OpenClaw "+nextVersion)
	serve(w, unit, newer, newer+"/package.json")
	e2etest.Write(w.Fake("fails-twice"), "")
	outage(w)
	e2etest.WantText(t, e2etest.Read(unit), newer)
}

func TestARunWaitsForTheUsersOwnWork(t *testing.T) {
	t.Parallel()
	for _, title := range []string{"npm install openclaw@latest", "openclaw-doctor", "node openclaw.mjs plugins install x"} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			w, _ := withSettings(t)
			work := &exec.Cmd{Path: "/bin/cat", Args: []string{title}, Env: w.Env}
			input := e2etest.Must(work.StdinPipe())
			e2etest.Must(0, work.Start())
			breakages["chunk missing"].damage(w)
			failUnhealthy(w)
			restoreTwice(w)
			e2etest.Must(0, input.Close())
			_ = work.Wait() // only its end matters
			wantUntouched(w)
			w.Want(incident.Queued, 0, "is running (pid")
			restoreTwice(w)
			w.Want(incident.Repaired, 1)
		})
	}
}

func TestAPluginsDataStaysWhenAVersionGoesBack(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	data := w.State("extensions/weather/data/cities.db")
	e2etest.Write(data, "before")
	w.Run("snapshot")
	e2etest.Write(data, "after")
	installCrashing(w)
	e2etest.Write(w.State("extensions/weather/index.js"), patch)
	outage(w)
	w.Want(incident.Repaired, 1, "went back from "+nextVersion, "the plugin weather")
	wantFile(w, data, "after")
}

// withProfile adds an installation whose config a newer version wrote.
func withProfile(w *e2etest.World, name, version string) {
	e2etest.Write(w.Home(".openclaw-"+name, "openclaw.json"), "{meta: {lastTouchedVersion: '"+version+"'}, gateway: {port: 1}}")
}

func TestAnUnusedProfileBlocksNoWayBack(t *testing.T) {
	t.Parallel()
	w, _ := withSettings(t)
	withProfile(w, "dev", "2026.10.1")
	installCrashing(w)
	outage(w)
	w.Want(incident.Repaired, 1, "went back from "+nextVersion)
}

func TestAProfileThatSharesThePackageIsNamed(t *testing.T) {
	t.Parallel()
	w, _ := withSettings(t)
	withProfile(w, "work", fake.Installed)
	e2etest.Write(w.Home(strings.Replace(e2etest.UnitFile, ".service", "-work.service", 1)), e2etest.Read(w.Home(e2etest.UnitFile)))
	installCrashing(w)
	e2etest.WantText(t, outage(w), "went back from "+nextVersion, ".openclaw-work runs the same package")
}

func TestAnUpdateLooksForItsWayBackFirst(t *testing.T) {
	t.Parallel()
	w := e2etest.NewUpdatable(t, fake.Release{Version: nextVersion})
	withProfile(w, "work", "2026.10.1")
	e2etest.Write(w.Home(strings.Replace(e2etest.UnitFile, ".service", "-work.service", 1)), e2etest.Read(w.Home(e2etest.UnitFile)))
	e2etest.WantText(t, w.Start("update", "--yes").Wait(1), "refused", ".openclaw-work")
	w.WantChanges()
}

func TestATypoInTheUnitReplacesNoCopyThatServed(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	unit := e2etest.Read(w.Home(e2etest.UnitFile))
	serve(w, w.Home(e2etest.UnitFile))
	replaceIn(w.Home(e2etest.UnitFile), " gateway", " gatewy")
	w.Run("once", "--restore")
	w.Run("snapshot")
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Time: time.Now()})
	outage(w)
	w.Want(incident.Repaired, 1, "put back openclaw-gateway.service")
	wantFile(w, w.Home(e2etest.UnitFile), unit)
}
