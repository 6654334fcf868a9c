//go:build unix

package home_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

// someone is a user ID with no account.
const someone = 54321

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
}

// giveAway makes the world's HOME another user's, as it is under sudo.
func giveAway(w *e2etest.World) {
	e2etest.Must(0, filepath.WalkDir(w.Home(), func(path string, _ fs.DirEntry, _ error) error {
		return os.Lchown(path, someone, someone)
	}))
}

// listing changes when any file in HOME is created, removed or written.
func listing(w *e2etest.World) (files []string) {
	e2etest.Must(0, filepath.Walk(w.Home(), func(path string, info fs.FileInfo, err error) error {
		files = append(files, fmt.Sprintln(path, info.ModTime()))
		return err
	}))
	return files
}

func TestSudoWritesNothingToTheUsersHome(t *testing.T) {
	t.Parallel()
	needRoot(t)
	for _, used := range []bool{true, false} {
		w := e2etest.NewBroken(t)
		reading := []string{"status", "auto status", "auto defaults", "auto ledger", "stalls", "setup cron --print",
			"debug claims", "debug queue", "debug check"}
		if used {
			w.Run("once")
			reading = append(reading, "show --markdown "+string(w.Newest().ID))
		} else {
			e2etest.Must(0, os.RemoveAll(w.Own()))
		}
		giveAway(w)
		before := listing(w)
		for _, command := range []string{"once", "watch", "triage", "dismiss a", "retry a", "auto start tidy", "auto stop",
			"auto reset-defaults", "setup cron", "setup plugin", "setup check --notify", "debug release a"} {
			e2etest.WantText(t, w.Start(strings.Fields(command)...).Wait(1), "is for user 54321", "without sudo")
		}
		for _, command := range reading {
			w.Run(strings.Fields(command)...)
		}
		e2etest.WantText(t, w.Start("setup", "check").Wait(1), "run clawtriage setup")

		w.Env = w.Env.With("CLAWTRIAGE_HOME", w.Home("new/home")).With("HOME", w.Temp())
		e2etest.WantText(t, w.Start("once").Wait(1), "is for user 54321")
		if after := listing(w); !slices.Equal(before, after) {
			t.Errorf("changed: %v", slices.DeleteFunc(after, func(file string) bool { return slices.Contains(before, file) }))
		}
	}
}

func TestTheChecksFindAnotherUsersFiles(t *testing.T) {
	t.Parallel()
	needRoot(t)
	w := e2etest.NewBroken(t)
	w.Run("once")
	giveAway(w)
	e2etest.Must(0, os.Chown(w.Own("claims.db"), 0, 0))
	for _, group := range []string{"debug", "setup"} {
		e2etest.WantText(t, w.Start(group, "check").Wait(1),
			"claims.db belongs to root, not to 54321", "sudo chown -R 54321 "+w.Own())
	}
}
