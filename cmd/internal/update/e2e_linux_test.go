package update_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

const old, next, later = fake.Installed, "2026.9.7", "2026.9.8"

var (
	good      = fake.Release{Version: next}
	migrating = fake.Release{Version: next, Migrates: true, Crashes: true}
)

type world struct {
	*e2etest.World
	t   *testing.T
	bot *notifytest.Telegram
}

func newWorld(t *testing.T, releases ...fake.Release) world {
	t.Parallel()
	w := world{e2etest.NewUpdatable(t, releases...), t, notifytest.NewTelegram(t)}
	w.set("update.proveSec", 0)
	return w
}

// set changes one setting, and keeps the notifier.
func (w world) set(key string, value any) {
	telegram := map[string]any{"chat": 42, "token": w.bot.Token, "baseUrl": w.bot.URL}
	settings := map[string]any{"update.proveSec": 0, "notify.telegram": telegram}
	settings[key] = value
	w.Configure(settings)
}

func (w world) start(flags ...string) *e2etest.Process {
	return w.Start(append([]string{"update", "--yes", "--json"}, flags...)...)
}

// wait requires an outcome with its exit code, and nothing but JSON on stdout.
func (w world) wait(p *e2etest.Process, want update.State) (u display.Update) {
	w.t.Helper()
	exit := 1
	if want == update.Updated || want == update.Current || want == update.Ready {
		exit = 0
	}
	out := p.Wait(exit)
	if err := json.Unmarshal([]byte(e2etest.Read(p.Stdout)), &u); err != nil || u.Outcome != want {
		w.t.Fatalf("want %s, got (%v):\n%s", want, err, out)
	}
	return u
}

func (w world) update(want update.State, flags ...string) display.Update {
	w.t.Helper()
	return w.wait(w.start(flags...), want)
}

// awaitHold returns the updater once it waits at the step that "hold" names.
func (w world) awaitHold() (updater boot.Instance) {
	w.t.Helper()
	w.Await("the updater's hold", func() bool { return e2etest.Exists(w.Fake("held")) })
	e2etest.Must(0, json.Unmarshal([]byte(e2etest.Read(w.Fake("held"))), &updater))
	return updater
}

func (w world) holdAt(step string, flags ...string) (*e2etest.Process, boot.Instance) {
	w.t.Helper()
	e2etest.Write(w.Fake("hold"), step)
	p := w.start(flags...)
	return p, w.awaitHold()
}

func (w world) goOn() { e2etest.Write(w.Fake("go on"), "") }

// wantAlerts also requires that a later run adds none.
func (w world) wantAlerts(phrases ...string) {
	w.t.Helper()
	e2etest.WantAlerts(w.t, w.bot, phrases...)
	w.Run("once")
	e2etest.WantAlerts(w.t, w.bot, phrases...)
}

var ways = map[string][]string{"updater": {"--updater"}, "direct": nil}

func TestAGoodReleaseIsUpdated(t *testing.T) {
	t.Parallel()
	changes := map[string][]string{
		"updater": {"openclaw update --yes --tag " + next},
		"direct":  {"systemctl stop", "systemctl stop", "openclaw doctor --fix", "systemctl stop", "systemctl start"},
	}
	for name, flags := range ways {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fake.Release{Version: next, Migrates: true})
			w.update(update.Ready, append(flags, "--check")...)
			w.WantChanges()
			if u := w.update(update.Updated, flags...); u.From != old || u.To != next || u.Snapshot == "" || u.Incident != "" {
				t.Errorf("got %+v", u)
			}
			w.WantServing(next, "before")
			w.WantChanges(changes[name]...)
			w.Quiet("update", "--yes")
			w.wantAlerts("updated from " + old + " to " + next)
		})
	}
}

func TestFailingTurnsRefuseNoUpdate(t *testing.T) {
	w := newWorld(t, good)
	openclawtest.WriteChat(t, w.State(), openclawtest.Chat{
		Key: "agent:main:a", SessionID: "a", Peer: "1", Status: "failed", Ended: time.Now(), Error: "the lane is wedged",
	})
	e2etest.WantText(t, w.Start("check", "--quick").Wait(1), "the lane is wedged")
	w.update(update.Updated)
}

