package cause

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

var versionPattern = lazyregexp.MustCompile(`^\d{1,4}\.\d{1,4}\.\d{1,4}(-[0-9A-Za-z]{1,16}(\.[0-9A-Za-z]{1,16}){0,3})?$`)

// firstVersion returns the first text that is an exact version, or "".
func firstVersion(texts ...string) string {
	for _, text := range texts {
		if text != "" && versionPattern.MatchString(text) {
			return text
		}
	}
	return ""
}

// An advice is what the next steps depend on.
type advice struct {
	Install
	update   bool     // only a failed update is retried
	failed   []string // the commands that the text shows failing, which are not advised again
	migrated bool     // the state is past what the version before can read
	text     string   // that decided, from which the subjects are taken
}

// learn fills the gaps from a failure's result, which may supply nothing but a
// known package manager and exact versions.
func (a *advice) learn(r openclaw.Result) {
	managers := []openclaw.PackageManager{openclaw.NPM, openclaw.PNPM, openclaw.Bun, openclaw.Git}
	if mode := openclaw.PackageManager(r.Mode); a.Manager == "" && slices.Contains(managers, mode) {
		a.Manager = mode
	}
	a.Version = firstVersion(a.Version, r.After.Version, r.Before.Version)
	a.Target, a.Previous = firstVersion(a.Target), firstVersion(a.Previous)
	if order, ok := openclaw.CompareVersions(r.After.Version, r.Before.Version); ok && order > 0 {
		a.Target, a.Previous = firstVersion(a.Target, r.After.Version), firstVersion(a.Previous, r.Before.Version)
	}
	a.migrated = r.Reason == migratedReason || (r.Recovery != nil && r.Recovery.Reason == migratedReason)
}

const migratedReason = "state-migrated-no-rollback"

// stepsFor returns the next steps for the cause of a row.
func (a advice) stepsFor(r *row) []string {
	var first []string
	for _, s := range r.first {
		if index(string(lower(a.text)), s.phrase) >= 0 {
			first = append(first, s.step)
		}
	}
	return a.steps(append(first, r.next...))
}

// MaxSteps is the most next steps that a diagnosis gives.
const MaxSteps = 3

// steps expands a row's next steps. A step is left out if it does not apply, or if the text does not name its <subject>.
func (a advice) steps(templates []string) []string {
	steps := []string{}
	for _, step := range templates {
		if !a.update && strings.HasPrefix(step, "{retry") {
			continue
		}
		if slices.ContainsFunc(a.failed, func(command string) bool { return strings.HasPrefix(step, "{openclaw} "+command) }) {
			continue
		}
		if a.Shell.IsPowerShell() {
			step = forPowerShell(step)
		}
		step = a.fillSubject(step, a.text)
		if rest, ok := strings.CutPrefix(step, "{"); ok {
			name, rest, _ := strings.Cut(rest, "}")
			step = a.expand(name)
			if step != "" && step[0] != '#' {
				step += rest
			}
		} else if before, rest, ok := strings.Cut(step, " {root or nothing}"); ok {
			step = strings.TrimRight(before+" "+a.expand("root or nothing"), " ") + rest
		}
		if step != "" && len(steps) < MaxSteps && !slices.Contains(steps, step) {
			steps = append(steps, strings.Replace(step, "| clawtriage explain", "| "+a.Address().Command("explain"), 1))
		}
	}
	return steps
}

// goBack is the way to the version before, or "" if none is known to be safe.
func (a advice) goBack() string {
	switch {
	case a.Snapshot:
		return a.expand("restore") + "  # goes back to the last snapshot that worked, and asks first"
	case a.Previous == "" || a.Previous == a.Version || a.Manager == openclaw.Git || a.migrated:
		return ""
	}
	return a.install(a.Previous) + "  # goes back a version, unless the state has been migrated since"
}

