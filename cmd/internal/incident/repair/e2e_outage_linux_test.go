package repair_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
)

// withDefaults has a Gateway under systemd, a config that was saved long ago, default settings and no snapshot.
func withDefaults(t *testing.T) (*e2etest.World, *notifytest.Telegram) {
	w := e2etest.New(t)
	w.Service("active", fake.Installed)
	openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Time: time.Now().Add(-time.Hour)})
	backdate(w.Config(), w.Pkg(), w.Pkg("package.json"))
	return w, w.Telegram()
}

func backdate(paths ...string) {
	written := time.Now().Add(-time.Hour)
	for _, path := range paths {
		e2etest.Must(0, os.Chtimes(path, written, written))
	}
}

func wantCause(w *e2etest.World, id cause.ID) {
	w.T.Helper()
	if got := w.Newest(); got.Cause != id {
		w.T.Fatalf("the cause is %s, not %s\n%s", got.Cause, id, w.Run("status"))
	}
}

// asGateway runs a script as the service's process, which does not answer.
func asGateway(w *e2etest.World, script string) {
	cmd := exec.CommandContext(w.T.Context(), "/bin/sh", "-c", script)
	cmd.Env = []string{"F=" + w.Fake(""), "PATH=/usr/bin:/bin"}
	e2etest.Must(cmd.StdinPipe())
	e2etest.Must(0, cmd.Start())
	go cmd.Wait() //nolint:errcheck // it is killed
	e2etest.Write(w.Fake("pid-of-gateway"), strconv.Itoa(cmd.Process.Pid))
	e2etest.Write(w.Fake("gateway"), "")
}

func TestOneRunBringsADeadGatewayBack(t *testing.T) {
	t.Parallel()
	w, bot := withDefaults(t)
	kill(w)
	w.Run("once", "--restore")
	w.Want(incident.Repaired, 1, "restarted the Gateway")
	e2etest.WantText(t, strings.Join(bot.Texts(), "\n"), "is repaired. It was down for ")
}

func TestAConfigThatWasJustSavedGetsItsMinute(t *testing.T) {
	t.Parallel()
	w, _ := withDefaults(t)
	w.AddToConfig(fake.StaleKey)
	w.StartGateway()
	w.Quiet("once", "--restore")
	backdate(w.Config())
	backdate(w.Pkg(), w.Pkg("package.json"))
	w.Run("once", "--restore")
	w.Want(incident.Repaired, 1)
}

func TestAHungGatewayIsEndedWithoutItsDrain(t *testing.T) {
	t.Parallel()
	w, _ := withDefaults(t)
	w.Configure(map[string]any{"checks.outageSec": 1})
	asGateway(w, "read never")
	w.Run("once", "--restore")
	w.Want(incident.Repaired, 1, "restarted the Gateway")
	wantCause(w, cause.GatewayHung)
}

func TestALogThatGrowsExcusesNoGatewayThatWasReady(t *testing.T) {
	t.Parallel()
	w, _ := withDefaults(t)
	w.Configure(map[string]any{"checks.outageSec": 0.001, "checks.timeoutSec": 1})
	asGateway(w, `mkdir -p `+w.State("logs")+`; while echo again >>`+w.State("logs/gateway-restart.log")+`; do sleep 0.5; done`)
	e2etest.Write(w.Fake("gateway"), fake.Installed)
	w.Quiet("once")
	e2etest.Write(w.Fake("gateway"), "")
	w.Run("once")
	w.Run("once")
	w.Want(incident.HandedOff, 0)
}

// Invariant 12.
func TestAStartThatMakesProgressIsWaitedFor(t *testing.T) {
	t.Parallel()
	w, _ := withDefaults(t)
	w.Configure(map[string]any{"checks.outageSec": 0.001})
	asGateway(w, `for i in 1 2 3 4 5 6 7 8 9 10; do mkdir -p `+w.State("logs")+`; echo step >>`+w.State("logs/gateway-restart.log")+
		`; sleep 0.5; done; printf `+fake.Installed+` >"$F/gateway"`)
	w.Quiet("once", "--restore")
	wantUntouched(w)
}

