//go:build real

package realtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// What .ci/real has had the managers download.
const (
	managedOld = "2026.9.4"
	managedNew = "2026.9.6"
	// The older OpenClaw needs tslog 4, and the newer this one.
	siblingName, siblingVersion = "tslog", "5.2.0"
)

// A manager is a package manager with a global install of its own kind.
type manager struct {
	name     string
	bin      string   // in the home
	add      []string // installs a global package
	prune    []string // removes the versions that nothing uses; bun's add does that
	siblings string   // a pattern for the folders of global packages
	// pin is the command that the advice names after going back, if the manager's records do not go back too.
	pin string
}

var managers = []manager{{
	name: "pnpm", bin: ".local/share/pnpm/bin", siblings: ".local/share/pnpm/global/*/*/node_modules",
	add: []string{"add", "--global", "--offline", "--allow-build=openclaw"}, prune: []string{"store", "prune"},
}, {
	name: "bun", bin: ".bun/bin", siblings: ".bun/install/global/node_modules",
	add: []string{"add", "--global", "--offline", "--trust"},
	pin: "bun add --global --force --trust openclaw@" + managedOld,
}}

// managedHome is a home in which m has installed a version of OpenClaw, of which there is a snapshot.
func managedHome(t *testing.T, m manager, version string) *home {
	h, dir := newHome(t), toolsDir+"-managers"
	h.run("", "cp", "-a", filepath.Join(dir, m.name)+"/.", h.dir).ok()
	// The shared install must not stand in for a lost launcher.
	must(t, os.Mkdir(h.path("node"), 0o700))
	must(t, os.Symlink(filepath.Join(toolsDir, "bin/node"), h.path("node/node")))
	path := []string{h.path(m.bin), h.path("node"), filepath.Join(dir, "bin"), "/usr/bin", "/bin"}
	h.env = append(h.env, "PATH="+strings.Join(path, ":"), "PNPM_HOME="+h.path(".local/share/pnpm"))
	h.healthyConfig()
	m.install(h, "openclaw@"+version)
	t.Log(h.clawtriage("snapshot").ok().stdout)
	return h
}

func (m manager) install(h *home, spec string) {
	h.t.Helper()
	h.run("", m.name, append(m.add[:len(m.add):len(m.add)], spec)...).ok()
}

// folder finds a global package, through any symlinks.
func (m manager) folder(h *home, name string) string {
	h.t.Helper()
	found, _ := filepath.Glob(h.path(m.siblings + "/" + name + "/package.json"))
	if len(found) == 0 {
		h.t.Fatalf("%s has no global %s", m.name, name)
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(found[0]))
	must(h.t, err)
	return dir
}

// wantLoads requires a CLI of this version that loads, and a Doctor that finds no error.
func (h *home) wantLoads(version string) {
	h.t.Helper()
	if r := h.openclaw("--version").ok(); !strings.Contains(r.stdout, version) {
		h.t.Fatalf("want %s: %s", version, r)
	}
	if errs := h.lintErrors(); len(errs) > 0 {
		h.t.Fatalf("Doctor finds %q", errs)
	}
}

func (h *home) wantSameCode() {
	h.t.Helper()
	var plan struct{ Changes []any }
	r := h.clawtriage("restore", "--dry-run", "--only", "code", "--json").ok()
	if r.decode(&plan); len(plan.Changes) > 0 {
		h.t.Fatalf("the code still differs: %s", r)
	}
}

func TestManagersDamageIsMended(t *testing.T) {
	for _, m := range managers {
		t.Run(m.name, func(t *testing.T) {
			h := managedHome(t, m, managedNew)
			root := m.folder(h, "openclaw")
			chunk := filepath.Join(root, "dist/cli/run-main.js")
			dependency, launcher := filepath.Join(root, "../json5/lib/parse.js"), h.path(m.bin+"/openclaw")
			content := func() string { return h.run("", "sha256sum", chunk, dependency, launcher).stdout }
			before := content()

			info, err := os.Stat(dependency)
			must(t, err)
			// In place, so that the manager's own copy, a hard link, is damaged too.
			must(t, os.WriteFile(dependency, make([]byte, info.Size()), 0))
			must(t, os.Remove(chunk))
			if r := h.openclaw("doctor", "--lint"); r.exit == 0 {
				t.Fatalf("the damage does no harm: %s", r)
			}
			must(t, os.Remove(launcher))

			out := h.clawtriage("restore", "--yes").ok().stdout
			t.Log(out)
			if after := content(); after != before || !strings.Contains(out, "1 file of the package, 1 file of its dependencies") {
				t.Errorf("want just the damaged files back. They were:\n%sand are:\n%s", before, after)
			}
			h.wantLoads(managedNew)
		})
	}
}

func TestManagersGoBackAVersion(t *testing.T) {
	for _, m := range managers {
		t.Run(m.name, func(t *testing.T) {
			h := managedHome(t, m, managedOld)
			prune := func() {
				if m.prune != nil {
					h.run("", m.name, m.prune...).ok()
				}
			}
			old := m.folder(h, "openclaw")
			m.install(h, "openclaw@"+managedNew)
			m.install(h, siblingName+"@"+siblingVersion)
			prune()
			if text, _ := os.ReadFile(filepath.Join(old, "package.json")); strings.Contains(string(text), `"version": "`+managedOld) {
				t.Fatal("the old version is still there")
			}

			out := h.clawtriage("restore", "--yes").ok().stdout
			t.Log(out)
			if strings.Contains(out, "To pin") != (m.pin != "") || !strings.Contains(out, m.pin) {
				t.Errorf("the advice should name the command %q", m.pin)
			}
			if m.pin == "" {
				if r := h.run("", m.name, "list", "--global").ok(); strings.Contains(r.stdout, managedNew) || !strings.Contains(r.stdout, managedOld) {
					t.Errorf("the records did not go back: %s", r)
				}
			}
			prune() // what came back must count as in use
			h.wantLoads(managedOld)
			h.wantSameCode()
			sibling := m.folder(h, siblingName)
			if r := h.run("", "node", "-p", "require(process.argv[1]).version", sibling+"/package.json").ok(); r.stdout != siblingVersion+"\n" {
				t.Errorf("the sibling went back: %s", r)
			}
		})
	}
}
