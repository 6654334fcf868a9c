package tree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// spareRoom is left beyond what is staged, for the records and for the Gateway's start.
const spareRoom = 16 << 20

// maxSyncedSingly is the most files that are each synced, rather than their whole disk.
const maxSyncedSingly = 200

// A placed entry is one with the path that it is written to.
type placed struct {
	Entry
	to string
}

// Extract writes paths of a tree, each with all that it holds, to the places that wanted lists for it.
// Two items with the same content share a tree, so a path may have several.
func (s Store) Extract(ctx context.Context, id ID, wanted map[string][]string) error {
	t, err := s.Open(id)
	if err != nil {
		return err
	}
	defer t.Close()
	var all []placed
	var size int64
	found := 0
	for i, top := range t.Entries {
		if len(wanted[top.Path]) > 0 {
			found++
		}
		for _, to := range wanted[top.Path] {
			if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
				return err
			}
			for _, e := range t.Entries[i:] {
				if !Holds(top.Path, e.Path) {
					break
				}
				rel, _ := filepath.Rel(top.Path, e.Path) // it holds it
				all, size = append(all, placed{e, filepath.Join(to, rel)}), size+e.Size
			}
		}
	}
	if found != len(wanted) {
		return ErrDamaged
	}
	if err := NeedRoom(ctx, filepath.Dir(all[0].to), size+spareRoom); err != nil {
		return err
	}
	return t.write(ctx, all)
}

func (t *Tree) write(ctx context.Context, all []placed) error {
	for _, p := range all {
		if p.Mode.IsDir() {
			if err := errors.Join(os.Mkdir(p.to, 0o700), os.Chmod(p.to, p.Mode.Perm()|0o700)); err != nil {
				return err
			}
		}
	}
	// One sync of the file system is far quicker than thousands, and one file's than the file system's.
	syncEach := len(all) <= maxSyncedSingly || !osutil.CanSyncDisk
	err := inParallel(ctx, all, func(run []placed) error {
		reader := t.NewReader()
		for _, p := range run {
			if err := p.write(reader, syncEach); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || syncEach {
		return err
	}
	// The last entry may lie on another disk than the first.
	return errors.Join(osutil.SyncDisk(filepath.Dir(all[0].to)), osutil.SyncDisk(filepath.Dir(all[len(all)-1].to)))
}

func (p placed) write(reader *Reader, sync bool) error {
	if p.Link != "" {
		return os.Symlink(p.Link, p.to)
	}
	if !p.Mode.IsRegular() {
		return nil
	}
	file, err := os.OpenFile(p.to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(reader.CopyEntry(file, p.Entry), file.Chmod(p.Mode.Perm())); err == nil && sync {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Chtimes(p.to, time.Time{}, time.Unix(0, p.ModTime))
}
