package update_test

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/change/trial"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

const loginFile = "agents/main/agent/auth-profiles.json"

func loginStore(refresh string) string {
	return fmt.Sprintf(`{"version":1,"profiles":{"acme:default":{"type":"oauth","provider":"acme","refresh":%q,"expires":1}}}`, refresh)
}

func (w world) wantNothingStaged() {
	w.t.Helper()
	left := e2etest.Must(filepath.Glob(w.Own("installations/*/trial*")))
	if len(left) > 0 || e2etest.Exists(w.Pkg("../.clawtriage-stage")) {
		w.t.Errorf("the trial has left its copy or its package: %q", left)
	}
}

func TestAReleaseThatFailsItsTrialCostsNoDowntime(t *testing.T) {
	t.Parallel()
	for says, tc := range map[string]struct {
		release fake.Release
		cause   cause.ID
	}{
		fake.MuteError:                       {fake.Release{Version: next, Mute: true}, cause.BadRelease},
		"api.register is not a function":     {fake.Release{Version: next, Breaks: "weather"}, cause.PluginFailure},
		"loses the model login acme:default": {fake.Release{Version: next, LosesLogins: true}, cause.BadRelease},
	} {
		t.Run(says, func(t *testing.T) {
			w := newWorld(t, tc.release)
			e2etest.Write(w.State(loginFile), loginStore(rand.Text()))
			if u := w.update(update.Refused); u.Cause != tc.cause || u.Trial != trial.Failed || !strings.Contains(u.Error, says) {
				t.Errorf("got %+v", u)
			}
			w.WantChanges()
			w.wantNothingStaged()
			if w.wantAlerts(says); strings.Contains(w.bot.Texts()[0], "openclaw update") {
				t.Errorf("the advice is unsafe: %s", w.bot.Texts()[0])
			}
		})
	}
}

func TestATrialThatNoVersionPassesConvictsNone(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"copies-fail", "doctors-fail"} {
		t.Run(fault, func(t *testing.T) {
			w := newWorld(t, good)
			e2etest.Write(w.Fake(fault), "")
			e2etest.WantText(t, w.Run("update", "--yes"),
				"only the live proof can", "the secret is not valid", "Migrated with Doctor", "updated: ", "send it a message")
		})
	}
}

func TestALoginBehindASymlinkIsNotTakenForLost(t *testing.T) {
	w := newWorld(t, good)
	e2etest.Write(w.Home("logins.json"), loginStore(rand.Text()))
	e2etest.Must(0, os.MkdirAll(filepath.Dir(w.State(loginFile)), 0o700))
	e2etest.Must(0, os.Symlink(w.Home("logins.json"), w.State(loginFile)))
	e2etest.WantText(t, w.Run("update", "--yes"), "Migrated with Doctor", "updated: ")
}

func treeOf(dirs ...string) map[string]string {
	files := map[string]string{}
	for _, dir := range dirs {
		e2etest.Must(0, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if !strings.Contains(path, ".clawtriage") { // the reservation
				files[path] = e2etest.Read(path)
			}
			return err
		}))
	}
	return files
}

