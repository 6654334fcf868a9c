//go:build linux

package snapshot

import (
	"errors"
	"os"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
)

// The crash matrix kills a restore at every step. These are the cases in which something else happens before the next run.

func (f *fixture) resume() (*Restore, error) { return f.open().Resume(f.t.Context(), f) }

func TestAHalfDoneRestoreIsTakenBackIfTheStateMigratedAgain(t *testing.T) {
	f := newFixture(t)
	f.take()
	f.migrate()
	before := files(f.Dir)
	f.killAfter(f.plan(withState), 1)
	store(f.State(stateDB), "PRAGMA user_version = 19; INSERT INTO notes VALUES ('after the reboot')")
	_, err := f.resume()
	f.wantError(err, "reads schema 18")
	f.wantFiles(f.Dir, before)
	f.want("set aside", f.notes(must(f.open().History())[0].Moves[0].Aside), "before,after the reboot")
	f.want("the Gateway, and a journal", []any{f.calls, f.open().Unfinished()}, []any{"stop stop stop start ", false})
}

func TestAnInterruptedRestoreYieldsToALaterUpdate(t *testing.T) {
	f := newFixture(t)
	f.take()
	write(f.Pkg(fake.CoreChunk), "damaged")
	r := f.plan(everything)
	r.ByHand = true
	f.killAfter(r, -1)
	f.migrate()
	write(f.Pkg(fake.CoreChunk), "of the next version")
	before := files(f.Dir)
	_, err := f.resume()
	f.wantError(err, nextVersion+" has been installed since")
	f.wantFiles(f.Dir, before)
	f.want("a journal", f.open().Unfinished(), false)
}

func TestAnUndoThatWasTakenBackCanBeTriedAgain(t *testing.T) {
	f := newFixture(t)
	f.take()
	f.migrate()
	migrated := files(f.Dir)
	f.restore(withState)
	restored := files(f.Dir)

	undo := must(planUndo(f.open()))
	f.killAfter(undo, 1)
	must(0, f.open().advance(undo, onFault))
	must(f.resume())
	f.wantFiles(f.Dir, restored)
	f.undo()
	f.wantFiles(f.Dir, migrated)
}

func TestAResumedUndoMakesNoMoveTwice(t *testing.T) {
	f := newFixture(t)
	f.take()
	write(f.Config(), "the user's")
	first := f.restore((*Difference).Config)
	must(0, os.Remove(f.Config()))
	second := f.restore((*Difference).Config)
	undo := must(f.open().PlanUndo(*second, *first))
	must(0, os.Remove(f.Config()))
	f.killAfter(undo, 2)
	must(f.resume())
	f.want("the config", read(f.Config()), "the user's")
}

func TestARestoreThatKeepsDyingIsGivenUp(t *testing.T) {
	f := newFixture(t)
	f.take()
	f.migrate()
	before, r := files(f.Dir), f.plan(withState)
	r.ByHand, r.Runs = true, maxRuns-1
	f.killAfter(r, -1)
	_, err := f.resume()
	f.wantError(err, "is given up")
	f.wantFiles(f.Dir, before)
	f.want("the Gateway", f.calls, "stop start ")
	f.want("the staged files are gone", errors.Is(os.Remove(r.Folders[0]), os.ErrNotExist), true)
}
