package cause

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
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

// complete fills the gaps from the failure, which may supply nothing but a
// known package manager and exact versions.
func (in Install) complete(f openclaw.Failure) Install {
	r := f.Result
	managers := []openclaw.PackageManager{openclaw.NPM, openclaw.PNPM, openclaw.Bun, openclaw.Git}
	if mode := openclaw.PackageManager(r.Mode); in.Manager == "" && slices.Contains(managers, mode) {
		in.Manager = mode
	}
	in.Version = firstVersion(in.Version, r.After.Version, r.Before.Version)
	in.Target = firstVersion(in.Target)
	if order, ok := openclaw.CompareVersions(r.After.Version, r.Before.Version); in.Target == "" && ok && order > 0 {
		in.Target = firstVersion(r.After.Version)
	}
	return in
}

// steps expands a row's next steps. Only a failed update is retried.
func (in Install) steps(templates []string, update bool) []string {
	steps := []string{}
	for _, template := range templates {
		if !update && strings.HasPrefix(template, "{retry") {
			continue
		}
		if open := strings.LastIndexByte(template, '{'); open >= 0 {
			name, rest, _ := strings.Cut(template[open+1:], "}")
			command := in.expand(name)
			if strings.HasPrefix(command, "#") {
				rest = ""
			}
			template = strings.TrimRight(template[:open]+command, " ") + rest
		}
		steps = append(steps, template)
	}
	return steps
}

// expand returns what {name} stands for: the start of a command line, or a
// "# sentence" if too little is known to write one.
func (in Install) expand(name string) string {
	switch name {
	case "openclaw":
		return in.cli("openclaw")
	case "retry":
		return in.cli("openclaw") + " update"
	case "retry slowly":
		// These updaters cap their checks at 300 s whatever --timeout says.
		if in.Manager != openclaw.Git && (in.Version == "2026.9.3" || in.Version == "2026.9.4") {
			return in.install(cmp.Or(in.Target, "latest")) + " && " + in.cli("openclaw") + " doctor --fix && " +
				in.cli("openclaw") + " gateway restart  # back up first: this updater cannot be given more time"
		}
		return in.cli("openclaw") + " update --timeout 3600"
	case "retry by launcher":
		// Another Node may bring another prefix, without openclaw in it.
		if in.Root != "" {
			return in.cli("node", filepath.Join(in.Root, "openclaw.mjs")) + " update"
		}
		return in.expand("retry")
	case "reinstall":
		if in.Version == "" && in.Manager != openclaw.Git {
			return "# If the file is really gone, reinstall the same version with the package manager that installed it."
		}
		return in.install(in.Version)
	case "install target":
		return in.install(cmp.Or(in.Target, "latest"))
	case "install without optional":
		omit := " --omit=optional"
		if in.Manager == openclaw.PNPM || in.Manager == openclaw.Git {
			omit = " --no-optional"
		}
		if in.Manager == openclaw.Git {
			return in.expand("pnpm") + " install --frozen-lockfile" + omit
		}
		return in.expand("install target") + omit
	case "ask source":
		switch in.Manager {
		case openclaw.Git:
			return in.expand("git") + " ls-remote origin HEAD"
		case openclaw.PNPM:
			return "pnpm view openclaw dist-tags"
		case openclaw.Bun:
			return "bun outdated -g"
		}
		return "npm view openclaw dist-tags"
	case "git":
		return in.inRoot("git", "-C")
	case "pnpm":
		return in.inRoot("pnpm", "--dir")
	case "list leftovers":
		return "ls -A " + in.packages()
	case "list owners":
		return "ls -ld " + in.packages()
	case "root or nothing":
		if in.Root != "" {
			return shell.Join(in.Root)
		}
		return ""
	}
	panic("cause: the table names an unknown step {" + name + "}")
}

func (in Install) cli(argv ...string) string {
	if in.Profile != "" {
		argv = append(argv, "--profile", in.Profile)
	}
	return shell.Join(argv...)
}

func (in Install) inRoot(program, flag string) string {
	if in.Root == "" {
		return program
	}
	return shell.Join(program, flag, in.Root)
}

// packages is a shell word for the folder that an update writes to.
func (in Install) packages() string {
	switch {
	case in.Manager == openclaw.Git:
		return shell.Join(cmp.Or(in.Root, "."))
	case in.Root != "":
		return shell.Join(filepath.Dir(in.Root))
	case in.Manager == openclaw.PNPM:
		return `"$(pnpm root -g)"`
	case in.Manager == openclaw.Bun:
		return `"${BUN_INSTALL:-$HOME/.bun}/install/global/node_modules"`
	}
	return `"$(npm root -g)"`
}

// install is the command that installs version with the package's own scripts
// allowed. A checkout is rebuilt instead.
func (in Install) install(version string) string {
	spec := "openclaw@" + version
	switch in.Manager {
	case openclaw.Git:
		return in.expand("pnpm") + " install --frozen-lockfile && " + in.expand("pnpm") + " build"
	case openclaw.PNPM:
		return "pnpm add -g --force --allow-build=openclaw " + spec
	case openclaw.Bun:
		return "bun add -g --force --trust " + spec
	}
	argv := []string{"npm", "install", "-g", spec, "--allow-scripts=openclaw"}
	if in.Prefix != "" {
		argv = append(argv, "--prefix", in.Prefix)
	}
	return shell.Join(argv...)
}
