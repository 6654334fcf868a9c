package openclaw

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// maintenanceCommand fits the command lines, and the titles that replace them.
var maintenanceCommand = lazyregexp.MustCompile(`^(\S+ )?\S*openclaw(\.mjs)?[ -](--profile \S+ )?(doctor|update|gateway restart)\b`)

// InMaintenance reports whether a process under this one is a command that stops
// the Gateway's service for a while and then starts it again.
func InMaintenance(ctx context.Context) bool {
	return findProcess(ctx, func(p *process.Process, line string) bool {
		isThis := func(above *process.Process) bool { return int(above.Pid) == os.Getpid() }
		return maintenanceCommand.MatchString(line) && (hasAncestor(ctx, p, isThis) || os.Getpid() == 1)
	}) != nil
}

// findProcess judges a process anew if its command line changed meanwhile. One that ends or starts
// another program shows no environment for that moment, and what was read of it does not belong together.
func findProcess(ctx context.Context, fits func(p *process.Process, commandLine string) bool) *process.Process {
	pids, _ := process.PidsWithContext(ctx) // what cannot be listed cannot be waited for
	for _, pid := range pids {
		p := &process.Process{Pid: pid}
		line, _ := p.CmdlineWithContext(ctx)
		for fits(p, line) {
			judged := line
			if line, _ = p.CmdlineWithContext(ctx); line == judged {
				return p
			}
		}
	}
	return nil
}

func hasAncestor(ctx context.Context, p *process.Process, is func(*process.Process) bool) bool {
	for err := error(nil); err == nil && p.Pid > 1; p, err = p.ParentWithContext(ctx) {
		if is(p) {
			return true
		}
	}
	return false
}

// longestWork is the age at which a command counts as forgotten at its prompt.
const longestWork = time.Hour

var (
	// npm's title drops its flags, so an update of everything counts whether or not it is global.
	installCommand = lazyregexp.MustCompile(`^(\S*node\S* )?\S*\b(npm|pnpm|bun|yarn)(-cli)?(\.\w+)? (-\S+ |global )*` +
		`((i|install|add|update|up|upgrade|uninstall|remove|rm|rebuild) .*openclaw|(update|up|upgrade)( -\S+)*\s*$)`)
	doctorCommand = lazyregexp.MustCompile(`^(\S*node\S* )?\S*openclaw(\.mjs)?(-(doctor|plugins)|` +
		` (--profile \S+ )?(doctor|plugins (install|update|uninstall)))\b`)
)

// Busy is [Program.Busy], and also reports a package manager, Doctor or plugin install that someone else runs.
func (in *Installation) Busy(ctx context.Context, program Program, runs []statedb.Run) *Busy {
	busy := program.Busy(ctx, runs, time.Now())
	if busy != nil && busy.Live {
		return busy
	}
	what := "a package manager"
	found := findProcess(ctx, func(p *process.Process, line string) bool {
		if installCommand.MatchString(line) {
			return in.isOthersWork(ctx, p, program.Root != "" && !Within(in.Home, program.Root))
		}
		if doctorCommand.MatchString(line) && in.isOthersWork(ctx, p, false) {
			what = "OpenClaw's Doctor or plugin command"
			return true
		}
		return false
	})
	if found == nil {
		return busy
	}
	return &Busy{Live: true, Reason: fmt.Sprintf("%s is running (pid %d)", what, found.Pid)}
}

// isOthersWork leaves out what any clawtriage runs and, unless it may be any user's, what runs in another home.
func (in *Installation) isOthersWork(ctx context.Context, p *process.Process, anyUser bool) bool {
	env, _ := p.EnvironWithContext(ctx)
	home := osutil.Env(env).Get("HOME")
	if home == "" && !anyUser { // another account's cannot be read, and one of our own may be in our home
		if ids, _ := p.UidsWithContext(ctx); len(ids) > 0 && int(ids[0]) != os.Getuid() {
			return false
		}
	}
	started, _ := p.CreateTimeWithContext(ctx)
	ourName, _ := (&process.Process{Pid: int32(os.Getpid())}).NameWithContext(ctx)
	isOurs := func(above *process.Process) bool {
		name, _ := above.NameWithContext(ctx)
		return name == ourName
	}
	return (anyUser || home == "" || osutil.Resolve(home) == osutil.Resolve(in.Home)) &&
		time.Since(time.UnixMilli(started)) < longestWork && !hasAncestor(ctx, p, isOurs)
}
