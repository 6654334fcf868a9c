package update_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

func (w world) query(statement string) (text string) {
	db := e2etest.Must(sql.Open("sqlite", w.State("state/openclaw.sqlite")))
	defer db.Close()
	e2etest.Must(0, db.QueryRowContext(w.t.Context(), statement).Scan(&text))
	return text
}

const machineState = "CREATE TABLE IF NOT EXISTS config_machine_state (state_key PRIMARY KEY, value_json TEXT)"

// installPlugin does as OpenClaw does with one from npm: it makes a folder, and points the record there.
func (w world) installPlugin(folder, version string) (dir string) {
	dir = w.State("npm/projects", folder)
	e2etest.Write(dir+"/package.json", `{"dependencies":{"tides":"*"}}`)
	e2etest.Write(dir+"/node_modules/tides/package.json", `{"name":"tides","version":"`+version+`"}`)
	e2etest.Write(dir+"/node_modules/tides/openclaw.plugin.json", `{"id":"tides"}`)
	index := fmt.Sprintf(`{"index":{"installRecords":{"tides":{"installPath":%q},"other":{"version":%q}}}}`, dir+"/node_modules/tides", version)
	openclawtest.WriteState(w.t, w.State(), machineState, "REPLACE INTO config_machine_state VALUES ('plugins.installedIndex', '"+index+"')")
	return dir
}

func TestAPluginGoesBackWithItsRecord(t *testing.T) {
	w := newWorld(t, good)
	older := w.installPlugin("tides", "1.0.0")
	before := w.update(update.Updated).Snapshot
	newer := w.installPlugin("tides__openclaw-generation__2", "2.0.0")
	e2etest.Must(0, os.RemoveAll(older))
	w.AddNote("after")
	const records = "SELECT value_json FROM config_machine_state"

	w.Run("restore", string(before), "--yes")
	w.WantServing(old, "before", "after")
	e2etest.WantText(t, w.query(records), older+"/node_modules", `"version":"2.0.0"`)
	if !e2etest.Exists(older) || e2etest.Exists(newer) {
		t.Error("the plugin has not gone back")
	}
	w.Run("restore", "--undo", "--yes")
	e2etest.WantText(t, w.query(records)+e2etest.Read(newer+"/node_modules/tides/package.json"), newer, "2.0.0")
}

func TestGoingBackAcrossAMigrationBringsBackEverything(t *testing.T) {
	w := newWorld(t, fake.Release{Version: next, Migrates: true})
	heartbeat, notes := w.State("workspace/HEARTBEAT.md"), w.State("workspace/TOOLS.md")
	e2etest.Write(heartbeat, "water the plants")
	e2etest.Write(notes, "as it was")
	w.AddToConfig("  session: { store: '~/chats/sessions.json' },\n")
	chats := e2etest.Must(sql.Open("sqlite", w.Home("chats/openclaw-agent.sqlite")))
	e2etest.Write(w.Home("chats/sessions.json"), "{}")
	e2etest.Must(chats.ExecContext(t.Context(), "PRAGMA user_version = 22"))
	openclawtest.WriteState(t, w.State(), "CREATE TABLE auth_profile_stores (store_json TEXT)",
		"INSERT INTO auth_profile_stores VALUES ('"+loginStore("first")+"')")
	before := w.update(update.Updated).Snapshot

	e2etest.Must(0, os.Remove(heartbeat))
	e2etest.Write(notes, "edited since")
	e2etest.Must(chats.ExecContext(t.Context(), "PRAGMA user_version = 24"))
	e2etest.Must(0, chats.Close())
	openclawtest.WriteState(t, w.State(), "DROP TABLE auth_profile_stores", machineState,
		"INSERT INTO config_machine_state VALUES ('authProfiles.store', '"+loginStore("rotated")+"')")
	w.Run("restore", string(before), "--state", "--yes")
	w.WantServing(old, "before")
	e2etest.WantText(t, w.query("SELECT store_json FROM auth_profile_stores"), "rotated")
	const schemaByte = 63
	if e2etest.Read(heartbeat) != "water the plants" || e2etest.Read(notes) != "edited since" ||
		e2etest.Read(w.Home("chats/openclaw-agent.sqlite"))[schemaByte] != 22 {
		t.Error("a migrated file has not gone back, or an edit has")
	}
}

func TestALoginAddedSinceComesAlongToAStateThatSharesNone(t *testing.T) {
	w := newWorld(t, fake.Release{Version: next, Migrates: true})
	e2etest.Write(w.State(loginFile), loginStore("first"))
	before := w.update(update.Updated).Snapshot
	e2etest.Must(0, os.Remove(w.State(loginFile)))
	added := strings.Replace(loginStore("second"), "acme:default", "other:default", 1)
	openclawtest.WriteState(t, w.State(), machineState, "INSERT INTO config_machine_state VALUES ('authProfiles.store', '"+added+"')")
	w.Run("restore", string(before), "--state", "--yes")
	e2etest.WantText(t, e2etest.Read(w.State(loginFile)), "acme:default", "other:default", "second")
}

func TestOnlyTheLatestReplacedPackagesStay(t *testing.T) {
	w := newWorld(t)
	for _, version := range []string{next, later, "2026.9.9"} {
		w.Publish(fake.Release{Version: version})
		w.update(update.Updated)
	}
	if kept := e2etest.Must(filepath.Glob(w.Own("set-aside/*/*/code/*"))); len(kept) != 2 {
		t.Errorf("it keeps %q", kept)
	}
}