func TestAStartRepeatsWhenItsCauseClearsAndIsToldOnce(t *testing.T) {
	t.Parallel()
	w, bot := withDefaults(t)
	e2etest.Write(w.Fake("cannot-start"), "")
	kill(w)
	w.Run("once", "--restore")
	w.Want(incident.Unrepaired, 1)
	w.Quiet("once", "--restore")

	e2etest.Write(w.Pkg("dist/touched"), "") // a change has it look again at once
	w.Quiet("once", "--restore")
	w.Want(incident.Unrepaired, 2)
	e2etest.Must(0, os.Remove(w.Fake("cannot-start")))
	e2etest.Must(0, os.Remove(w.Pkg("dist/touched")))
	w.Run("once", "--restore")
	w.Want(incident.Repaired, 3)
	if texts := strings.Join(bot.Texts(), "\n"); strings.Count(texts, "is unrepaired") != 1 {
		t.Errorf("the alerts are:\n%s", texts)
	}
}

func TestADropInThatBreaksTheUnit(t *testing.T) {
	t.Parallel()
	const breaks = "[Service]\nExecStart=\nExecStart=/nowhere/node gateway\n"
	for text, state := range map[string]incident.State{breaks: incident.Repaired, breaks + "ProtectHome=yes\n": incident.Unrepaired} {
		w, _ := withDefaults(t)
		dropIn := w.Home(e2etest.UnitFile + ".d/override.conf")
		e2etest.Write(dropIn, text)
		w.StartGateway()
		e2etest.WantText(t, w.Run("once", "--restore"), "A drop-in keeps", "override.conf")
		if w.Want(state, 1); e2etest.Exists(dropIn) == (state == incident.Repaired) {
			t.Errorf("%q is in the wrong place", text)
		}
	}
}

func endTurnAt(w *e2etest.World, key, status, fault string, at time.Time) {
	openclawtest.WriteChat(w.T, w.State(), openclawtest.Chat{
		Key: "agent:main:" + key, SessionID: key, Peer: "1", Status: status, Ended: at, Error: fault,
	})
}

func endTurn(w *e2etest.World, key, status, fault string) {
	endTurnAt(w, key, status, fault, time.Now().Add(50*time.Millisecond))
}

func failTurn(w *e2etest.World, key, fault string, ago time.Duration) {
	endTurnAt(w, key, "failed", fault, time.Now().Add(-ago))
}

func TestTurnsThatFailAreAnIncident(t *testing.T) {
	t.Parallel()
	for fault, tc := range map[string]struct {
		cause    cause.ID
		restarts bool
	}{
		"401 authentication_error: invalid x-api-key":          {cause.ModelAuth, false},
		"429 rate limit reached":                               {cause.TurnsFailing, false},
		"Cannot read properties of undefined (reading 'lane')": {cause.BadRelease, false},
		"the lane is wedged":                                   {cause.TurnsFailing, true},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			w, bot := withDefaults(t)
			backdate(w.Fake("gateway"))
			endTurn(w, "a", "failed", fault)
			e2etest.WantText(t, w.Start("check", "--quick").Wait(1)+w.Run("status"), string(tc.cause), "degraded", fault)
			w.Run("once", "--restore")
			w.Quiet("once", "--restore")
			wantCause(w, tc.cause)
			if got := w.Newest(); got.State == incident.Repaired || (len(w.Changes()) > 0) != tc.restarts {
				t.Fatalf("it is %s, after %v", got.State, w.Changes())
			}
			e2etest.WantText(t, strings.Join(bot.Texts(), "\n"), "failure to answer")

			endTurn(w, "a", "done", "")
			restoreTwice(w)
			if e2etest.WantText(t, w.Run("status"), "It last answered"); w.Newest().State.Open() {
				t.Errorf("it is still %s", w.Newest().State)
			}
		})
	}
}

