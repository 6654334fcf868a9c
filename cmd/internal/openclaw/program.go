package openclaw

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A Program is where an installation's code lives.
type Program struct {
	// CLI is the launcher or entry script, or "" if none was ever located. It
	// need not exist: one that was seen before and is gone is a broken install.
	CLI string `json:"cli,omitempty"`
	// Root is the package root with symlinks resolved, or "" if unknown.
	Root string `json:"root,omitempty"`
	// Nodes are the Node binaries that might run it, best first. If none is
	// left, they are those last seen.
	Nodes []string `json:"nodes,omitempty"`
}

// maxNodes bounds how many Nodes are remembered and tried.
const maxNodes = 4

// Locate looks for the program by flag or config, the service's definition,
// PATH, and where it was last seen. It starts no process.
func (in *Installation) Locate(last Program) Program {
	var serviceCLI, serviceNode string
	if s := in.Service(); s != nil {
		serviceCLI, serviceNode = serviceProgram(s)
	}
	var p Program
	var runsAnother bool // the service, than PATH does
	if named := in.selector.CLI; named != "" {
		// A path that never held a launcher is more likely mistyped than broken.
		if osutil.Present(named) || named == last.CLI {
			p.CLI = named
		}
	} else {
		p.CLI = cmp.Or(lookPath("openclaw", in.Env.PathDirs()), serviceCLI, last.CLI)
		runsAnother = !in.Commands().IsSet() && isAnotherInstall(serviceCLI, p.CLI)
		if runsAnother {
			p.CLI = serviceCLI
		}
	}
	if p.CLI == "" {
		return p
	}
	p.Root = packageRoot(p.CLI)
	if p.Root == "" && p.CLI == last.CLI {
		p.Root = last.Root
	}

	candidates := []string{in.selector.Node}
	if in.selector.Node == "" {
		beside := lookPath("node", []string{filepath.Dir(p.CLI)})
		candidates = append([]string{lookPath("node", in.Env.PathDirs()), beside, serviceNode}, last.Nodes...)
		if runsAnother {
			candidates = slices.Insert(candidates, 0, serviceNode)
		}
	}
	for _, node := range candidates {
		if osutil.Exists(node) && !slices.Contains(p.Nodes, node) && len(p.Nodes) < maxNodes {
			p.Nodes = append(p.Nodes, node)
		}
	}
	if p.Nodes == nil {
		p.Nodes = last.Nodes
	}
	return p
}

// isAnotherInstall reports that the service's program exists, and is not the one on PATH.
// pnpm keeps each version in a folder of its own, where the service's is only the one before.
func isAnotherInstall(ofService, onPath string) bool {
	a, b := ProgramOf(ofService), ProgramOf(onPath)
	return a.Root != "" && a.Root != b.Root && osutil.Exists(ofService) && (a.Manager() != PNPM || b.Manager() != PNPM)
}

// serviceProgram is Runs, with the launcher in place of its script.
func serviceProgram(s *service.Definition) (cli, node string) {
	cli, node = s.Runs()
	if root := packageRoot(cli); osutil.IsScript(cli) && root != "" {
		// The launcher is better: an agent can call it by name.
		if launcher := lookPath("openclaw", []string{filepath.Join(root, "..", "..", "..", "bin")}); packageRoot(launcher) == root {
			cli = launcher
		}
	}
	return cli, node
}

// lookPath differs from exec.LookPath in taking a launcher that no longer runs.
func lookPath(name string, dirs []string) string {
	extensions := []string{""}
	if runtime.GOOS == "windows" {
		extensions = []string{".exe", ".cmd"}
	}
	for _, dir := range dirs {
		for _, extension := range extensions {
			path := filepath.Join(dir, name+extension)
			if info, err := os.Lstat(path); err == nil && !info.IsDir() {
				return path
			}
		}
	}
	return ""
}

// shimTarget matches a script in double quotes or, as pnpm 12 writes it, in single ones after the shim's folder.
var shimTarget = lazyregexp.MustCompile(`"([^"\n]+\.[cm]?js)"|"\$basedir_abs"/'([^'\n]+\.[cm]?js)'`)

