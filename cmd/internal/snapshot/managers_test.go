//go:build unix

package snapshot_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const older, newer = "2026.9.4", "2026.9.6"

// A global is a home with a global install in the shape that pnpm or bun gives it.
type global struct {
	*testing.T
	dir  string
	last openclaw.Program
}

func newGlobal(t *testing.T) *global {
	t.Parallel()
	g := &global{T: t, dir: osutil.Resolve(t.TempDir())}
	e2etest.Write(g.path(".openclaw/openclaw.json"), "{}")
	return g
}

func (g *global) path(name string) string { return filepath.Join(g.dir, name) }

func (g *global) remove(names ...string) {
	for _, name := range names {
		e2etest.Must(0, os.RemoveAll(g.path(name)))
	}
}

// pkg writes a package, given as name@version, and the same for what it needs.
func (g *global) pkg(dir, spec string, needs ...string) {
	name, version, _ := strings.Cut(spec, "@")
	dependencies := map[string]string{}
	for _, need := range needs {
		name, version, _ := strings.Cut(need, "@")
		dependencies[name] = version
	}
	manifest := e2etest.Must(json.Marshal(map[string]any{"name": name, "version": version, "dependencies": dependencies}))
	e2etest.Write(g.path(dir+"/package.json"), string(manifest))
	e2etest.Write(g.path(dir+"/index.js"), spec)
}

func (g *global) link(name, target string) {
	g.remove(name)
	e2etest.Must(0, os.MkdirAll(filepath.Dir(g.path(name)), 0o755))
	e2etest.Must(0, os.Symlink(e2etest.Must(filepath.Rel(filepath.Dir(g.path(name)), g.path(target))), g.path(name)))
}

func (g *global) zero(name string) {
	e2etest.Write(g.path(name), strings.Repeat("\x00", len(e2etest.Read(g.path(name)))))
}

// open locates the program anew, as each run does.
func (g *global) open() *snapshot.Store {
	env := osutil.Env{"HOME=" + g.dir, "PATH=" + g.path("p/bin") + ":" + g.path(".bun/bin")}
	in := e2etest.Must(openclaw.Select(openclaw.Selector{}, env))
	g.last = in.Locate(g.last)
	return snapshot.Open(e2etest.Must(home.Open(env)), in)
}

func (g *global) take() snapshot.Snapshot {
	s := g.open()
	return e2etest.Must(s.Take(g.Context(), g.last, false))
}

func (g *global) compare() *snapshot.Difference {
	s := g.open()
	return e2etest.Must(s.Compare(g.Context(), e2etest.Must(s.Find("")), g.last, ""))
}

type noGateway struct{}

func (noGateway) Stop(context.Context) error  { return nil }
func (noGateway) Start(context.Context) error { return nil }
func (noGateway) Ready(context.Context) error { return nil }

// restore reverses what choose picks, after which nothing may differ. It returns the summary and the advice.
func (g *global) restore(choose func(*snapshot.Difference) []snapshot.Change) string {
	g.Helper()
	d := g.compare()
	changes := choose(d)
	if len(changes) == 0 {
		g.Fatalf("nothing was chosen from %+v", d.Changes)
	}
	r := e2etest.Must(g.open().Plan(d, changes))
	e2etest.Must(0, g.open().Restore(g.Context(), r, noGateway{}))
	g.wantNoDifference()
	return r.Summary() + "\n" + strings.Join(r.Advice(e2etest.Must(openclaw.Select(openclaw.Selector{}, osutil.Env{"HOME=" + g.dir}))), "\n")
}

func (g *global) undo() {
	e2etest.Must(0, g.open().Restore(g.Context(), e2etest.Must(g.open().PlanUndo(e2etest.Must(g.open().Latest())...)), noGateway{}))
}

func (g *global) wantNoDifference() {
	g.Helper()
	for _, c := range g.compare().Changes {
		g.Errorf("%s is %s", c.Name(), c.Fault)
	}
}

// loads spells out the code that Node would load, starting from the package in dir.
func loads(dir string) string {
	dir = osutil.Resolve(dir)
	var needs []string
	for _, name := range []string{"chat", "log", "schema"} {
		if _, ok := (openclaw.Program{Root: dir}).Package().Dependencies[name]; !ok {
			continue
		}
		up := dir
		for !e2etest.Exists(filepath.Join(up, "node_modules", name)) && up != "/" {
			up = filepath.Dir(up)
		}
		needs = append(needs, loads(filepath.Join(up, "node_modules", name)))
	}
	code, _ := os.ReadFile(filepath.Join(dir, "index.js"))
	return strings.TrimSuffix(fmt.Sprintf("%s%v", code, needs), "[]")
}

