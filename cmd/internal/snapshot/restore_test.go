//go:build linux

package snapshot

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func withState(d *Difference) []Change { return slices.Concat(d.UnreadableState(), d.Version()) }

// Invariant 9.
func TestOldCodeNeverMeetsNewerState(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ database, phrase string }{
		"its own":               {".openclaw/" + stateDB, "reads schema 18"},
		"an agent's made since": {".openclaw/" + agentDB, "reads schema 23"},
		"another profile's":     {".openclaw-work/" + stateDB, ".openclaw-work shares the package"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.take()
			f.Install(nextVersion)
			r := f.plan((*Difference).Version)
			// The migration comes after the plan, and lies only in the WAL.
			write(f.Home(".openclaw-work/openclaw.json"), fake.GoodConfig)
			write(f.Home(strings.Replace(fake.UnitFile, ".service", "-work.service", 1)), "[Service]\nExecStart="+f.Pkg("openclaw.mjs"))
			store(f.Home(tc.database), "")
			f.hold(f.Home(tc.database), "row")
			store(f.Home(tc.database), "PRAGMA user_version = 99")
			f.wantRefusal(r, tc.phrase)
			f.want("the Gateway", f.calls, "stop start ")
			if _, err := f.compare().Choose(false); err == nil {
				t.Error("a restore by hand was offered")
			}
		})
	}
}

func TestAReleaseWithNoDatabaseComesBack(t *testing.T) {
	f := newFixture(t)
	write(f.Pkg("package.json"), `{"name":"openclaw","version":"2026.5.7","bin":{"openclaw":"openclaw.mjs"}}`)
	for _, db := range []string{stateDB, agentDB} {
		must(0, os.RemoveAll(f.State(db)))
	}
	write(f.State("cron/jobs.json"), "a job")
	store(f.State("tasks/runs.sqlite"), "INSERT INTO notes VALUES ('a run')")
	f.take()

	f.Install(nextVersion)
	store(f.State(stateDB), "PRAGMA user_version = 18")
	must(0, os.Remove(f.State("cron/jobs.json")))
	must(0, os.Remove(f.State("tasks/runs.sqlite")))
	if _, err := f.compare().Choose(false); err == nil {
		t.Error("it was offered without the state")
	}
	f.restore(func(d *Difference) []Change { return append(d.UnreadableState(), d.Version()...) })
	f.want("the version", f.program().Package().Version, "2026.5.7")
	f.want("the job", read(f.State("cron/jobs.json")), "a job")
	f.want("the other database", osutil.Present(f.State("tasks/runs.sqlite")), true)
	f.want("the new database", osutil.Present(f.State(stateDB)), false)
}

func TestOpenClawsBackupOfALaterConfigIsSetAside(t *testing.T) {
	f := newFixture(t)
	f.take()
	write(f.Config(), "{later: true}")
	write(f.Config()+".bak", "also later")
	f.restore(everything)
	f.want("the backup's presence", osutil.Present(f.Config()+".bak"), false)
	f.undo()
	f.want("the backup", read(f.Config()+".bak"), "also later")
}

func TestTheStateGoesBackBeforeTheCodeAndComesBackAfterIt(t *testing.T) {
	f := newFixture(t)
	f.take()
	f.migrate()
	kinds := func(r *Restore) []Kind { return []Kind{r.Moves[0].Kind, r.Moves[1].Kind} }
	f.want("the restore", kinds(f.restore(everything)), []Kind{Database, Package})
	f.want("the undo", kinds(f.undo()), []Kind{Package, Database})
}

