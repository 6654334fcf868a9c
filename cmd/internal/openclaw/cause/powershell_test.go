package cause

import (
	"regexp"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

func TestWindowsGetsPowerShell(t *testing.T) {
	known := regexp.MustCompile(`^(#|(openclaw|clawtriage|node|npm|pnpm|bun|git|corepack) |Get-|\$env:)`)
	posix := regexp.MustCompile(`&&|\$\{|"\$\(|'\\''|sudo|chown|/proc`)
	const text = `Error: EACCES, open 'C:\Users\me\x.db' port 18789 pid 41 spawn git ENOENT`
	for _, manager := range []openclaw.PackageManager{openclaw.NPM, openclaw.PNPM, openclaw.Bun, openclaw.Git} {
		for _, root := range []string{"", `C:\O'Neil & co\openclaw`} {
			in := Install{Shell: shell.PowerShell, Manager: manager, Root: root, Prefix: root, Version: "2026.9.4"}
			for _, r := range table {
				templates := r.next
				for _, s := range r.first {
					templates = append([]string{s.step}, templates...)
				}
				for _, step := range (advice{Install: in, update: true, text: text}).steps(templates) {
					if !known.MatchString(step) || posix.MatchString(step) || strings.Contains(step, "O'Neil") {
						t.Errorf("%s: %s", r.id, step)
					}
				}
			}
		}
	}
}
