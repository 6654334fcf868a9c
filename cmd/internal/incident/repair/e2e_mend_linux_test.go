package repair_test

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
)

const (
	logging = "  logging: {\n    level: 'info',\n    maxFileBytes: 100,\n  },\n"
	policy  = "  dmPolicy: 'pairing',\n"
)

func replaceIn(path string, pairs ...string) {
	e2etest.Write(path, strings.NewReplacer(pairs...).Replace(e2etest.Read(path)))
}

// withSettings is withSnapshot, with more in the config. It takes no further snapshot, and its alerts go to the bot.
func withSettings(t *testing.T, lines ...string) (*e2etest.World, *notifytest.Telegram) {
	w, bot := withSnapshot(t), notifytest.NewTelegram(t)
	w.AddToConfig(strings.Join(lines, ""))
	w.Run("once", "--restore")
	w.Configure(map[string]any{
		"restore.settleSec": 600, "checks.outageSec": 0.001, "checks.timeoutSec": 5.5,
		"notify.telegram": map[string]any{"chat": 42, "token": bot.Token, "baseUrl": bot.URL},
	})
	return w, bot
}

// outage restarts the Gateway on what is there, and runs once until that counts.
func outage(w *e2etest.World, flags ...string) string {
	w.StartGateway()
	args := append([]string{"once", "--restore"}, flags...)
	return w.Run(args...) + w.Run(args...)
}

func wantFile(w *e2etest.World, path, want string) {
	w.T.Helper()
	if got := e2etest.Read(path); got != want {
		w.T.Fatalf("%s holds:\n%s\nwant:\n%s\n%s", path, got, want, w.Run("status"))
	}
}

// Invariant 11.
func TestATypoGoesBackAlone(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ from, to, says string }{
		"a value": {"100,", "'big',", "openclaw.json, line 5: put back logging.maxFileBytes"},
		"a key":   {"  logging", fake.StaleKey + "  logging", "openclaw.json, line 3: took out staleOption"},
		"a comma": {"'debug',", "'debug'", "openclaw.json, line 4"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, bot := withSettings(t, logging)
			e2etest.Write(w.Config()+".last-good", e2etest.Read(w.Config()))
			dotfile := w.Home("dotfiles-openclaw.json")
			e2etest.Must(0, os.Rename(w.Config(), dotfile))
			e2etest.Must(0, os.Symlink(dotfile, w.Config()))
			replaceIn(dotfile, "{\n  logging", "{\n  wanted: true, // and a comment\n  logging")
			replaceIn(dotfile, "'info',", "'debug',")
			wanted := e2etest.Read(dotfile)
			replaceIn(dotfile, tc.from, tc.to)
			broken := e2etest.Read(dotfile)

			outage(w)
			wantFile(w, dotfile, wanted)
			w.Want(incident.Repaired, 1, tc.says)
			w.WantChanges("systemctl stop", "systemctl start")
			e2etest.Must(os.Readlink(w.Config()))
			e2etest.WantText(t, strings.Join(bot.Texts(), "\n"), tc.says, "To undo it: clawtriage restore --undo")
			w.Run("restore", "--undo", "--yes")
			wantFile(w, dotfile, broken)
		})
	}
}

func TestATypoInAnIncludeIsMended(t *testing.T) {
	t.Parallel()
	w := withSnapshot(t)
	e2etest.Write(w.State("more.json5"), "{\n"+logging+"}\n")
	w.AddToConfig("  $include: 'more.json5',\n")
	w.Run("once", "--restore")
	replaceIn(w.State("more.json5"), "level", "levl", "100", "200")
	outage(w)
	wantFile(w, w.State("more.json5"), "{\n"+strings.Replace(logging, "100", "200", 1)+"}\n")
	w.Want(incident.Repaired, 1, "more.json5, line 3: put back logging.level")
}

func TestWithNoCopyOnlyTheNamedKeyGoes(t *testing.T) {
	t.Parallel()
	good := "{\n  // mine\n" + logging + "}\n"
	for broken, want := range map[string]string{
		strings.Replace(good, "{\n", "{\n"+fake.StaleKey, 1): good,
		good[:30]: good[:30],
	} {
		w := e2etest.New(t)
		w.Configure(map[string]any{"checks.outageSec": 0.001})
		w.Service("active", fake.Installed)
		e2etest.Write(w.Config(), broken)
		outage(w)
		if wantFile(w, w.Config(), want); want == good {
			w.Want(incident.Repaired, 1, "line 2: took out staleOption")
		} else {
			w.Want(incident.HandedOff, 0, "openclaw.json, line 4: it ends too early")
			w.WantChanges()
		}
	}
}