func TestAnUndoAcrossAMigrationSetsAsideTheDatabasesMadeSince(t *testing.T) {
	f := newFixture(t)
	untouched := f.State("agents/old/agent/openclaw-agent.sqlite")
	store(untouched, "INSERT INTO notes VALUES ('from before')")
	hidden := f.Home("elsewhere/openclaw-agent.sqlite")
	store(hidden, "INSERT INTO notes VALUES ('from before')")
	write(f.Config(), fmt.Sprintf(`{agents: {list: [{id: "far", agentDir: %q}]}}`, filepath.Dir(hidden)))
	f.want("the databases that the config shows", len(f.open().in.CoreDatabases()), 3)
	f.take()
	f.migrate()
	write(f.Config(), "{cut short")
	f.restore(everything)
	store(f.State(agentDB), "INSERT INTO notes VALUES ('by the older version')")

	undo := f.undo()
	f.want("the later database's presence", osutil.Present(f.State(agentDB)), false)
	f.want("what was set aside", f.notes(undo.Moves[len(undo.Moves)-1].Aside), "by the older version")
	f.want("the earlier database", f.notes(untouched), "from before")
	f.want("the one that the broken config hid", f.notes(hidden), "from before")
	f.want("the state", f.notes(f.State(stateDB)), "before,after")
}

func TestAnUndoOnOneVersionKeepsTheDatabasesMadeSince(t *testing.T) {
	f := newFixture(t)
	f.take()
	store(f.State(stateDB), "INSERT INTO notes VALUES ('after')")
	must(0, os.Remove(f.Pkg("package.json"))) // so the version before the restore is unknown
	f.restore(everything)
	store(f.State(agentDB), "INSERT INTO notes VALUES ('since')")
	f.undo()
	f.want("the later database", f.notes(f.State(agentDB)), "since")
}

func TestADatabaseInUseIsNotReplaced(t *testing.T) {
	f := newFixture(t)
	f.take()
	f.migrate()
	f.hold(f.State(stateDB), "in the WAL")
	f.wantRefusal(f.plan(withState), "has "+f.State(stateDB)+" open")
}

func TestAWALStaysWithItsDatabase(t *testing.T) {
	f := newFixture(t)
	f.take()
	f.migrate()
	f.hold(f.State(stateDB), "in the WAL")()
	before := files(f.Dir)

	r := f.restore(withState)
	f.want("beside the database", len(must(os.ReadDir(f.State("state")))), 1)
	f.want("restored", f.notes(f.State(stateDB)), "before")
	f.want("set aside", f.notes(r.Moves[0].Aside), "before,after,in the WAL")

	f.hold(f.State(stateDB), "since the restore")()
	undo := f.undo()
	f.wantFiles(f.Dir, before)
	f.want("set aside by the undo", f.notes(undo.Moves[1].Aside), "before,since the restore")
}

func TestAWALWhoseDatabaseIsGoneIsSetAside(t *testing.T) {
	f := newFixture(t)
	f.take()
	f.hold(f.State(stateDB), "in the WAL")()
	wal := read(f.State(stateDB + "-wal"))
	must(0, os.Remove(f.State(stateDB)))
	r := f.restore((*Difference).BrokenDatabases)
	f.want("restored", f.notes(f.State(stateDB)), "before")
	f.want("the WAL is kept", read(r.Moves[0].Aside+"-wal") == wal, true)
	f.want("the user is told where", r.SetAside(), r.Folders)
}

