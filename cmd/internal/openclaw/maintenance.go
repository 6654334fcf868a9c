package openclaw

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// maintenanceCommand fits the command lines, and the titles that replace them.
var maintenanceCommand = lazyregexp.MustCompile(`^(\S+ )?\S*openclaw(\.mjs)?[ -](--profile \S+ )?(doctor|update|gateway restart)\b`)

// InMaintenance reports whether a process under this one is a command that stops
// the Gateway's service for a while and then starts it again.
func InMaintenance(ctx context.Context) bool {
	all, _ := process.ProcessesWithContext(ctx) // none found is the safe answer: the repair stops
	return slices.ContainsFunc(all, func(p *process.Process) bool {
		if line, _ := p.CmdlineWithContext(ctx); !maintenanceCommand.MatchString(line) {
			return false
		}
		for err := error(nil); err == nil && p.Pid > 1; p, err = p.ParentWithContext(ctx) {
			if int(p.Pid) == os.Getpid() {
				return true
			}
		}
		return os.Getpid() == 1
	})
}

var exactVersion = lazyregexp.MustCompile(`^` + versionPattern.String() + `$`)

// pnpmGlobal tells pnpm's global folder and store from a project's dependencies.
var pnpmGlobal = lazyregexp.MustCompile(`/(global|pnpm-global|store)/v?\d+/`)

// Reinstall is the command that installs the given version over the package,
// or nil if no package manager is known to own it.
func (p Program) Reinstall(version string) []string {
	if !exactVersion.MatchString(version) {
		return nil
	}
	spec := "openclaw@" + version
	switch manager := p.Manager(); {
	case manager == NPM && p.Prefix() != "":
		return []string{"npm", "install", "--global", "--prefix", p.Prefix(), "--allow-scripts=openclaw", "--no-fund", "--no-audit", spec}
	case manager == PNPM && pnpmGlobal.MatchString(filepath.ToSlash(p.Root)):
		return []string{"pnpm", "add", "--global", "--force", "--allow-build=openclaw", spec}
	case manager == Bun:
		return []string{"bun", "add", "--global", "--force", "--trust", spec}
	}
	return nil
}