func TestItAsksFirst(t *testing.T) {
	w := newWorld(t, good)
	e2etest.WantText(t, w.Start("update").Wait(1), "add --yes")
	e2etest.WantText(t, w.Start("update", "--yes", "--to", "../x").Wait(1), "neither a version")
	answer := func(keys string, exit int) string {
		c := w.StartOnTerminal("update")
		w.AwaitOutput(c.Process, "[y/N]")
		c.Press(keys)
		return c.Wait(exit)
	}
	e2etest.WantText(t, answer("\r", 1), "you declined")
	w.WantChanges()
	e2etest.WantText(t, answer("y\r", 0), "Staged "+next, "updated: ")
	w.wantAlerts("is updated")
}

// Invariant 6: a refusal changes nothing, and is told.
func TestRefusals(t *testing.T) {
	t.Parallel()
	self := e2etest.Must(boot.Self())
	for name, tc := range map[string]struct {
		prepare func(world)
		flags   []string
		says    string
	}{
		"checks fail":     {func(w world) { w.AddToConfig(fake.BadKey) }, nil, "the checks do not pass"},
		"no such version": {func(world) {}, []string{"--to", later}, "No match found"},
		"no registry":     {func(w world) { e2etest.Must(0, os.Remove(w.Fake("registry"))) }, nil, "ECONNREFUSED"},
		"node too old":    {func(w world) { w.Publish(fake.Release{Version: next, Node: ">=99"}) }, nil, "needs Node >=99"},
		"corrupt download": {func(w world) { w.Publish(fake.Release{Version: next, Corrupt: true}) },
			[]string{"--direct"}, "EINTEGRITY"},
		"older schema": {func(w world) {
			openclawtest.WriteState(w.t, w.State(), "PRAGMA user_version = 19")
			w.Publish(fake.Release{Version: "2026.9.5"})
		}, []string{"--to", "2026.9.5"}, "nothing shows that 2026.9.5 can read"},
		"git channel": {func(w world) { w.AddToConfig("  update: { channel: 'dev' },\n") }, nil, "git checkout"},
		"no manager":  {func(w world) { e2etest.Write(w.Fake("service"), "") }, nil, "could not be restarted"},
		"inside the Gateway": {func(w world) {
			openclawtest.WriteBoot(w.t, w.State(), openclawtest.Boot{PID: self.PID})
		}, nil, "inside the Gateway"},
		"another updater": {func(w world) {
			e2etest.ByLedger(w.World, openclawtest.Process{PID: self.PID, Start: self.Start})
		}, nil, "OpenClaw's own update is running"},
		"read-only package": {func(w world) {
			if os.Getuid() == 0 {
				w.t.Skip("root can write anywhere")
			}
			e2etest.Must(0, os.Chmod(w.Pkg(), 0o500))
			w.t.Cleanup(func() { e2etest.Must(0, os.Chmod(w.Pkg(), 0o700)) })
		}, nil, "cannot be written"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, good)
			tc.prepare(w)
			e2etest.WantText(t, w.update(update.Refused, tc.flags...).Reason, tc.says)
			w.WantChanges()
			w.WantServing(old, "before")
			e2etest.WantAlerts(t, w.bot, tc.says)
		})
	}
}

func TestARefusalIsToldEachTime(t *testing.T) {
	w := newWorld(t, fake.Release{Version: next, Node: ">=99"})
	w.update(update.Refused)
	w.update(update.Refused, "--check")
	w.update(update.Refused)
	w.wantAlerts("node-unsupported", "node-unsupported")
}

func TestARefusalIsDiagnosedFromAllThatWasPrinted(t *testing.T) {
	w := newWorld(t, fake.Release{Version: next, Corrupt: true})
	if u := w.update(update.Refused, "--direct"); u.Cause != cause.SourceUnreachable {
		t.Errorf("the cause is %q: %s", u.Cause, u.Reason)
	}
}

func TestAnUpdaterThatChangedNothingIsARefusal(t *testing.T) {
	w := newWorld(t, good)
	p, _ := w.holdAt("trial", "--updater")
	w.Publish(fake.Release{Version: next, Corrupt: true})
	w.goOn()
	u := w.wait(p, update.Refused)
	w.WantServing(old, "before")
	if all := w.Incidents(); len(all) != 1 || all[0].ID != u.Incident {
		t.Errorf("incidents: %+v", all)
	}
	w.wantAlerts("EINTEGRITY")
	w.Publish(good)
	w.update(update.Updated)
}

