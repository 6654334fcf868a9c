//go:build unix

package main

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

	"github.com/clawtriage/clawtriage/cmd/internal/setup"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// standIn puts a shell script on PATH, in which $F is the fakes' folder.
func (w *world) standIn(name, script string) {
	write(w.bin(name), "#!/bin/sh\nPATH=/usr/bin:/bin F="+shell.Join(w.fake(""))+"\n"+script+"\n")
}

func cronWorld(t *testing.T) *world {
	w := newWorld(t)
	w.standIn("crontab", `case $1 in
-l) cat "$F/crontab" 2>/dev/null || { echo "no crontab for you" >&2; exit 1; } ;;
-) cat >"$F/crontab" ;;
esac`)
	return w
}

func (w *world) crontab() string { return read(w.fake("crontab")) }

func (w *world) findings(exit int, args ...string) map[string]setup.Finding {
	w.t.Helper()
	p := w.start(append([]string{"setup", "check", "--json"}, args...)...)
	p.wait(exit)
	var result readinessResult
	must(0, json.Unmarshal([]byte(read(p.stdout)), &result))
	byName := map[string]setup.Finding{}
	for _, f := range result.Findings {
		if byName[f.Name] = f; f.Status != setup.OK && f.Fix == "" {
			w.t.Errorf("no fix in %+v", f)
		}
	}
	return byName
}

func TestSetupKeepsTheRestOfTheCrontab(t *testing.T) {
	t.Parallel()
	const before, after = "# caf\xe9 \r\n\nMAILTO=me\n", "@daily  date +\\%F\t\n"
	w := cronWorld(t)
	write(w.fake("crontab"), before)
	w.run("setup", "--print")
	if w.crontab() != before || exists(w.home(".clawtriage/installations")) {
		t.Fatal("--print changed something")
	}
	wantText(t, w.run("setup"), "Installed") // no user manager answers
	write(w.fake("crontab"), w.crontab()+after)
	wantText(t, w.run("setup", "cron"), "Already installed")
	w.run("setup", "cron", "--no-restart")
	if got := w.crontab(); !strings.HasPrefix(got, before) || !strings.HasSuffix(got, after) {
		t.Fatalf("the line moved: %q", got)
	}
	w.run("setup", "cron", "--profile", "work")
	if n := strings.Count(w.crontab(), "# clawtriage-"); n != 2 {
		t.Fatalf("%d entries for two profiles", n)
	}
	w.run("setup", "--remove")
	w.run("setup", "--remove", "--profile", "work")
	wantText(t, w.run("setup", "cron", "--remove"), "Nothing to remove")
	w.standIn("crontab", `[ "$1" = - ] && cat >"$F/crontab"; echo "not allowed" >&2; exit 1`)
	wantText(t, w.start("setup", "cron").wait(1), "not allowed")
	if got := w.crontab(); got != before+after {
		t.Fatalf("the crontab is %q", got)
	}
}

func TestSetupCronLineRuns(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]string{"quotes": `it's 5% "$x"`, "backslash": `a\%b\\c`, "long": strings.Repeat("x", 250)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, secret := cronWorld(t), rand.Text()
			given := w.home(folder)
			w.env = append(w.env, "CODEX_HOME="+given, "CLAUDE_CONFIG_DIR="+given, "CLAUDECODE=1", "ANTHROPIC_API_KEY="+secret)
			w.run("setup", "cron", "--repair", "--grant", "--agent", "Codex", "--no-restart")
			w.standIn("clawtriage", `echo "args $*"; env`)
			line := w.crontab()
			if len(line) > 998 || strings.Count(line, "%") != strings.Count(line, `\%`) {
				t.Fatalf("cron would cut %s", line)
			}
			cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", strings.ReplaceAll(strings.TrimPrefix(line, "*/5 * * * * "), `\%`, "%"))
			cmd.Env = []string{}
			out := string(must(cmd.Output()))
			wantText(t, out, "args once --repair --grant --agent codex --no-restart\n", "CODEX_HOME="+given+"\n",
				"OPENCLAW_STATE_DIR="+w.state()+"\n", "CLAWTRIAGE_HOME="+w.home(".clawtriage")+"\n")
			if strings.Contains(out, secret) || strings.Contains(out, "CLAUDECODE") {
				t.Fatalf("the caller's secret or agent marker was passed on:\n%s", out)
			}
		})
	}
}