// Invariants 6 and 7.
func TestATrialHasNoSecretAndNoWayBack(t *testing.T) {
	w := newWorld(t, fake.Release{Version: next, Migrates: true})
	secrets := make([]any, 18)
	for i := range secrets {
		secrets[i] = "k" + strings.ToLower(rand.Text()) + "7"
	}
	outside := w.Home("elsewhere")
	w.AddToConfig(fmt.Sprintf("  models: { providers: { acme: { apiKey: %q, baseUrl: 'https://me:%s@acme.invalid' } } },\n"+
		"  mcp: { servers: { one: { args: ['--with', %q] } } },\n", secrets[:3]...))
	w.AddToConfig(fmt.Sprintf("  agents: { entries: { main: { workspace: %q, agentDir: '~/elsewhere/agent' } } },\n", outside+"/desk"))
	e2etest.Write(outside+"/desk/HEARTBEAT.md", "water the plants")
	e2etest.Write(outside+"/agent/auth-profiles.json", loginStore(fmt.Sprint(secrets[3])))
	e2etest.Write(w.State(".env"), fmt.Sprint("ACME=", secrets[4]))
	e2etest.Write(w.State("credentials/chat/creds.json"), fmt.Sprintf(`{"noise":%q}`, secrets[5]))
	e2etest.Write(w.State("identity/device.json"), fmt.Sprintf(`{"pem":%q}`, secrets[6]))
	w.Env = append(w.Env, fmt.Sprint("ACME_API_KEY=", secrets[7]))
	e2etest.Write(w.State("gateway.systemd.env"), fmt.Sprint("OTHER_API_KEY=", secrets[10]))
	e2etest.Write(w.State("chat.token"), fmt.Sprintln(secrets[11]))
	w.AddToConfig(fmt.Sprintf("  acme: { tokenFile: %q },\n", w.State("chat.token")))
	w.AddToConfig(fmt.Sprintf("  other: { account: '{\"private_key\":\"%s\"}', hook: 'https://acme.invalid/in/%s',\n"+
		"    DSN: 'host=db password=%s', code: %q, note: 'Authorization: Bearer %s' },\n", secrets[13:]...))
	w.Env = append(w.Env, fmt.Sprint("NODE_AUTH_TOKEN=", secrets[12]))
	openclawtest.WriteState(t, w.State(), "CREATE TABLE auth_profile_stores (store_json TEXT)", "CREATE TABLE secret_store_entries (value TEXT)",
		"INSERT INTO auth_profile_stores VALUES ('"+loginStore(fmt.Sprint(secrets[8]))+"')",
		fmt.Sprintf("INSERT INTO secret_store_entries VALUES ('%s')", secrets[9]),
		"CREATE TABLE places (path TEXT)", "INSERT INTO places VALUES ('"+outside+"/agent/a.sqlite')")

	before := treeOf(w.State(), outside)
	out := w.Run("update", "--check")
	e2etest.WantText(t, out, "answered a turn", "schema of the state database: 18 to 19")
	saw := e2etest.Read(w.Fake("trial-saw"))
	e2etest.WantText(t, saw, "water the plants", "acme:default", "ACME_API_KEY=", "OPENCLAW_SKIP_CHANNELS=1")
	for i, private := range append(secrets, outside, w.State(), `"expires":1}`, `"expires":1,`) {
		if strings.Contains(saw, fmt.Sprint(private)) {
			t.Errorf("the copy has %d, %s", i, private)
		}
	}
	token, arguments := e2etest.Read(w.Fake("npm-token")), e2etest.Read(w.Fake("trial-arguments"))
	if token != secrets[12] || arguments == "" || strings.Contains(arguments, token) {
		t.Errorf("npm must get its token, %q, but not on a command line: %q", token, arguments)
	}
	canConfine := exec.CommandContext(t.Context(), "unshare", "--user", "--map-root-user", "--net", "true").Run() == nil
	if canConfine && strings.Contains(saw, "the network is open") {
		t.Error("the network is open")
	}
	if after := treeOf(w.State(), outside); !maps.Equal(before, after) {
		maps.DeleteFunc(after, func(path, text string) bool { known, has := before[path]; return has && known == text })
		t.Errorf("the live files have changed: %q", slices.Collect(maps.Keys(after)))
	}
	w.wantNothingStaged()
}

func TestDoctorIsLeftOutOnlyIfItHadNothingToDo(t *testing.T) {
	t.Parallel()
	for file, runs := range map[string]bool{"notes.json": false, "identity/device.json": true, "sandbox/containers.json": true} {
		t.Run(file, func(t *testing.T) {
			w := newWorld(t, good)
			e2etest.Write(w.State(file), "{}")
			out := w.Run("update", "--yes")
			e2etest.WantText(t, out, " s  Staged "+next, " s  Tried it on a copy: passed", " s  Started "+next)
			if strings.Contains(fmt.Sprint(w.Changes()), "doctor --fix") != runs {
				t.Errorf("Doctor must run: %v\n%s", runs, out)
			}
		})
	}
}

func TestAKilledTrialLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{"staging"}, {"trial", "--check"}} {
		t.Run(flags[0], func(t *testing.T) {
			w := newWorld(t, good)
			p, held := w.holdAt(flags[0], flags[1:]...)
			p.Signal(syscall.SIGKILL)
			p.Wait(-1)
			w.Await("its end", func() bool { return e2etest.Gone(held) })
			w.Await("the next run", func() bool { w.Run("once"); return !e2etest.Exists(w.Pkg("../.clawtriage-stage")) })
			w.wantNothingStaged()
			w.WantChanges()
			w.WantServing(old, "before")
		})
	}
}

func TestTheChannelFollowsTheInstalledVersion(t *testing.T) {
	w := newWorld(t, fake.Release{Version: "2026.9.34", Tag: "extended-stable"}, fake.Release{Version: "2026.10.1"})
	w.Install("2026.9.33")
	w.Service("active", "2026.9.33")
	if u := w.update(update.Ready, "--check"); u.To != "2026.9.34" {
		t.Errorf("it would take %s", u.To)
	}
}

func TestAVeryOldReleaseIsUpdatedInTwoHops(t *testing.T) {
	w := newWorld(t, fake.Release{Version: "2026.9.5"}, good)
	w.Install("2026.6.1")
	w.Service("active", "2026.6.1")
	w.update(update.Updated)
	w.wantAlerts("from 2026.6.1 to 2026.9.5", "from 2026.9.5 to "+next)
}

func TestAReleaseBetweenThatWasRolledBackIsNotInstalledAgain(t *testing.T) {
	w := newWorld(t, fake.Release{Version: "2026.9.5", Crashes: true}, good)
	w.Install("2026.6.1")
	w.Service("active", "2026.6.1")
	w.update(update.RolledBack)
	e2etest.WantText(t, w.update(update.Current).Reason, "2026.6.1 stays", "2026.9.5")
}