// Invariants 4, 5 and 9: the old version is back with its data, in one incident and one message.
func TestABadReleaseIsRolledBack(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		release fake.Release
		cause   cause.ID
		says    string
	}{
		"crashes":  {fake.Release{Version: next, Crashes: true}, cause.BadRelease, fake.ReleaseError},
		"migrates": {migrating, cause.BadRelease, fake.ReleaseError},
		"restarts": {fake.Release{Version: next, Restarts: true}, cause.BadRelease, "did not stay up"},
		"plugin":   {fake.Release{Version: next, Breaks: "weather", Late: true}, cause.PluginFailure, "api.register is not a function"},
		"channel":  {fake.Release{Version: next, Breaks: "telegram", Late: true}, cause.BadRelease, "channel telegram"},
	} {
		for way, flags := range ways {
			if way == "direct" && !tc.release.Crashes {
				continue // the proof is the same
			}
			t.Run(name+"/"+way, func(t *testing.T) {
				e2etest.SkipIfShort(t, "crashes/direct", "migrates/updater")
				w := newWorld(t, tc.release)
				w.set("update.proveSec", 5) // the fake's good Gateway has been up for longer
				u := w.update(update.RolledBack, flags...)
				w.WantServing(old, "before")
				w.wantAlerts("was rolled back")
				e2etest.WantText(t, w.bot.Texts()[0], "Cause: "+string(tc.cause), tc.says, "set-aside", "restore --undo")
				if lostState := strings.Contains(w.bot.Texts()[0], "Stored data went back"); lostState != tc.release.Migrates {
					t.Errorf("the state went back: %v", lostState)
				}
				all := w.Incidents()
				if len(all) != 1 || all[0].ID != u.Incident || all[0].State != incident.Repaired || all[0].Cause != tc.cause {
					t.Fatalf("incidents: %+v", all)
				}
				if way == "updater" && tc.release.Crashes {
					e2etest.WantText(t, w.Run("show", "--json", string(u.Incident)), "openclaw-update-failure-")
				}
			})
		}
	}
}

func TestARolledBackVersionIsSkipped(t *testing.T) {
	e2etest.SkipIfShort(t)
	w := newWorld(t, migrating)
	w.update(update.RolledBack)
	e2etest.WantText(t, w.update(update.Current).Reason, "was rolled back")
	skipped := []string{next + " is skipped: it was rolled back", "bad-release", "clawtriage update --to " + next}
	e2etest.WantText(t, w.Run("update", "--yes"), append(skipped, "current: ")...) // off a terminal too
	e2etest.WantText(t, w.Run("status"), skipped...)
	w.update(update.Ready, "--check", "--to", next)
	w.set("update.retry", true)
	w.update(update.Ready, "--check")
	w.set("update.retry", false)
	w.Publish(migrating, fake.Release{Version: later, Migrates: true})
	w.update(update.Updated)
	w.WantServing(later, "before")
	w.wantAlerts("was rolled back", "is updated")
	if out := w.Run("status") + w.Run("update", "--yes"); strings.Contains(out, "skipped") {
		t.Errorf("an older release is still mentioned:\n%s", out)
	}
}

func TestAFaultOfTheHostIsNotHeldAgainstTheRelease(t *testing.T) {
	e2etest.SkipIfShort(t)
	w := newWorld(t, fake.Release{Version: next, Unreachable: true})
	w.update(update.Refused, "--direct")
	w.Publish(good)
	w.update(update.Updated, "--direct")
}

func TestTheBetaChannelTakesTheNewerTag(t *testing.T) {
	w := newWorld(t)
	w.AddToConfig("  update: { channel: 'beta' },\n")
	for want, releases := range map[string][]fake.Release{
		later + "-beta.1": {{Version: later + "-beta.1", Tag: "beta"}, good},
		later:             {{Version: next + "-beta.1", Tag: "beta"}, {Version: later}},
		next:              {good},
	} {
		if w.Publish(releases...); w.update(update.Ready, "--check").To != want {
			t.Errorf("want %s of %v", want, releases)
		}
	}
}

// Invariant 9.
func TestAnInterruptedUpdateLeavesALaterVersionAlone(t *testing.T) {
	w := newWorld(t, good)
	p, updater := w.holdAt("migrated", "--updater")
	p.Signal(syscall.SIGKILL)
	p.Wait(-1)
	w.Await("the updater's end", func() bool { return e2etest.Gone(updater) })
	w.Install(later)
	w.Service("active", later)
	w.Await("an outcome", func() bool { w.Run("once"); return len(w.bot.Texts()) > 0 })
	e2etest.WantText(t, strings.Join(w.bot.Texts(), "\n"), later+" has been installed since")
	w.WantServing(later, "before")
}