func TestANewCauseOfFailingTurnsIsTold(t *testing.T) {
	t.Parallel()
	w, bot := withDefaults(t)
	backdate(w.Fake("gateway"))
	endTurn(w, "a", "failed", "429 rate limit reached")
	w.Run("once", "--restore")
	endTurn(w, "b", "failed", "401 authentication_error: invalid x-api-key")
	w.Run("once", "--restore")
	w.Quiet("once", "--restore")
	wantCause(w, cause.ModelAuth)
	e2etest.WantText(t, strings.Join(bot.Texts(), "\n"), string(cause.ModelAuth))

	endTurn(w, "b", "done", "")
	restoreTwice(w)
	for _, inc := range w.Incidents() {
		if inc.State.Open() {
			t.Error(w.Run("status"))
		}
	}
}

func TestOnlyTheLatestFailureIsPutDownToTheProvider(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		first, then string
		restarts    bool
	}{
		"a wedge":                     {"API rate limit reached", "the lane is wedged", true},
		"a wedge after a refused key": {"401 authentication_error", "the lane is wedged", true},
		"a vaguer error":              {"503 service unavailable", "LLM request failed.", false},
		"a cooldown":                  {"API rate limit reached", "Provider acme is in cooldown", false},
		"a refused key's cooldown":    {"401 no", "Provider acme is in cooldown", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, bot := withDefaults(t)
			backdate(w.Fake("gateway"))
			failTurn(w, "b", tc.first, 2*time.Minute)
			w.Run("once", "--restore")
			failTurn(w, "a", tc.then, time.Minute)
			out := w.Run("once", "--restore")
			w.Quiet("once", "--restore")
			if (len(w.Changes()) > 0) != tc.restarts || strings.Contains(out, "No restart") || (!tc.restarts && len(bot.Texts()) != 1) {
				t.Errorf("it made the changes %v, sent %q, and said:\n%s", w.Changes(), bot.Texts(), out)
			}
		})
	}
}

func TestAnAnswerInAnyChatClearsTheFailuresBeforeIt(t *testing.T) {
	t.Parallel()
	w, _ := withDefaults(t)
	backdate(w.Fake("gateway"))
	failTurn(w, "a", "401 authentication_error", 30*time.Minute)
	failTurn(w, "b", "the lane is wedged", 2*time.Minute)
	const answer = `{"type":"message","message":{"role":"assistant","stopReason":"stop","content":[{"type":"text","text":"hi"}]}}`
	openclawtest.WriteTurn(t, w.State(), openclawtest.Chat{Key: "agent:main:b", SessionID: "b"},
		openclawtest.Turn{Events: []json.RawMessage{[]byte(answer)}}, time.Now().Add(-10*time.Minute))
	w.Quiet("once", "--restore")
}

func TestOnlyTurnsSinceTheStartCount(t *testing.T) {
	t.Parallel()
	w, _ := withDefaults(t)
	openclawtest.WriteChat(t, w.State(), openclawtest.Chat{Key: "agent:main:a", Status: "failed", Ended: time.Now().Add(-time.Minute)})
	w.Quiet("once", "--restore")
	e2etest.WantText(t, w.Run("check"), "none since the Gateway started")
}

func TestMessagesThatAreNeverDispatchedAreAnIncident(t *testing.T) {
	t.Parallel()
	for _, earlier := range []string{"", "429 rate limit reached"} {
		w, _ := withDefaults(t)
		backdate(w.Fake("gateway"))
		if earlier != "" {
			failTurn(w, "a", earlier, 6*time.Minute)
		}
		execSQL(w, fmt.Sprintf("CREATE TABLE channel_ingress_events (status, received_at, last_error); "+
			"INSERT INTO channel_ingress_events VALUES ('pending', %d, NULL)", time.Now().Add(-5*time.Minute).UnixMilli()))
		e2etest.WantText(t, w.Run("once", "--restore"), "turns-failing", "never dispatched", "restarted the Gateway")
	}
}

func TestMessagesThatWaitForTheProviderGetNoRestart(t *testing.T) {
	t.Parallel()
	w, _ := withDefaults(t)
	backdate(w.Fake("gateway"))
	execSQL(w, fmt.Sprintf("CREATE TABLE channel_ingress_events (status, received_at, last_error); "+
		"INSERT INTO channel_ingress_events VALUES ('pending', %[1]d, '429 rate limit reached'), ('pending', %[1]d + 1, NULL)",
		time.Now().Add(-5*time.Minute).UnixMilli()))
	e2etest.WantText(t, w.Run("once", "--restore"), "No restart")
	w.WantChanges()
}

