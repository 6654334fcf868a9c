package repair_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

// causes are what each of the breakages is named, with or without a snapshot.
var causes = map[string]cause.ID{
	"chunk missing": cause.MissingModule, "file zeroed": cause.MissingModule, "swap interrupted": cause.MissingModule,
	"release crashes": cause.BadRelease, "release migrates": cause.SchemaNewer,
	"config cut short": cause.InvalidConfig, "config mistyped": cause.InvalidConfig, "config key stale": cause.InvalidConfig,
	"unit gone": cause.ServiceNotLoaded, "node gone": cause.NodeUnsupported,
	"plugin crashes": cause.PluginFailure, "new plugin crashes": cause.PluginFailure,
	"database corrupt": cause.DatabaseCorrupt,
}

// withoutSnapshot is withSnapshot's world, which only a plain once has seen.
func withoutSnapshot(t *testing.T) *e2etest.World {
	w := e2etest.New(t)
	w.Service("active", fake.Installed)
	e2etest.Write(w.State("extensions/weather/index.js"), "export default {};\n")
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Time: time.Now().Add(-time.Hour)})
	execSQL(w, "CREATE TABLE notes (text)")
	w.Quiet("once")
	return w
}

// journal has the unit's last run end with these words, after one that ended with others.
func journal(w *e2etest.World, lastWords string) {
	const started = "Started openclaw-gateway.service - OpenClaw Gateway.\n"
	const exited = "openclaw-gateway.service: Main process exited, code=exited, status=1/FAILURE\n"
	e2etest.Write(w.Fake("journal"), started+"Error: listen EADDRINUSE: address already in use\n"+exited+started+lastWords+exited+started)
	w.StandIn("journalctl", `case "$*" in "--user --unit openclaw-gateway.service "*) cat "$F/journal" ;; *) exit 1 ;; esac`)
}

func show(w *e2etest.World, id incident.ID) (d display.Detail) {
	w.Decode(&d, "show", string(id))
	return d
}

func TestARecordThatSaysLittleFollowsTheInstallation(t *testing.T) {
	t.Parallel()
	for name, want := range causes {
		t.Run(name, func(t *testing.T) {
			e2etest.SkipIfShort(t, "file zeroed", "unit gone")
			t.Parallel()
			w := withoutSnapshot(t)
			if breakAndRestart(w, breakages[name].damage); name == "release crashes" {
				journal(w, "Error: boom\n    at file://"+w.Pkg(fake.GatewayChunk)+":1:7\n")
			}
			failUnhealthy(w)
			printed := w.Run("once")
			got := show(w, w.Newest().ID)
			if got.Diagnosis.Cause != want || len(got.Diagnosis.Evidence) == 0 || len(got.Diagnosis.Next) == 0 {
				t.Fatalf("want %s with evidence and next steps, got %+v", want, got.Diagnosis)
			}
			if e2etest.WantText(t, printed, "  Cause     "+string(want)+": "); strings.Count(printed, "  Cause ") != 1 {
				t.Errorf("more than one cause is told:\n%s", printed)
			}
			e2etest.WantText(t, e2etest.Read(got.PromptPath), "Likely cause: "+string(want))
			w.WantChanges()
		})
	}
}

func TestTheCauseReachesEveryIncidentOfTheOutageAndStays(t *testing.T) {
	t.Parallel()
	w, secret := withoutSnapshot(t), "sk-ant-api03-"+rand.Text()+rand.Text()
	bot := w.Telegram()
	w.Service("failed", "")
	journal(w, "Error: EACCES: permission denied, open '/srv/key' for "+secret+"\n")
	failure := func(run, text string) openclaw.Failure {
		return openclaw.Failure{Error: text, Result: openclaw.Result{
			Status: "error", Mode: "npm", Reason: "restart-unhealthy", RunID: run, Steps: []openclaw.Step{},
		}}
	}
	w.FailAt(failure("older", ""), time.Now().Add(-time.Minute))
	w.Fail(failure("newer", ""))
	printed := w.Run("once")
	e2etest.WantAlerts(t, bot, "Cause: permission-denied")

	w.Fail(failure("newer", "The Gateway did not become healthy after the restart."))
	printed += w.Run("once")
	all := w.Incidents()
	if len(all) != 2 || all[0].Cause != cause.PermissionDenied || all[1].Cause != cause.PermissionDenied {
		t.Fatalf("want two incidents with the journal's cause, got %+v", all)
	}
	newest := show(w, all[0].ID)
	e2etest.WantText(t, newest.Failure.Error+newest.Diagnosis.Evidence[0], "did not become healthy", "the journal: Error: EACCES")
	if strings.Contains(printed+e2etest.Read(newest.PromptPath)+fmt.Sprint(newest), secret) {
		t.Error("the journal's secret got out")
	}

	w.Fail(failure("newer", "The Gateway did not become healthy after the restart: ENOSPC: no space left on device"))
	if w.Run("once"); w.Newest().Cause != cause.DiskFull {
		t.Errorf("a record that names the cause gave way to %s", w.Newest().Cause)
	}
}

