//go:build unix

package setup_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/setup"
)

func TestSetupSchedulesUpdates(t *testing.T) {
	t.Parallel()
	w := cronWorld(t)
	e2etest.WantText(t, w.Start("setup", "cron", "--update", "hourly").Wait(1), "daily, weekly or off")
	w.Run("setup", "cron", "--update", "daily", "--no-restart")
	e2etest.WantText(t, crontab(w), " once --no-restart #", "\n17 4 * * * ", " update --yes #")
	if f := findings(w, 0)["updates"]; f.Status != setup.OK {
		t.Errorf("got %+v", f)
	}
	w.AddToConfig("  update: { auto: { enabled: true } },\n")
	e2etest.WantText(t, findings(w, 0)["updates"].Detail, "auto-update is also on")
	e2etest.WantText(t, w.Run("setup", "cron", "--update", "off"), "Removed: the line for updates")
	w.Run("setup", "cron", "--update", "weekly")
	if got := crontab(w); strings.Count(got, "\n") != 2 || !strings.Contains(got, "\n17 4 * * 0 ") {
		t.Errorf("the crontab is %q", got)
	}

	w.StandIn("loginctl", "echo Linger=yes")
	w.StandIn("systemctl", `echo "$*" >>"$F/calls"`)
	w.StandIn("launchctl", `case $1:$2 in print:gui/*/*) exit 1 ;; esac`)
	var units, plists setup.Result
	w.Decode(&units, "setup", "systemd", "--update", "weekly")
	timer := units.Update.Where
	e2etest.WantText(t, e2etest.Read(timer), "OnCalendar=Sun *-*-* 04:17")
	e2etest.WantText(t, e2etest.Read(strings.TrimSuffix(timer, ".timer")+".service"), "Type=oneshot", `"update" "--yes"`)
	e2etest.WantText(t, e2etest.Read(w.Fake("calls")), "enable "+filepath.Base(timer), "restart "+filepath.Base(timer))
	w.Decode(&plists, "setup", "launchd", "--update", "daily")
	plist := e2etest.Read(plists.Update.Where)
	e2etest.WantText(t, plist, "<string>update</string>", "<dict><key>Hour</key><integer>4</integer>")
	if strings.Contains(plist, "KeepAlive") || strings.Contains(plist, "%!") {
		t.Errorf("the agent is %s", plist)
	}
	w.Run("setup", "--remove")
	left := append(e2etest.Must(filepath.Glob(filepath.Join(filepath.Dir(timer), "*"))),
		e2etest.Must(filepath.Glob(filepath.Join(filepath.Dir(plists.Where), "*")))...)
	if crontab(w) != "" || len(left) > 0 {
		t.Errorf("left behind: %q and %q", crontab(w), left)
	}
}

func TestSetupKeepsEarlierChoicesUnlessTheyAreNegated(t *testing.T) {
	t.Parallel()
	w := cronWorld(t)
	pinned := " --openclaw " + w.Bin("openclaw")
	w.Run("setup", "--restore", "--repair", "--grant", "--agent", "codex", "--update", "weekly", "--openclaw", w.Bin("openclaw"))
	all := crontab(w)
	e2etest.WantText(t, w.Run("setup"), "Already installed", "On: --restore --repair --grant --agent codex"+pinned+" --update weekly\n")
	if crontab(w) != all {
		t.Fatalf("a plain setup changed\n%s\nto\n%s", all, crontab(w))
	}

	e2etest.WantText(t, w.Run("setup", "--repair=false", "--no-restart", "--openclaw="), "On: --restore --no-restart --update weekly\n")
	e2etest.WantText(t, crontab(w), " once --restore --no-restart #", " update --yes #")
	e2etest.WantText(t, w.Start("setup", "--grant").Wait(1), "add --repair")
	e2etest.WantText(t, w.Run("setup", "--restore=false", "--no-restart=false", "--update", "off"), "it only diagnoses")
	if got := crontab(w); strings.Count(got, "\n") != 1 || !strings.Contains(got, " once #") {
		t.Errorf("the crontab is %q", got)
	}
	w.Configure(map[string]any{"restore.enabled": true})
	e2etest.WantText(t, w.Run("setup", "--restore=false"), "On: restore.enabled, in the config")
}
