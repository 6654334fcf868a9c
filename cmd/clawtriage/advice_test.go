//go:build unix

package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

// Commands that take the ID of an incident or claim are left out, as the ID names the installation.
var (
	clawtriageAdvice = regexp.MustCompile(
		`\bclawtriage (status|check|explain|snapshot|restore|repair|update|pause|resume|setup|once|debug check)\b`)
	// OpenClaw's own advice, which evidence quotes, is in backticks.
	openclawAdvice = regexp.MustCompile(`(^|[^\x60])\bopenclaw (--profile|gateway|doctor|update|config|plugins|channels|devices)\b`)
)

func TestPrintedCommandsSelectTheInstallation(t *testing.T) {
	t.Parallel()
	for flag, tt := range map[string]struct{ folder, value, ours, theirs string }{
		"--profile":   {".openclaw-work", "work", ` --profile work\b`, `openclaw --profile work `},
		"--state-dir": {"other", "~/other", ` --state-dir \S+/other\b`, `OPENCLAW_STATE_DIR=\S+/other openclaw `},
	} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			w := e2etest.NewBroken(t)
			bot := w.Telegram()
			e2etest.Must(0, os.CopyFS(w.Home(tt.folder), os.DirFS(w.State())))
			var printed []string
			run := func(line string) {
				p := w.Start(append(strings.Fields(line), flag, tt.value)...)
				_ = p.Cmd.Wait() // most of them fail, and advise
				printed = append(printed, p.Output())
			}
			for _, line := range []string{
				"once", "pause", "status", "check", "show nothing", "snapshot", "snapshot list", "restore", "restore nothing",
				"update --check", "setup check", "triage --run",
			} {
				run(line)
			}
			all := strings.Join(printed, "")
			run("show " + regexp.MustCompile(`clawtriage show (\S+)`).FindStringSubmatch(all)[1])
			e2etest.WantAlerts(t, bot, "Next: ")
			all = strings.Join(append(printed, bot.Texts()...), "\n")

			for advice, selector := range map[*regexp.Regexp]string{clawtriageAdvice: tt.ours, openclawAdvice: tt.theirs} {
				if !advice.MatchString(all) {
					t.Errorf("nothing matches %s in:\n%s", advice, all)
				}
				selected := regexp.MustCompile(selector)
				for line := range strings.Lines(all) {
					if len(selected.FindAllString(line, -1)) < len(advice.FindAllString(line, -1)) {
						t.Errorf("a command does not select the installation: %s", strings.TrimSpace(line))
					}
				}
			}
		})
	}
}