func TestTheUsersOwnCheckCountsInEachProof(t *testing.T) {
	t.Parallel()
	w := e2etest.NewUpdatable(t, fake.Release{Version: nextVersion})
	w.StandIn("mine", `grep -qx `+fake.Installed+` "$F/gateway" && [ ! -e "$F/minds" ] || { echo "no pong" >&2; exit 1; }`)
	w.Configure(map[string]any{"update.proveSec": 0, "checks.command": []string{"mine"}})
	e2etest.WantText(t, w.Start("update", "--yes").Wait(1), "rolled-back", "no pong")
	e2etest.Write(w.Fake("minds"), "")
	kill(w)
	e2etest.WantText(t, w.Start("repair", "--restore").Wait(1), "no pong")
}

func TestFirstAidNeedsNoSnapshot(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		damage func(*e2etest.World)
		did    string
	}{
		"chunk missing":    {breakages["chunk missing"].damage, "installed " + fake.Installed + " anew, from npm's cache or else the registry"},
		"file zeroed":      {breakages["file zeroed"].damage, "installed " + fake.Installed + " anew"},
		"swap interrupted": {breakages["swap interrupted"].damage, "installed " + fake.Installed + " anew"},
		"release crashes": {func(w *e2etest.World) {
			w.AddToConfig("  meta: { lastTouchedVersion: '" + fake.Installed + "' },\n")
			installCrashing(w)
		}, "went back from " + nextVersion + " to " + fake.Installed},
		"unit gone": {func(w *e2etest.World) {
			e2etest.Write(w.Home(enableLink), "")
			breakages["unit gone"].damage(w)
		}, "ran openclaw gateway install"},
		"node gone": {breakages["node gone"].damage, "openclaw-gateway.service"},
		"dead lock": {func(w *e2etest.World) {
			e2etest.Write(w.State("tmp/openclaw-0/gateway.1.lock"), fmt.Sprintf(`{"pid": %d, "startTime": 1}`, os.Getpid()))
		}, "set aside gateway.1.lock"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, _ := withDefaults(t)
			w.Publish(fake.Release{Version: fake.Installed}, fake.Release{Version: nextVersion, Crashes: true})
			breakAndRestart(w, tc.damage)
			e2etest.WantText(t, w.Run("repair", "--restore"), tc.did, "restore --undo", "clawtriage setup --restore")
			w.Want(incident.Repaired, 1)
			if e2etest.WantText(t, w.Run("restore", "--undo", "--yes"), "undid"); e2etest.Exists(w.Pkg("../.clawtriage-stage")) {
				t.Error("the stage is left")
			}
		})
	}
}

// Invariant 8.
func TestUnattendedFirstAidUsesOnlyTheCache(t *testing.T) {
	t.Parallel()
	w, _ := withDefaults(t)
	breakAndRestart(w, breakages["chunk missing"].damage)
	w.Run("once", "--restore")
	w.Want(incident.Unrepaired, 1, "ENOTCACHED")
	e2etest.Write(w.Fake("npm-cache"), "")
	w.Run("retry", string(w.Newest().ID))
	w.Run("once", "--restore")
	w.Want(incident.Repaired, 2, "anew, from npm's cache)")
}

func TestADamagedDatabaseWithNoCopyIsLeftAlone(t *testing.T) {
	t.Parallel()
	w, _ := withDefaults(t)
	breakAndRestart(w, breakages["database corrupt"].damage)
	e2etest.WantText(t, w.Start("repair").Wait(1), "database-corrupt", "there is no copy of it", ".recover")
	wantUntouched(w)
	w.WantLaunches(0)
}

func TestStatusSaysWhetherYouAreProtected(t *testing.T) {
	t.Parallel()
	w, _ := withDefaults(t)
	const want = "Not protected: restore is off; there is no snapshot; alerts go to telegram."
	if lines := strings.Split(w.Run("status"), "\n"); lines[1] != want {
		t.Errorf("got %q", lines[:2])
	}
}