func TestSetupServices(t *testing.T) {
	t.Parallel()
	w := cronWorld(t)
	w.run("setup", "cron")
	w.standIn("loginctl", "echo Linger=no")
	w.standIn("systemctl", `case $2 in show|is-*) ;; *) echo "$2" >>"$F/calls" ;; esac`)
	w.standIn("launchctl", `case $1:$2 in
print:gui/*/*) test -e "$F/loaded" ;;
bootstrap:*) test -e "$3" && touch "$F/loaded" && echo "$1" >>"$F/calls" ;;
bootout:*) rm "$F/loaded" && echo "$1" >>"$F/calls" ;;
esac`)
	var unit, plist setup.Result
	w.decode(&unit, "setup", "systemd", "--repair")
	wantText(t, read(unit.Where), `"watch" "--repair"`, "KillMode=mixed")
	wantText(t, w.run("setup", "--repair"), "Already installed", "loginctl enable-linger")
	w.decode(&plist, "setup", "launchd")
	wantText(t, w.run("setup", "launchd"), "Already installed")
	w.run("setup", "--remove")
	if w.crontab() != "" || exists(unit.Where) || exists(plist.Where) {
		t.Error("an entry was left behind")
	}
	if got := strings.Join(strings.Fields(read(w.fake("calls"))), " "); got != "daemon-reload enable restart bootstrap disable daemon-reload bootout" {
		t.Errorf("ran %s", got)
	}
}

func TestSetupCheck(t *testing.T) {
	t.Parallel()
	w := cronWorld(t)
	w.uninstall("codex")
	w.env = append(w.env, "ANTHROPIC_API_KEY="+rand.Text())
	w.standIn("claude", `[ "$1" = --help ] && exec echo --safe-mode; [ -n "$ANTHROPIC_API_KEY" ] || [ -e "$F/login" ]`)
	wantText(t, w.findings(1)["schedule"].Fix, "clawtriage setup")
	w.run("setup", "cron", "--repair")
	w.quiet("once")
	wantText(t, w.findings(1)["repair"].Fix, "claude auth login")
	write(w.fake("login"), "")
	wantText(t, w.findings(0)["repair"].Detail, "with claude")

	dir := must(filepath.Glob(w.home(".clawtriage/installations/*")))[0]
	write(filepath.Join(dir, "runs.json"), `{"version":1,"last":"2020-01-01T00:00:00Z","every":300000000000}`)
	must(0, os.Remove(filepath.Join(dir, "schedule.json"))) // as for a line added by hand
	wantText(t, w.run("status"), "the scheduled run has stopped")
	write(w.home(".clawtriage/claims.db"), "")
	if got := w.findings(1); got["schedule"].Status != setup.Problem || got["stores"].Status != setup.Problem {
		t.Errorf("findings = %+v", got)
	}
}

func TestHeartbeat(t *testing.T) {
	t.Parallel()
	w, secret := newWorld(t), rand.Text()
	var beats atomic.Int32
	monitor := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { beats.Add(1) }))
	defer monitor.Close()
	w.configure(map[string]any{"heartbeat.url": fmt.Sprint(monitor.URL, "/", secret)})
	w.quiet("once")
	watcher := w.start("watch")
	w.await("the watcher's beat", func() bool { return beats.Load() == 2 })
	watcher.signal(os.Interrupt)
	watcher.wait(0)

	write(w.home(".clawtriage/claims.db"), "")
	w.start("once").wait(1)
	if beats.Load() != 2 {
		t.Errorf("%d beats, want none from the run that failed", beats.Load())
	}
	must(0, os.Remove(w.home(".clawtriage/claims.db")))
	monitor.Close()
	if out := w.run("once"); !strings.Contains(out, "the heartbeat failed") || strings.Contains(out, secret) {
		t.Errorf("want the fault without the URL: %s", out)
	}
	w.quiet("once")
}