// The Gateway serves while the updater stages, and a watcher sees the updater fail.
func TestWhatWasStoredDuringTheUpdateStays(t *testing.T) {
	w := newWorld(t, migrating)
	w.Start("watch")
	p, _ := w.holdAt("staged", "--updater")
	w.AddNote("meanwhile")
	records := e2etest.Must(filepath.Glob(w.Own("installations/*/updates.json")))
	record := e2etest.Read(records[0])
	e2etest.Write(w.Fake("gateway"), "") // as the updater is about to
	w.Await("a fresher snapshot", func() bool { return e2etest.Read(records[0]) != record })
	w.goOn()
	w.wait(p, update.RolledBack)
	w.WantServing(old, "before", "meanwhile")
	w.AwaitMessage(w.bot, "was rolled back")
	w.wantAlerts("was rolled back")
}

func TestAStoppedGatewayStaysStopped(t *testing.T) {
	t.Parallel()
	for name, flags := range ways {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, good)
			w.Service("inactive", "")
			openclawtest.WriteBoot(t, w.State(), openclawtest.Boot{Outcome: "clean_stop"})
			e2etest.WantText(t, w.update(update.Updated, flags...).Reason, "has not been started")
			w.WantServing("", "before")
			e2etest.WantText(t, e2etest.Read(w.Pkg("package.json")), next)
		})
	}
}

func TestNeitherVersionCanBeProven(t *testing.T) {
	w := newWorld(t, migrating)
	p, _ := w.holdAt("doctor")
	e2etest.Write(w.State("extensions/new/index.js"), fake.Crash)
	w.goOn()
	w.wait(p, update.Failed)
	e2etest.WantAlerts(t, w.bot, old+" is installed, the Gateway is down")
	w.Want(incident.Queued, 0)
}

// Invariant 1.
func TestASecondUpdateIsRefusedWithoutAnAlert(t *testing.T) {
	w := newWorld(t, good)
	p, _ := w.holdAt("stopped", "--updater")
	e2etest.WantText(t, w.update(update.Refused).Reason, "another clawtriage update")
	w.Run("once", "--restore")
	w.goOn()
	w.wait(p, update.Updated)
	w.WantChanges("openclaw update")
	w.wantAlerts("is updated")
}

func TestADroppedSessionDoesNotStopIt(t *testing.T) {
	w := newWorld(t, good)
	e2etest.Write(w.Fake("hold"), "stopped")
	cmd := exec.CommandContext(t.Context(), w.Bin("clawtriage"), "update", "--yes", "--updater")
	reader, writer, err := os.Pipe()
	e2etest.Must(0, err)
	cmd.Env, cmd.Stdout, cmd.Stderr = w.Env, writer, writer
	e2etest.Must(0, cmd.Start())
	w.awaitHold()
	e2etest.Must(0, reader.Close())
	e2etest.Must(0, cmd.Process.Signal(syscall.SIGHUP))
	w.goOn()
	if _ = cmd.Wait(); !cmd.ProcessState.Exited() {
		t.Errorf("it ended by %s", cmd.ProcessState)
	}
	e2etest.Must(0, writer.Close())
	w.WantServing(next, "before")
	w.wantAlerts("is updated")
}

// Invariants 1 and 9: the next run finishes it, and an interruption is not held against the release.
func TestAnInterruptedUpdateIsFinishedByOnce(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		signal    syscall.Signal
		way, step string
		ends      string
	}{
		{syscall.SIGINT, "updater", "stopped", old},
		{syscall.SIGINT, "direct", "doctor", old},
		{syscall.SIGKILL, "updater", "staged", old},
		{syscall.SIGKILL, "updater", "migrated", next},
		{syscall.SIGKILL, "direct", "doctor", old},
	} {
		t.Run(tc.signal.String()+"/"+tc.way+"/"+tc.step, func(t *testing.T) {
			e2etest.SkipIfShort(t, "killed/direct/doctor", "killed/updater/migrated")
			w := newWorld(t, fake.Release{Version: next, Migrates: true})
			p, updater := w.holdAt(tc.step, ways[tc.way]...)
			if p.Signal(tc.signal); tc.signal == syscall.SIGINT {
				p.Wait(1)
				w.WantServing(old, "before") // whether or not another run follows
			} else {
				p.Wait(-1)
			}
			w.Await("the updater's end", func() bool { return e2etest.Gone(updater) })
			w.Await("an outcome", func() bool { w.Run("once"); return len(w.bot.Texts()) > 0 })
			w.WantServing(tc.ends, "before")
			if w.goOn(); tc.ends == old {
				w.wantAlerts("interrupted")
				w.update(update.Updated)
			} else {
				w.wantAlerts("is updated")
			}
		})
	}
}