func (g *global) wantLoads(dir, want string) {
	g.Helper()
	if got := loads(dir); got != want {
		g.Errorf("Node would load %q, want %q", got, want)
	}
}

// wantOpenClaw follows the launcher.
func (g *global) wantOpenClaw(want string) {
	g.Helper()
	g.last = openclaw.Program{}
	g.open()
	g.wantLoads(g.last.Root, want)
}

var (
	damage  = (*snapshot.Difference).PackageDamage
	version = (*snapshot.Difference).Version
)

func inStore(spec string) string {
	name, version, _ := strings.Cut(spec, "@")
	return fmt.Sprintf("p/store/v11/links/@/%s/%s/0a/node_modules/%s", name, version, name)
}

// pnpmAdd installs a package as pnpm 12 does: in the store, with a project that a symlink of a lasting name leads to.
func (g *global) pnpmAdd(lasting, project, spec string, needs ...string) {
	name, _, _ := strings.Cut(spec, "@")
	g.pkg(inStore(spec), spec, needs...)
	for _, need := range needs {
		g.pkg(inStore(need), need)
		g.link(filepath.Dir(inStore(spec))+"/"+filepath.Base(inStore(need)), inStore(need))
	}
	g.pkg("p/global/v11/"+project, "", spec)
	g.link("p/global/v11/"+project+"/node_modules/"+name, inStore(spec))
	g.link("p/global/v11/"+lasting, "p/global/v11/"+project)
	g.link("p/store/v11/projects/"+strings.ReplaceAll(project, "-", ""), "p/global/v11/"+project)
	e2etest.Write(g.path("p/bin/"+name), fmt.Sprintf(
		"#!/bin/sh\n# %s\nexec node  \"$basedir_abs\"/'../global/v11/%s/node_modules/%s/index.js' \"$@\"\n", spec, lasting, name))
}

const pnpmOlder = "openclaw@" + older + "[log@1 schema@1]"

func newPNPM(t *testing.T) *global {
	g := newGlobal(t)
	g.pnpmAdd("c1a0", "1-0", "openclaw@"+older, "log@1", "schema@1")
	g.take()
	return g
}

func TestPNPMDamageIsMended(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(*global){
		"chunk missing":     func(g *global) { g.remove(inStore("openclaw@"+older) + "/index.js") },
		"dependency zeroed": func(g *global) { g.zero(inStore("log@1") + "/index.js") },
		"launcher lost":     func(g *global) { g.remove("p/bin/openclaw") },
		"project lost":      func(g *global) { g.remove("p/global") },
		"store lost":        func(g *global) { g.remove("p/store") },
	} {
		t.Run(name, func(t *testing.T) {
			g := newPNPM(t)
			harm(g)
			g.restore(damage)
			g.wantOpenClaw(pnpmOlder)
		})
	}
}

func TestPNPMGoesBackWithItsRecords(t *testing.T) {
	g := newPNPM(t)
	g.remove("p/global/v11/1-0", "p/store")
	g.pnpmAdd("c1a0", "2-0", "openclaw@"+newer, "log@2", "schema@1")
	g.pnpmAdd("51b1", "3-0", "sibling@1", "log@2")

	said := g.restore(version)
	g.wantOpenClaw(pnpmOlder)
	g.wantLoads(g.path("p/store/v11/projects/10/node_modules/openclaw"), pnpmOlder)
	g.wantLoads(g.path("p/global/v11/51b1/node_modules/sibling"), "sibling@1[log@2]")
	if records := e2etest.Read(g.path("p/global/v11/c1a0/package.json")); !strings.Contains(records, older) || strings.Contains(said, "To pin") {
		t.Errorf("the records are %s after:\n%s", records, said)
	}
	g.undo()
	g.wantOpenClaw("openclaw@" + newer + "[log@2 schema@1]")
}

func TestPNPMGroupIsNotCopied(t *testing.T) {
	g := newGlobal(t)
	g.pnpmAdd("c1a0", "1-0", "openclaw@"+older)
	g.pkg("p/global/v11/1-0", "", "openclaw@"+older, "sibling@1")
	e2etest.WantText(t, g.take().CodeCommand(), "pnpm add --global --force --allow-build=openclaw openclaw@"+older)
}