type checked struct {
	OK        bool
	Checks    []check.Check
	Diagnosis *cause.Diagnosis
}

func runCheck(w *e2etest.World, exit int, flags ...string) (c checked) {
	p := w.Start(append([]string{"check", "--json"}, flags...)...)
	p.Wait(exit)
	e2etest.Must(0, json.Unmarshal([]byte(e2etest.Read(p.Stdout)), &c))
	return c
}

func filesIn(dir string) map[string]string {
	files := map[string]string{}
	e2etest.Must(0, filepath.WalkDir(dir, func(path string, e fs.DirEntry, _ error) error {
		info := e2etest.Must(e.Info())
		files[path] = fmt.Sprint(info.Size(), info.ModTime())
		return nil
	}))
	return files
}

func TestCheckAnswersAndChangesNothing(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Service("active", fake.Installed)
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Time: time.Now().Add(-time.Hour)})
	unchanged := func(run func()) {
		t.Helper()
		before := filesIn(w.Home())
		if run(); !maps.Equal(before, filesIn(w.Home())) {
			t.Errorf("check changed the home: %v became %v", before, filesIn(w.Home()))
		}
	}
	unchanged(func() {
		var names []string
		for line := range strings.Lines(w.Run("check")) {
			names = append(names, strings.Fields(line + " -")[0])
		}
		if got := strings.Join(names, " "); got != "package config database service gateway turns disk cli doctor rpc - All" {
			t.Errorf("the lines begin with: %s", got)
		}
	})

	w.AddToConfig(fake.BadKey) // only Doctor sees it
	w.Uninstall("node")
	w.StandIn("node", `echo ran >"$F/node"`)
	if c := runCheck(w, 0, "--quick"); !c.OK || c.Diagnosis != nil || e2etest.Exists(w.Fake("node")) {
		t.Errorf("--quick started Node, or found a fault: %+v", c)
	}

	breakAndRestart(w, breakages["chunk missing"].damage)
	unchanged(func() {
		e2etest.WantText(t, w.Start("check", "--quick").Wait(1), "package   fail     missing "+fake.CoreChunk, "missing-module: ", "npm install -g")
	})
}

func TestCheckNamesWhatFails(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"file zeroed", "release crashes", "config mistyped"} {
		t.Run(name, func(t *testing.T) {
			e2etest.SkipIfShort(t, "file zeroed")
			t.Parallel()
			w := withSnapshot(t)
			breakAndRestart(w, breakages[name].damage)
			before := filesIn(w.Home())
			c := runCheck(w, 1)
			if c.OK || c.Diagnosis == nil || c.Diagnosis.Cause != causes[name] || !strings.HasPrefix(c.Diagnosis.Next[0], "clawtriage repair --restore") {
				t.Errorf("want %s and a restore, got %+v", causes[name], c.Diagnosis)
			}
			if !maps.Equal(before, filesIn(w.Home())) {
				t.Error("check changed the home")
			}
		})
	}
}

func TestCheckFailsOnAGatewayThatWasStopped(t *testing.T) {
	t.Parallel()
	w := e2etest.New(t)
	w.Service("inactive", "")
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Time: time.Now().Add(-time.Hour), Outcome: "clean_stop"})
	e2etest.WantText(t, w.Start("check").Wait(1), "stopped on purpose. To start it: openclaw gateway start")
}
