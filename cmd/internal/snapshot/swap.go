package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// journals hold committed data, or the means to undo uncommitted data. The index beside a WAL is rebuilt.
var (
	journals  = []string{"-wal", "-journal"}
	sideFiles = []string{"-wal", "-journal", "-shm"}
)

// isDone tells from the files alone whether a move was made, so that a killed swap can go on.
func (m Move) isDone() bool {
	if m.Staged == "" {
		return osutil.Present(m.Aside) || !osutil.Present(m.Target)
	}
	return !osutil.Present(m.Staged)
}

// pending lists the moves that have yet to be made. They are made in order, so none
// lies before a staged file that has gone, whatever has appeared at its target since.
func (r *Restore) pending() []Move {
	moves := r.Moves
	for i, m := range r.Moves {
		if m.Staged != "" && m.isDone() {
			moves = r.Moves[i+1:]
		}
	}
	return moves
}

// keptJournal reports that a journal was set aside, which may be all that was left of a database.
func (m Move) keptJournal() bool {
	return m.Kind == Database && slices.ContainsFunc(journals, func(journal string) bool { return osutil.Present(m.Aside + journal) })
}

// do makes a move. It never deletes or overwrites what is at the target.
func (m Move) do(ctx context.Context) error {
	if m.Kind == Records {
		return m.swapRecords(ctx)
	}
	parent := filepath.Dir(m.Target)
	if osutil.Resolve(parent) != parent {
		return outside(m.Kind.Part(), m.Target)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(m.Aside), 0o700), os.MkdirAll(parent, 0o700)); err != nil {
		return err
	}
	// After a kill, something may have made the target anew. That is set aside too.
	aside := m.Aside
	for n := 2; osutil.Present(aside); n++ {
		aside = fmt.Sprintf("%s.%d", m.Aside, n)
	}
	if err := m.rename(m.Target, aside); err != nil || m.Staged == "" {
		return err
	}
	return m.rename(m.Staged, m.Target)
}

// rename moves what is at from, if anything, to a free name.
//
// A database and its journals cannot move in one step, and a Gateway that a reboot starts in
// between would discard a journal whose database is gone. So the journals are copied first.
// Side files that lie at from with no database go along too: none may meet another database.
func (m Move) rename(from, to string) error {
	isThere := osutil.Present(from)
	if m.Kind == Database && isThere {
		for _, journal := range journals {
			if err := copyJournal(from+journal, to+journal); err != nil {
				return err
			}
		}
	}
	if isThere {
		if err := tree.Rename(from, to); err != nil {
			return err
		}
	}
	for _, side := range sideFiles {
		if m.Kind != Database || !osutil.Present(from+side) {
			continue
		}
		if !slices.Contains(journals, side) {
			if err := os.Remove(from + side); err != nil {
				return err
			}
		} else if err := tree.Rename(from+side, to+side); err != nil {
			return err
		}
	}
	return nil
}

// copyJournal makes to a durable copy of from, or removes it if there is no from.
func copyJournal(from, to string) error {
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Sync(), copied.Close())
}
