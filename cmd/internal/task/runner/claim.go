package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// A task's resources carry a prefix, so they never equal a repair's, and no task holds up a repair.
const (
	folderResource = "folder:"
	workerResource = "worker:" // followed by the task's id, a slash, the worker's name and a folder resource
)

// resources names the task's folders, each after prefix.
func resources(prefix string, spec task.Spec) (names []string) {
	for _, dir := range folders(spec) {
		names = append(names, prefix+folderResource+dir)
	}
	return names
}

// folderOf reads a task's or a worker's resource. Workers' claims can outlast
// their task's, by a crash or a fence, and must then still keep its folders.
func folderOf(resource string) (dir string, ok bool) {
	prefix, dir, found := strings.Cut(resource, folderResource)
	return dir, found && (prefix == "" || strings.HasPrefix(prefix, workerResource))
}

func folders(spec task.Spec) []string { return append([]string{spec.Dir}, spec.Scope...) }

// folderConflict finds an open claim, other than own, on a folder that holds or
// lies in one of the task's. It prefers one that waiting would cure.
func (r *Runner) folderConflict(ctx context.Context, spec task.Spec, own claims.ID) (found *claims.ConflictError, err error) {
	open, err := r.Home.Claims.List(ctx, time.Now())
	for _, c := range open {
		overlaps := slices.ContainsFunc(c.Resources, func(resource string) bool {
			theirs, isFolder := folderOf(resource)
			return isFolder && slices.ContainsFunc(folders(spec), func(ours string) bool {
				return openclaw.Within(ours, theirs) || openclaw.Within(theirs, ours)
			})
		})
		if overlaps && c.State.Open() && c.ID != own && (found == nil || !found.Live()) {
			found = &claims.ConflictError{Claim: c}
		}
	}
	return found, err
}

// claimFolders takes the claim on the task's folders, or returns a *claims.ConflictError.
func (w *worker) claimFolders(ctx context.Context) (*claims.Lease, error) {
	lease, err := w.Home.Acquire(ctx, claims.Request{Subject: string(w.id), Resources: resources("", w.spec)})
	if err != nil {
		return nil, err
	}
	// The store compares names exactly. Of two tasks in nested folders, the later always sees the earlier here.
	conflict, err := w.folderConflict(ctx, w.spec, lease.ID())
	if conflict != nil {
		err = conflict
	}
	if err != nil {
		return nil, errors.Join(err, w.Home.Release(ctx, lease, "its folder overlaps another task's"))
	}
	return lease, nil
}
