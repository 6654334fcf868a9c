//go:build unix

package setup_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/setup"
)

func cronWorld(t *testing.T) *e2etest.World {
	w := e2etest.New(t)
	w.StandIn("crontab", `case $1 in
-l) cat "$F/crontab" 2>/dev/null || { echo "no crontab for you" >&2; exit 1; } ;;
-) cat >"$F/crontab" ;;
esac`)
	return w
}

func crontab(w *e2etest.World) string { return e2etest.Read(w.Fake("crontab")) }

func findings(w *e2etest.World, exit int, args ...string) map[string]setup.Finding {
	w.T.Helper()
	p := w.Start(append([]string{"setup", "check", "--json"}, args...)...)
	p.Wait(exit)
	var result struct{ Findings []setup.Finding }
	e2etest.Must(0, json.Unmarshal([]byte(e2etest.Read(p.Stdout)), &result))
	byName := map[string]setup.Finding{}
	for _, f := range result.Findings {
		if byName[f.Name] = f; f.Status != setup.OK && f.Fix == "" {
			w.T.Errorf("no fix in %+v", f)
		}
	}
	return byName
}

func TestSetupKeepsTheRestOfTheCrontab(t *testing.T) {
	t.Parallel()
	const before, after = "# caf\xe9 \r\n\nMAILTO=me\n", "@daily  date +\\%F\t\n"
	w := cronWorld(t)
	e2etest.Write(w.Fake("crontab"), before)
	w.Run("setup", "--print")
	if crontab(w) != before || e2etest.Exists(w.Home(".clawtriage/installations")) {
		t.Fatal("--print changed something")
	}
	e2etest.WantText(t, w.Run("setup"), "Installed") // no user manager answers
	e2etest.Write(w.Fake("crontab"), crontab(w)+after)
	e2etest.WantText(t, w.Run("setup", "cron"), "Already installed")
	w.Run("setup", "cron", "--no-restart")
	if got := crontab(w); !strings.HasPrefix(got, before) || !strings.HasSuffix(got, after) {
		t.Fatalf("the line moved: %q", got)
	}
	w.Run("setup", "cron", "--profile", "work")
	if n := strings.Count(crontab(w), "# clawtriage-"); n != 2 {
		t.Fatalf("%d entries for two profiles", n)
	}
	w.Run("setup", "--remove")
	w.Run("setup", "--remove", "--profile", "work")
	e2etest.WantText(t, w.Run("setup", "cron", "--remove"), "Nothing to remove")
	w.StandIn("crontab", `[ "$1" = - ] && cat >"$F/crontab"; echo "not allowed" >&2; exit 1`)
	e2etest.WantText(t, w.Start("setup", "cron").Wait(1), "not allowed")
	if got := crontab(w); got != before+after {
		t.Fatalf("the crontab is %q", got)
	}
}

func TestSetupCronLineRuns(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]string{"quotes": `it's 5% "$x"`, "backslash": `a\%b\\c`, "long": strings.Repeat("x", 250)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, secret := cronWorld(t), rand.Text()
			given := w.Home(folder)
			w.Env = append(w.Env, "CODEX_HOME="+given, "CLAUDE_CONFIG_DIR="+given, "CLAUDECODE=1", "ANTHROPIC_API_KEY="+secret)
			w.Run("setup", "cron", "--repair", "--grant", "--agent", "Codex", "--no-restart")
			w.StandIn("clawtriage", `echo "args $*"; env`)
			line := crontab(w)
			if len(line) > 998 || strings.Count(line, "%") != strings.Count(line, `\%`) {
				t.Fatalf("cron would cut %s", line)
			}
			cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", strings.ReplaceAll(strings.TrimPrefix(line, "* * * * * "), `\%`, "%"))
			cmd.Env = []string{}
			out := string(e2etest.Must(cmd.Output()))
			e2etest.WantText(t, out, "args once --repair --grant --agent codex --no-restart\n", "CODEX_HOME="+given+"\n",
				"OPENCLAW_STATE_DIR="+w.State()+"\n", "CLAWTRIAGE_HOME="+w.Home(".clawtriage")+"\n")
			if strings.Contains(out, secret) || strings.Contains(out, "CLAUDECODE") {
				t.Fatalf("the caller's secret or agent marker was passed on:\n%s", out)
			}
		})
	}
}

func TestSetupServices(t *testing.T) {
	t.Parallel()
	w := cronWorld(t)
	w.Run("setup", "cron")
	w.StandIn("loginctl", "echo Linger=no")
	w.StandIn("systemctl", `case $2 in show|is-*) ;; *) echo "$2" >>"$F/calls" ;; esac`)
	w.StandIn("launchctl", `case $1:$2 in
print:gui/*/*) test -e "$F/loaded" ;;
bootstrap:*) test -e "$3" && touch "$F/loaded" && echo "$1" >>"$F/calls" ;;
bootout:*) rm "$F/loaded" && echo "$1" >>"$F/calls" ;;
esac`)
	var unit, plist setup.Result
	w.Decode(&unit, "setup", "systemd", "--repair")
	e2etest.WantText(t, e2etest.Read(unit.Where), `"watch" "--repair"`, "KillMode=process")
	e2etest.WantText(t, w.Run("setup", "--repair"), "Already installed", "loginctl enable-linger")
	w.Decode(&plist, "setup", "launchd")
	e2etest.WantText(t, w.Run("setup", "launchd"), "Already installed")
	w.Run("setup", "--remove")
	if crontab(w) != "" || e2etest.Exists(unit.Where) || e2etest.Exists(plist.Where) {
		t.Error("an entry was left behind")
	}
	if got := strings.Join(strings.Fields(e2etest.Read(w.Fake("calls"))), " "); got != "daemon-reload enable restart bootstrap disable daemon-reload bootout" {
		t.Errorf("ran %s", got)
	}
}