func TestPNPM10GoesBack(t *testing.T) {
	g := newGlobal(t)
	add := func(version, log string) {
		const top = "p/global/5"
		root, dependency := top+"/.pnpm/openclaw@"+version+"/node_modules/openclaw", top+"/.pnpm/"+log+"/node_modules/log"
		g.remove(top)
		g.pkg(top, "", "openclaw@^"+version)
		g.pkg(root, "openclaw@"+version, log)
		g.pkg(dependency, log)
		g.link(filepath.Dir(root)+"/log", dependency)
		g.link(top+"/node_modules/openclaw", root)
		e2etest.Write(g.path("p/bin/openclaw"), `exec node "$basedir/../global/5/node_modules/openclaw/index.js"`)
	}
	add(older, "log@1")
	g.take()
	add(newer, "log@2")
	e2etest.WantText(t, g.restore(version), "To pin "+older+": pnpm add --global")
	g.wantOpenClaw("openclaw@" + older + "[log@1]")
}

const (
	shared   = ".bun/install/global/node_modules/"
	bunOlder = "openclaw@" + older + "[chat@1[log@1 schema@1] log@1 schema@2]"
)

// newBun has a dependency that needs the shared version of what OpenClaw holds at another.
func newBun(t *testing.T) *global {
	g := newGlobal(t)
	g.pkg(".bun/install/global", "", "openclaw@"+older)
	g.pkg(shared+"openclaw", "openclaw@"+older, "chat@1", "log@1", "schema@2")
	g.pkg(shared+"openclaw/node_modules/schema", "schema@2")
	g.pkg(shared+"chat", "chat@1", "log@^1", "schema@1")
	g.pkg(shared+"log", "log@1")
	g.pkg(shared+"schema", "schema@1")
	g.link(".bun/bin/openclaw", shared+"openclaw/index.js")
	g.take()
	return g
}

// bunAddSibling installs a package that takes over the shared place of a dependency.
func (g *global) bunAddSibling() {
	g.pkg(shared+"sibling", "sibling@1", "log@2")
	g.pkg(shared+"log", "log@2")
}

func (g *global) bunUpgrade() {
	g.remove(shared+"openclaw", shared+"chat")
	g.pkg(".bun/install/global", "", "openclaw@"+newer, "sibling@1")
	g.pkg(shared+"openclaw", "openclaw@"+newer, "log@2")
	g.bunAddSibling()
}

func TestBunDamageIsMended(t *testing.T) {
	t.Parallel()
	goBack := func(g *global) { g.bunUpgrade(); g.restore(version) }
	for name, tc := range map[string]struct {
		harm func(*global)
		did  string
	}{
		"chunk missing":     {func(g *global) { g.remove(shared + "openclaw/index.js") }, "1 file of the package from"},
		"dependency zeroed": {func(g *global) { g.zero(shared + "log/index.js") }, "back 1 file of its dependencies from"},
		"dependency lost":   {func(g *global) { g.remove(shared + "chat") }, "back 1 file of its dependencies from"},
		"launcher lost":     {func(g *global) { g.remove(".bun/bin/openclaw") }, "back the launcher"},
		"install broke off": {(*global).bunAddSibling, "back the package from"},
		"upgrade gutted":    {func(g *global) { g.bunUpgrade(); g.remove(shared + "openclaw/package.json") }, "back the package from"},
		"nested zeroed":     {func(g *global) { goBack(g); g.zero(shared + "openclaw/node_modules/log/index.js") }, "back the package from"},
		"nested lost":       {func(g *global) { goBack(g); g.remove(shared + "openclaw/node_modules/log") }, "back the package from"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newBun(t)
			tc.harm(g)
			e2etest.WantText(t, g.restore(damage), tc.did)
			g.wantOpenClaw(bunOlder)
			if sibling := g.path(shared + "sibling"); e2etest.Exists(sibling) {
				g.wantLoads(sibling, "sibling@1[log@2]")
			}
		})
	}
}

func TestBunGoesBackAndLeavesWhatIsShared(t *testing.T) {
	g := newBun(t)
	g.bunUpgrade()
	e2etest.WantText(t, g.restore(version), "To pin "+older+": bun add --global --force --trust openclaw@"+older)
	g.wantOpenClaw(bunOlder)
	g.wantLoads(g.path(shared+"sibling"), "sibling@1[log@2]")
	g.undo()
	g.wantOpenClaw("openclaw@" + newer + "[log@2]")
}

func TestBunMakingRoomForASiblingIsNoDamage(t *testing.T) {
	g := newBun(t)
	g.bunAddSibling()
	g.pkg(shared+"openclaw/node_modules/log", "log@1")
	g.pkg(shared+"chat/node_modules/log", "log@1")
	g.wantNoDifference()
}