func TestAFileThatDoctorRenamedComesBack(t *testing.T) {
	w := newWorld(t, good)
	jobs := w.State("cron/jobs.json")
	e2etest.Write(jobs, "[1]")
	before := w.update(update.Updated).Snapshot
	e2etest.Must(0, os.Rename(jobs, jobs+".migrated"))
	w.AddNote("after")
	w.Run("restore", string(before), "--yes")
	if w.WantServing(old, "before", "after"); e2etest.Read(jobs) != "[1]" {
		t.Error("the jobs are lost")
	}
}

func TestAMigrationThatIsNotYetPublishedCounts(t *testing.T) {
	w := newWorld(t, fake.Release{Version: next})
	before := w.update(update.Updated).Snapshot
	openclawtest.WriteState(t, w.State(), machineState, "INSERT INTO config_machine_state VALUES ('state.schema.contentVersion', '19')")
	e2etest.WantText(t, w.Start("restore", string(before), "--yes").Wait(1), "cannot read the present state")
}

func TestChannelsThatTheBreakerHoldsAreStarted(t *testing.T) {
	w := newWorld(t, fake.Release{Version: next, Crashes: true})
	p, _ := w.holdAt("trial")
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Time: time.Now().Add(time.Hour), Tripped: true})
	e2etest.Write(w.Fake("channel-held"), "")
	w.goOn()
	w.wait(p, update.RolledBack)
	e2etest.WantText(t, fmt.Sprint(w.Changes()), `channels.start --params {"channel":"telegram"}`)
}

func TestGoingBackIsARename(t *testing.T) {
	w := newWorld(t, fake.Release{Version: next, Crashes: true})
	before := e2etest.Must(os.Stat(w.Pkg("package.json")))
	if u := w.update(update.RolledBack); u.DownSec == 0 || !os.SameFile(before, e2etest.Must(os.Stat(w.Pkg("package.json")))) {
		t.Errorf("the package was unpacked, or the downtime is not told: %+v", u)
	}
}

func TestAnUpdateIsWatchedForADay(t *testing.T) {
	t.Parallel()
	endTurn := func(w world, i int, status, fault string) {
		openclawtest.WriteChat(w.t, w.State(), openclawtest.Chat{
			Key: fmt.Sprint("agent:main:", i), SessionID: fmt.Sprint(i), Peer: "1", Status: status, Error: fault,
			Ended: time.Now().Add(time.Duration(i+1) * 10 * time.Millisecond),
		})
	}
	failTurns := func(fault string, answeredFirst bool) func(world) {
		return func(w world) {
			for i, status := range []string{"done", "failed", "failed"} {
				if i > 0 || answeredFirst {
					endTurn(w, i, status, fault)
				}
			}
		}
	}
	onlyOldAnswered := func(w world) {
		answered := time.Now()
		openclawtest.WriteChat(w.t, w.State(), openclawtest.Chat{Key: "agent:main:a", SessionID: "a", Peer: "1", Status: "done", Ended: answered})
		openclawtest.WriteBoot(w.t, w.State(), openclawtest.Boot{Time: answered.Add(time.Millisecond)})
		failTurns("the lane is wedged", false)(w)
	}
	providerThenOther := func(w world) {
		endTurn(w, 0, "failed", "LLM request timed out.")
		endTurn(w, 1, "failed", "unexpected end of input")
	}
	failChannel := func(fault string) func(world) {
		return func(w world) {
			e2etest.Write(w.Fake("failing"), "telegram")
			e2etest.Write(w.Fake("channel-error"), fault)
		}
	}
	for name, tc := range map[string]struct {
		strike   func(world)
		migrates bool
		goesBack bool
		says     string
	}{
		"its own code":         {failTurns(fake.MuteError, true), false, true, "went back from " + next},
		"never answered":       {failTurns("the lane is wedged", false), false, true, "went back from " + next},
		"only the old one did": {onlyOldAnswered, false, true, "went back from " + next},
		"has answered":         {failTurns("the lane is wedged", true), false, false, "turns-failing"},
		"a provider":           {failTurns("429 rate limit reached", false), false, false, "provider"},
		"a provider at first":  {providerThenOther, false, false, "turns-failing"},
		"a login":              {failTurns("401 authentication_error: invalid x-api-key", false), false, false, "model-auth"},
		"stored data must":     {failTurns(fake.MuteError, false), true, false, "--state"},
		"a channel":            {failChannel("unknown transport"), false, true, ""},
		"a channel's network":  {failChannel("fetch failed"), false, false, "telegram"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fake.Release{Version: next, Migrates: tc.migrates})
			w.set("checks.outageSec", 0.001)
			w.update(update.Updated)
			w.Run("snapshot") // the new version has been ready, which proves no answer
			tc.strike(w)
			for range 3 {
				w.Run("once", "--restore")
			}
			told := strings.Join(w.bot.Texts()[1:], "\n")
			e2etest.WantText(t, told, tc.says)
			var shown string
			for _, inc := range w.Incidents() {
				shown += w.Run("show", string(inc.ID))
			}
			if strings.Contains(shown, "went back from "+next) != tc.goesBack {
				t.Errorf("it must go back: %v\n%s", tc.goesBack, shown)
			}
		})
	}
}