func TestNoMoreGoesBackThanTheFaultNeeds(t *testing.T) {
	f := newFixture(t)
	unit := func(script, token string) string {
		return "[Service]\nExecStart=" + f.Pkg(script) + " gateway\nEnvironment=TOKEN=" + token + "\n"
	}
	stay := []string{
		f.State("media/photo.jpg"), f.State("workspace/MEMORY.md"), f.State("desk/MEMORY.md"), f.State(".env"),
		f.State("credentials/oauth.json"), f.State("agents/main/sessions/chat.jsonl"), f.Pkg("../sibling/index.js"),
	}
	databases := []string{f.State(agentDB), f.State("memory/plugin.sqlite")}
	fill := func(text string) {
		for _, path := range append(stay, f.State("cron/jobs.json")) {
			write(path, text)
		}
		for _, path := range databases {
			store(path, "INSERT INTO notes VALUES ('"+text+"')")
		}
		write(f.Config(), "{agents: {list: [{workspace: '~/.openclaw/desk'}]}} // "+text)
	}
	fill("old")
	write(f.Home(fake.UnitFile), unit("openclaw.mjs", "old"))
	f.take()
	f.migrate()
	fill("newer")
	write(f.Home(fake.UnitFile), unit(fake.GatewayChunk, "newer"))
	write(f.State("extensions/since/index.js"), "newer")

	f.restore(withState)
	f.want("the version", f.program().Package().Version, fake.Installed)
	f.want("the state", f.notes(f.State(stateDB))+" "+read(f.State("cron/jobs.json")), "before old")
	f.want("the unit", read(f.Home(fake.UnitFile)), unit("openclaw.mjs", "newer"))
	for _, path := range append(stay, f.Config(), f.State("extensions/since/index.js")) {
		f.want(path+" stays", strings.HasSuffix(read(path), "newer"), true)
	}
	for _, path := range databases {
		f.want(path, f.notes(path), "old,newer")
	}
}

func TestWhatWasSetAsideOutlivesRestoresUndosAndPruning(t *testing.T) {
	f := newFixture(t)
	f.take()
	var rows []string
	for range keptPackages + 1 {
		f.migrate()
		rows = append(rows, rand.Text())
		store(f.State(stateDB), "INSERT INTO notes VALUES ('"+rows[len(rows)-1]+"')")
		f.restore(withState)
	}
	f.want("the rollbacks", RolledBack(must(f.open().History()), nextVersion), keptPackages+1)
	rows = append(rows, rand.Text())
	store(f.State(stateDB), "INSERT INTO notes VALUES ('"+rows[len(rows)-1]+"')")
	f.undo()
	must(f.open().Remove(string(f.take().ID)))

	all := f.notes(f.State(stateDB))
	for _, path := range must(filepath.Glob(f.Home(".clawtriage/set-aside/*/*/state/*.sqlite"))) {
		all += f.notes(path)
	}
	for _, row := range rows {
		f.want("the copies of a row", strings.Count(all, row), 1)
	}
	f.want("the packages", len(must(filepath.Glob(f.Home(".clawtriage/set-aside/*/*/code/*")))), keptPackages)
}

func TestAnUndoDoesNotReachIntoALaterUpdate(t *testing.T) {
	f := newFixture(t)
	f.take()
	write(f.Pkg(fake.CoreChunk), "\x00")
	f.restore((*Difference).PackageDamage)
	f.migrate()
	_, err := planUndo(f.open())
	f.wantError(err, nextVersion+" has been installed since")
}

func TestADamagedSnapshotIsFoundBeforeAnythingIsTouched(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(path string){
		"a byte of content": func(path string) { text := read(path); write(path, text[:30]+string([]byte{^text[30]})+text[31:]) },
		"cut short":         func(path string) { write(path, read(path)[:40]) },
		"gone":              func(path string) { must(0, os.Remove(path)) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			snap := f.take()
			f.migrate()
			damage(f.open().trees().Path(itemOf(snap, Package).Tree))
			f.wantRefusal(f.plan(withState), "is damaged")
			f.want("the Gateway", f.calls, "")
		})
	}
}

func TestADamagedManifestCostsNoOtherSnapshot(t *testing.T) {
	f := newFixture(t)
	older := must(f.open().Take(t.Context(), f.program(), true))
	path := f.open().manifestPath(f.take().ID)
	write(path, strings.Replace(read(path), fake.Installed, nextVersion, 1))
	all, err := f.open().List()
	f.wantError(err, "is damaged; remove it with")
	f.want("the sound ones", ids(all...), ids(older))
}