// Invariant 11.
func TestAMistypedSafeguardAwaitsTheUser(t *testing.T) {
	t.Parallel()
	w, bot := withSettings(t, policy)
	replaceIn(w.Config(), policy, "  dmPolcy: 'disabled',\n")
	typed := e2etest.Read(w.Config())
	outage(w, "--repair")
	wantFile(w, w.Config(), typed)
	wantUntouched(w)
	w.WantLaunches(0)
	e2etest.WantAlerts(t, bot, "openclaw.json, line 2: dmPolcy")
}

func TestAnInvalidConfigUnderARunningGatewayIsToldOnce(t *testing.T) {
	t.Parallel()
	w, bot := withSettings(t, logging)
	w.Configure(map[string]any{"notify.telegram": map[string]any{"chat": 42, "token": bot.Token, "baseUrl": bot.URL}})
	replaceIn(w.Config(), "100", "'big'")
	w.Quiet("once", "--restore") // it is still being edited
	saved := time.Now().Add(-2 * time.Minute)
	e2etest.Must(0, os.Chtimes(w.Config(), saved, saved))
	const says = "openclaw.json, line 4: logging.maxFileBytes"
	e2etest.WantText(t, w.Run("once", "--restore"), says, "next start")
	w.Quiet("once", "--restore")
	e2etest.WantAlerts(t, bot, says)
	e2etest.WantText(t, w.Run("status"), says)
	wantUntouched(w)
}

// Invariant 11.
func TestAPassingFaultBringsNoOldTokenBack(t *testing.T) {
	t.Parallel()
	first, second := rand.Text(), rand.Text()
	w, _ := withSettings(t, "  hooks: { token: '"+first+"' },\n")
	replaceIn(w.Config(), first, second)
	e2etest.Write(w.Fake("fails-twice"), "")
	outage(w)
	e2etest.WantText(t, e2etest.Read(w.Config()), second)
}

// Invariant 11.
func TestAVersionGoesBackWithTheNewerToken(t *testing.T) {
	t.Parallel()
	first, second := rand.Text(), rand.Text()
	w, _ := withSettings(t, "  hooks: { token: '"+first+"' },\n")
	replaceIn(w.Config(), first, second)
	w.AddToConfig("  meta: { lastTouchedVersion: '" + nextVersion + "' },\n")
	installCrashing(w)
	outage(w)
	w.Want(incident.Repaired, 1, "went back from "+nextVersion)
	if config := e2etest.Read(w.Config()); !strings.Contains(config, second) || strings.Contains(config, nextVersion) {
		t.Errorf("the config is %s", config)
	}
}

func TestAGuessTakesOneKey(t *testing.T) {
	t.Parallel()
	w, _ := withSettings(t, logging)
	replaceIn(w.Config(), "100", "200")
	wanted := e2etest.Read(w.Config())
	replaceIn(w.Config(), tokenLine, tokenLine+fake.Fatal)
	outage(w)
	wantFile(w, w.Config(), wanted)
	w.Want(incident.Repaired, 1, "took out fatal")
}

// Invariant 9.
func TestUndoingAGuessKeepsAnEditSavedMeanwhile(t *testing.T) {
	t.Parallel()
	const edit, later = "  meant: true,\n", "// saved meanwhile\n"
	w, _ := withSettings(t)
	w.AddToConfig(edit)
	before := e2etest.Read(w.Config())
	e2etest.Write(w.Fake("cannot-start"), "")
	e2etest.Must(0, os.Mkdir(w.Fake("bin"), 0o700))
	e2etest.Must(0, os.Rename(w.Bin("systemctl"), w.Fake("bin/systemctl")))
	w.StandIn("systemctl", `c='`+w.Config()+`'
[ "$2" = start ] && ! grep -q meant "$c" && printf '`+later+`' >>"$c"
exec "$F/bin/systemctl" "$@"`)
	outage(w)
	wantFile(w, w.Config(), before+later)
}