func TestSetupCheck(t *testing.T) {
	t.Parallel()
	w := cronWorld(t)
	w.Uninstall("codex")
	w.Env = append(w.Env, "ANTHROPIC_API_KEY="+rand.Text())
	w.StandIn("claude", `[ "$1" = --help ] && exec echo --safe-mode; [ -n "$ANTHROPIC_API_KEY" ] || [ -e "$F/login" ]`)
	e2etest.WantText(t, findings(w, 1)["schedule"].Fix, "clawtriage setup")
	w.Run("setup", "cron", "--repair")
	w.Quiet("once")
	e2etest.WantText(t, findings(w, 1)["repair"].Fix, "claude auth login")
	e2etest.Write(w.Fake("login"), "")
	e2etest.WantText(t, findings(w, 0)["repair"].Detail, "with claude")

	dir := e2etest.Must(filepath.Glob(w.Home(".clawtriage/installations/*")))[0]
	e2etest.Write(filepath.Join(dir, "runs.json"), `{"version":1,"last":"2020-01-01T00:00:00Z","every":300000000000}`)
	e2etest.Must(0, os.Remove(filepath.Join(dir, "schedule.json"))) // as for a line added by hand
	e2etest.WantText(t, w.Run("status"), "the scheduled run has stopped")
	e2etest.Write(w.Home(".clawtriage/claims.db"), "")
	if got := findings(w, 1); got["schedule"].Status != setup.Problem || got["stores"].Status != setup.Problem {
		t.Errorf("findings = %+v", got)
	}
}

func TestHeartbeat(t *testing.T) {
	t.Parallel()
	w, secret := e2etest.New(t), rand.Text()
	var beats atomic.Int32
	monitor := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { beats.Add(1) }))
	defer monitor.Close()
	w.Configure(map[string]any{"heartbeat.url": fmt.Sprint(monitor.URL, "/", secret)})
	w.Quiet("once")
	watcher := w.Start("watch")
	w.Await("the watcher's beat", func() bool { return beats.Load() == 2 })
	watcher.Signal(os.Interrupt)
	watcher.Wait(0)

	e2etest.Write(w.Home(".clawtriage/claims.db"), "")
	w.Start("once").Wait(1)
	if beats.Load() != 2 {
		t.Errorf("%d beats, want none from the run that failed", beats.Load())
	}
	e2etest.Must(0, os.Remove(w.Home(".clawtriage/claims.db")))
	monitor.Close()
	if out := w.Run("once"); !strings.Contains(out, "the heartbeat failed") || strings.Contains(out, secret) {
		t.Errorf("want the fault without the URL: %s", out)
	}
	w.Quiet("once")
}

func TestSetupCheckSendsATestMessageOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	w := cronWorld(t)
	w.Uninstall("claude", "codex")
	bot := w.Telegram()
	w.Start("setup", "check").Wait(1) // nothing is scheduled
	e2etest.WantAlerts(t, bot)
	w.Start("setup", "check", "--notify").Wait(1)
	e2etest.WantAlerts(t, bot, "test")
}

func TestSetupCheckKeepsAWebhookSecret(t *testing.T) {
	t.Parallel()
	w, secret := cronWorld(t), strings.ToLower(rand.Text())
	w.Uninstall("claude", "codex")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "Cannot POST "+r.URL.Path, http.StatusNotFound)
	}))
	defer server.Close()
	w.Configure(map[string]any{"notify.webhook": map[string]any{"url": server.URL + "/in/" + secret}})
	if out := w.Start("setup", "check", "--notify").Wait(1); !strings.Contains(out, "Cannot POST") || strings.Contains(out, secret) {
		t.Errorf("want the refusal without the secret:\n%s", out)
	}
}

func TestAnEntryFollowsTheStateFoldersSymlink(t *testing.T) {
	t.Parallel()
	w := cronWorld(t)
	w.Uninstall("claude", "codex")
	e2etest.Must(0, os.Rename(w.State(), w.Home("template")))
	point := func(name string) {
		e2etest.Must(0, os.CopyFS(w.Home(name), os.DirFS(w.Home("template"))))
		e2etest.Must(0, os.RemoveAll(w.State()))
		e2etest.Must(0, os.Symlink(name, w.State()))
	}
	point("first")
	w.Run("setup", "cron")
	point("second")
	w.Fail(w.Captured("invalid-config"))
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", strings.TrimPrefix(crontab(w), "* * * * * "))
	cmd.Env = w.Env // for the fakes
	e2etest.WantText(t, string(e2etest.Must(cmd.CombinedOutput())), "an update failed")
	if f := findings(w, 0)["schedule"]; f.Status != setup.OK {
		t.Errorf("schedule = %+v", f)
	}

	w.Run("setup", "--no-restart")
	if strings.Count(crontab(w), "# clawtriage-") != 1 {
		t.Fatalf("want one entry in:\n%s", crontab(w))
	}
	point("third")
	e2etest.WantText(t, w.Run("setup", "--remove"), "Removed")
	if crontab(w) != "" {
		t.Errorf("left %s", crontab(w))
	}
}