// expand returns what {name} stands for: the start of a command line, or a
// "# sentence" if too little is known to write one. "" leaves the step out.
func (a advice) expand(name string) string {
	switch name {
	case "restore":
		if a.Snapshot {
			return a.Address().Command("restore")
		}
	case "restore state":
		if a.Snapshot {
			return a.Address().Command("restore", "--state")
		}
	case "larger heap":
		if !a.update {
			return a.withHeap("8192") + a.Address().OpenClaw("gateway", "run")
		}
		return a.withHeap("4096") + a.expand("retry")
	case "go back":
		return a.goBack()
	case "go back or ask":
		if a.migrated && !a.Snapshot {
			return "# The state has been migrated, so go back only together with a backup of it."
		}
		return cmp.Or(a.goBack(), "# Install the version that last worked, with a backup of its state if this one has migrated that.")
	case "install writer":
		if version := firstVersion(subject("writer", a.text)); version != "" && a.Manager != openclaw.Git {
			return a.install(version)
		}
	case "accept capabilities":
		if plugin := subject("plugin", a.text); plugin != "" && strings.Contains(a.text, "consent") {
			return a.Address().OpenClaw("plugins", "enable", plugin, "--accept-capabilities") +
				"  # only if you trust it with them"
		}
	case "openclaw":
		return a.Address().OpenClaw()
	case "repair":
		return a.Address().Command("repair", "--restore")
	case "check":
		return a.Address().Command("check")
	case "retry":
		if a.Manager == openclaw.Git {
			return a.Address().OpenClaw("update") // no snapshot can hold a checkout
		}
		return a.Address().Command("update")
	case "retry slowly":
		if a.Manager == openclaw.Git {
			return a.Address().OpenClaw("update", "--timeout", "3600")
		}
		return a.expand("retry") + "  # it waits for as long as there is progress"
	case "reinstall":
		if a.Version == "" && a.Manager != openclaw.Git {
			return "# If the file is really gone, reinstall the same version with the package manager that installed it."
		}
		return a.install(a.Version)
	case "install without optional":
		switch a.Manager {
		case openclaw.Git:
			return a.expand("pnpm") + " install --frozen-lockfile --no-optional"
		case openclaw.PNPM:
			return a.install(cmp.Or(a.Target, "latest")) + " --no-optional"
		}
		return a.install(cmp.Or(a.Target, "latest")) + " --omit=optional"
	case "ask source":
		switch a.Manager {
		case openclaw.Git:
			return a.expand("git") + " ls-remote origin HEAD"
		case openclaw.PNPM:
			return "pnpm view openclaw dist-tags"
		case openclaw.Bun:
			return "bun outdated -g"
		}
		return "npm view openclaw dist-tags"
	case "git":
		return a.inRoot("git", "-C")
	case "pnpm":
		return a.inRoot("pnpm", "--dir")
	case "list leftovers":
		return a.either("ls -A ", "Get-ChildItem -Force -LiteralPath ") + a.packages()
	case "list owners":
		return a.either("ls -ld ", "Get-Acl -LiteralPath ") + a.packages()
	case "root or nothing":
		if a.Root != "" {
			return a.Shell.Word(a.Root)
		}
	default:
		panic("cause: the table names an unknown step {" + name + "}")
	}
	return ""
}

func (in Install) either(posix, powerShell string) string {
	if in.Shell.IsPowerShell() {
		return powerShell
	}
	return posix
}

// withHeap begins a line whose Node may take so many MiB.
func (in Install) withHeap(size string) string {
	return in.Shell.Set("NODE_OPTIONS", "--max-old-space-size="+size)
}

// Address builds the commands that act on the installation.
func (in Install) Address() openclaw.Address {
	return openclaw.Address{Profile: in.Profile, StateDir: in.StateDir, Shell: in.Shell}
}

func (in Install) inRoot(program, flag string) string {
	if in.Root == "" {
		return program
	}
	return in.Shell.Line(program, flag, in.Root)
}

// packages is a shell word for the folder that an update writes to.
func (in Install) packages() string {
	switch {
	case in.Manager == openclaw.Git:
		return in.Shell.Word(cmp.Or(in.Root, "."))
	case in.Root != "":
		return in.Shell.Word(filepath.Dir(in.Root))
	case in.Manager == openclaw.PNPM:
		return in.either(`"$(pnpm root -g)"`, "(pnpm root -g)")
	case in.Manager == openclaw.Bun:
		return in.either(`"${BUN_INSTALL:-$HOME/.bun}/install/global/node_modules"`, `"$HOME\.bun\install\global\node_modules"`)
	}
	return in.either(`"$(npm root -g)"`, "(npm root -g)")
}

// install is the command that installs version with the package's own scripts
// allowed. A checkout is rebuilt instead.
func (in Install) install(version string) string {
	spec := "openclaw@" + version
	switch in.Manager {
	case openclaw.Git:
		pnpm := in.inRoot("pnpm", "--dir")
		return in.Shell.Chain(pnpm+" install --frozen-lockfile", pnpm+" build")
	case openclaw.PNPM:
		return "pnpm add -g --force --allow-build=openclaw " + spec
	case openclaw.Bun:
		return "bun add -g --force --trust " + spec
	}
	argv := []string{"npm", "install", "-g", spec, "--allow-scripts=openclaw"}
	if in.Prefix != "" {
		argv = append(argv, "--prefix", in.Prefix)
	}
	return in.Shell.Line(argv...)
}