func TestASymlinkLeadsNoWriteOutside(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		link, to string
		refused  bool
	}{
		{".openclaw/openclaw.json", "outside/file", false},
		{".npm-global/lib/node_modules/openclaw/dist", "outside", false},
		{".openclaw/extensions/weather", "outside", false},
		{".openclaw/extensions", "outside", true},
		{".openclaw/extensions", ".openclaw/workspace", true},
		{".openclaw/state", "outside", true},
		{".openclaw/cron", "outside", true},
		{".npm-global/bin", "outside", true},
	} {
		t.Run(tc.link, func(t *testing.T) {
			f := newFixture(t)
			write(f.State("extensions/weather/index.js"), "plugin")
			write(f.State("cron/jobs.json"), "jobs")
			f.take()
			write(f.Home("outside/file"), "{}")
			write(f.State("workspace/file"), "{}")
			must(0, errors.Join(os.RemoveAll(f.Home(tc.link)), os.Symlink(f.Home(tc.to), f.Home(tc.link))))
			before, d := files(f.Home(tc.to)), f.compare()
			if r, err := f.open().Plan(d, d.Changes); tc.refused {
				f.wantError(err, "leads outside")
			} else {
				must(0, f.run(must(r, err)))
				f.want("still a symlink", must(os.Lstat(f.Home(tc.link))).Mode().Type() == os.ModeSymlink, false)
			}
			f.wantFiles(f.Home(tc.to), before)
		})
	}
}

func TestASymlinkThatTheUserHadIsKept(t *testing.T) {
	f := newFixture(t)
	write(f.Home("dotfiles/openclaw.json"), fake.GoodConfig)
	must(0, errors.Join(os.Remove(f.Config()), os.Symlink(f.Home("dotfiles/openclaw.json"), f.Config())))
	before := files(f.Dir)
	f.take()
	write(f.Config(), "{")
	f.restore((*Difference).Config)
	f.wantFiles(f.Dir, before)
}

func TestAPathInAManifestLeadsNoWriteOutside(t *testing.T) {
	f := newFixture(t)
	snap := f.take()
	for _, kind := range []Kind{Package, Dependencies, Launcher, Plugin, ConfigFile, ServiceFile, Database, "unknown"} {
		for _, path := range []string{f.Home("outside"), f.State() + "/../outside"} {
			moved := snap
			moved.Items = []Item{{Kind: kind, Path: path, Real: path, Tree: itemOf(snap, ConfigFile).Tree}}
			d := must(f.open().Compare(t.Context(), moved, f.program(), ""))
			if r, err := f.open().Plan(d, d.Changes); err == nil && len(r.Moves) > 0 {
				t.Errorf("a %s would be written to %s", kind, r.Moves[0].Target)
			}
		}
	}
}

func TestOpenClawsOwnCopiesServeWithNoSnapshot(t *testing.T) {
	f := newFixture(t)
	good := files(f.Pkg())
	backup := func(name string) { must(0, os.Rename(f.Pkg(), f.Pkg("../.openclaw.package-backup-"+name))) }
	backup("whole")
	f.Install(nextVersion)
	backup("gutted")
	must(0, os.Remove(f.launcher()))
	write(f.Config()+".last-good", "{ cut")
	write(f.Config()+".bak", fake.GoodConfig)
	write(f.Config(), "{ cut")

	isWhole := func(p openclaw.Program) bool { return strings.HasSuffix(p.Root, "whole") }
	d := must(f.open().Compare(t.Context(), must(f.open().Borrow(t.Context(), f.program(), isWhole)), f.program(), ""))
	must(0, f.run(must(f.open().Plan(d, append(d.PackageDamage(), d.Config()...)))))
	f.wantFiles(f.Pkg(), good)
	f.want("the launcher works", f.program().Launches(f.launcher()), true)
	f.want("the config", read(f.Config()), fake.GoodConfig)
	f.want("OpenClaw's copies", len(f.program().Backups()), 2)
}
