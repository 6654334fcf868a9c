package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/aymanbagabas/go-udiff"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/folder"
)

// This file shows what a task changed.

// maxRedacted is the largest file that gets a redacted patch.
const maxRedacted = 1 << 20

// A Reader says whom a diff is for (invariant 7).
type Reader int

// The readers.
const (
	Remote Reader = iota // a chat, a log or a prompt: it is redacted
	Local                // the user, on this machine: it is exact
)

// A FileDiff is one changed file.
type FileDiff struct {
	Path    string            `json:"path"`
	Kind    folder.ChangeKind `json:"change"`
	Added   int               `json:"added"`
	Removed int               `json:"removed"`
	Patch   string            `json:"patch"`
	Note    string            `json:"note,omitempty"` // why Patch is ""
}

func (r *Runner) diffFor(reader Reader, name string, d folder.Diff) FileDiff {
	shown := FileDiff{Path: name, Kind: d.Kind}
	if reader == Remote {
		shown.Path = r.In.Redact(name)
	}
	switch {
	case d.LeftOut:
		shown.Note = "it is large, unreadable or can be rebuilt, so it has no copy"
	case d.Ignored:
		shown.Note = "git ignores it"
	case !d.IsText:
		shown.Note = "it is binary or over 64 MiB"
	case reader == Remote && d.OfIgnored:
		shown.Note = "it has the content of a file that git ignores"
	case reader == Remote && max(len(d.Before), len(d.After)) > maxRedacted:
		shown.Note = "it is over 1 MiB"
	}
	if shown.Note != "" {
		return shown
	}
	shown.Patch, shown.Note = folder.Patch(shown.Path, d), "only its permissions differ"
	shown.Added, shown.Removed = folder.CountLines(shown.Patch)
	if reader == Remote {
		// Each side is redacted whole, as a hunk may begin inside a secret.
		shown.Patch = udiff.Unified("a/"+shown.Path, "b/"+shown.Path, r.In.Redact(d.Before), r.In.Redact(d.After))
		shown.Note = "it is empty, or only its mode or what looks like a secret differs"
	}
	if shown.Patch != "" {
		shown.Note = ""
	}
	return shown
}

// describeDiff is for a question or a prompt. d may be from a copy that does not know what git ignores.
func (w *worker) describeDiff(d folder.Diff) FileDiff {
	if copied, err := folder.Open(w.Store.Path(w.id, "folder"), w.spec.Dir); err == nil && copied.IsIgnored(d.Path) {
		d.Ignored = true
	} else {
		// The innermost repository decides.
		path := filepath.Join(w.spec.Dir, d.Path)
		dir := filepath.Dir(path)
		if !osutil.Exists(dir) {
			dir = w.spec.Dir
		}
		d.Ignored = d.Ignored || w.repo(nil).Run(context.Background(), dir, nil, "check-ignore", "--quiet", path) == nil
	}
	return w.diffFor(Remote, filepath.ToSlash(d.Path), d)
}

func (r *Runner) placesFor(t task.Task) ([]place, error) {
	places, err := r.openPlaces(t)
	if errors.Is(err, fs.ErrNotExist) || t.Files.NotRecorded != "" {
		why := cmp.Or(t.Files.NotRecorded, "it has not begun, was a dry run or is from an earlier clawtriage")
		return nil, fmt.Errorf("task %s has no copy of its folder: %s", t.ID, why)
	}
	return places, err
}

// Diff is what a task changed. For one that is at work, that is all that differs now.
func (r *Runner) Diff(ctx context.Context, t task.Task, reader Reader) (diffs []FileDiff, err error) {
	places, err := r.placesFor(t)
	if err != nil {
		return nil, err
	}
	for _, p := range places {
		changes := p.copied.Changes()
		if p.copied.AtWork() {
			l, err := r.listPlace(ctx, p)
			if err == nil {
				changes, err = p.copied.Survey(ctx, l)
			}
			if err != nil {
				return nil, err
			}
		}
		if err := p.copied.Compare(changes, p.copied.AtWork(), func(d folder.Diff) {
			diffs = append(diffs, r.diffFor(reader, p.name(d.Change), d))
		}); err != nil {
			return nil, err
		}
	}
	return diffs, nil
}