// shimScript returns the script that a package manager's shell or cmd shim runs, or "".
func shimScript(shim string) string {
	if osutil.IsScript(osutil.Resolve(shim)) {
		return ""
	}
	text, err := osutil.ReadText(shim, 16<<10)
	m := shimTarget.FindStringSubmatch(string(text))
	if err != nil || m == nil {
		return ""
	}
	dir := filepath.Dir(shim)
	if relative := m[2]; relative != "" {
		return filepath.Join(osutil.Resolve(dir), relative)
	}
	target := strings.NewReplacer("$basedir", dir, "%dp0%", dir, "%~dp0", dir+"/", `\`, "/").Replace(m[1])
	if !filepath.IsAbs(target) {
		return ""
	}
	return filepath.Clean(target)
}

// packageRoot finds the package that cli belongs to, also when its files are gone.
func packageRoot(cli string) string {
	if cli == "" {
		return ""
	}
	entry := cmp.Or(shimScript(cli), cli)
	if target, err := os.Readlink(entry); err == nil && !osutil.Exists(entry) {
		entry = target
		if !filepath.IsAbs(target) {
			entry = filepath.Join(osutil.Resolve(filepath.Dir(cli)), target)
		}
	}
	for dir := filepath.Dir(osutil.Resolve(entry)); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		installed := filepath.Base(dir) == "openclaw" && filepath.Base(filepath.Dir(dir)) == "node_modules"
		if installed || (Program{Root: dir}).Package().Name == "openclaw" {
			return dir
		}
	}
	return ""
}

// A Package is what package.json says.
type Package struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Engines struct {
		Node string `json:"node"`
	} `json:"engines"`
	Dependencies map[string]string `json:"dependencies"`
	Optional     map[string]string `json:"optionalDependencies"`
	Peers        map[string]string `json:"peerDependencies"`
	OpenClaw     struct {
		Schemas statedb.Schemas `json:"schemaVersions"`
	} `json:"openclaw"`
}

// Package reads the program's package.json. It is empty if that cannot be read.
func (p Program) Package() (pkg Package) {
	if p.Root != "" {
		_ = osutil.ReadJSON(filepath.Join(p.Root, "package.json"), maxConfigFile, &pkg) // a damaged file names no version
	}
	return pkg
}

// Installed is when the package was put in place. Its files may bear the date of their release.
func (p Program) Installed() time.Time {
	dates := []time.Time{osutil.ModTime(p.Root), osutil.ModTime(filepath.Join(p.Root, "package.json"))}
	return slices.MaxFunc(dates, time.Time.Compare)
}

// Stamp changes when the package is replaced, or gains or loses a chunk or a dependency.
func (p Program) Stamp() string {
	if p.Root == "" {
		return osutil.Stamp(p.CLI)
	}
	return osutil.Stamp(p.CLI, filepath.Join(p.Root, "package.json"), filepath.Join(p.Root, "dist"), filepath.Join(p.Root, "node_modules"))
}

// A PackageManager owns an installed package.
type PackageManager string

// The ways OpenClaw gets installed.
const (
	NPM      PackageManager = "npm"
	PNPM     PackageManager = "pnpm"
	Bun      PackageManager = "bun"
	Git      PackageManager = "git"
	Homebrew PackageManager = "brew"
)

// Manager tells from the package's place who installed it, or returns "".
func (p Program) Manager() PackageManager {
	root := filepath.ToSlash(p.Root)
	switch {
	case root == "":
		return ""
	case osutil.Exists(filepath.Join(p.Root, ".git")):
		return Git
	case strings.Contains(root, "/Cellar/openclaw-cli/"):
		return Homebrew
	case strings.HasSuffix(root, "/lib/node_modules/openclaw"):
		return NPM // also under a Node that pnpm installed
	case strings.Contains(root, "/.pnpm/"), strings.Contains(root, "/pnpm/"), pnpmStore.MatchString(root):
		return PNPM
	case strings.Contains(root, "/install/global/node_modules/"):
		return Bun
	case strings.HasSuffix(root, "/node_modules/openclaw"):
		return NPM
	}
	return ""
}

// Prefix is the npm prefix that holds the package, or "" if npm does not own it.
func (p Program) Prefix() string {
	if p.Manager() != NPM {
		return ""
	}
	prefix := filepath.Dir(filepath.Dir(p.Root))
	if runtime.GOOS == "windows" {
		return prefix
	}
	if filepath.Base(prefix) != "lib" {
		return "" // a project's dependency, not a global install
	}
	return filepath.Dir(prefix)
}

// GatewayProgram is the package that the Gateway's service runs, or p if no service names one.
func (in *Installation) GatewayProgram(p Program) Program {
	if s := in.Service(); s != nil && !in.Commands().IsSet() {
		script, _ := s.Runs()
		p.Root = cmp.Or(ProgramOf(script).Root, p.Root)
	}
	return p
}

// ProgramOf is the package that a launcher or script belongs to.
func ProgramOf(script string) Program { return Program{CLI: script, Root: packageRoot(script)} }
