package retention

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/postmortem"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/queue"
)

// recent is how long a claim, task, probe, message or triage folder stays whatever the settings.
// It covers the limit on attempts and the longest freshness of a post-mortem.
const recent = 2 * day

// expired returns the items that are past the count or the age. They must be given newest first.
func expired[T any](p pass, items []T, ended func(T) time.Time) (old []T) {
	keep := p.home.Config.Retention
	for i, item := range items {
		if i >= keep.Count || p.now.Sub(ended(item)).Hours() > keep.Days*24 {
			old = append(old, item)
		}
	}
	return old
}

// prunable returns the expired items that are not recent. They may be given in any order.
func prunable[T any](p pass, items []T, ended func(T) time.Time) []T {
	slices.SortStableFunc(items, func(a, b T) int { return ended(b).Compare(ended(a)) })
	return slices.DeleteFunc(expired(p, items, ended), func(item T) bool { return p.now.Sub(ended(item)) < recent })
}

func (p pass) incidentsAndClaims(ctx context.Context) error {
	all, err := p.home.Claims.List(ctx, time.Time{})
	if err != nil {
		return err // without the claims, what a fence protects is not known
	}
	return errors.Join(p.incidents(ctx, all), p.tasks(all), p.claims(ctx, all))
}

func (p pass) incidents(ctx context.Context, all []claims.Claim) error {
	// A failure that began during an attempt can still be joining its incident.
	claimed := map[incident.ID]bool{}
	for _, c := range all {
		if c.State.Open() || p.now.Sub(c.Attempted) < recent {
			claimed[incident.ID(c.Subject)] = true
		}
	}
	store := incident.Open(p.home)
	settled, listErr := store.All(p.in.Name())
	settled = slices.DeleteFunc(settled, func(inc incident.Incident) bool { return !inc.Settled() })
	old := slices.DeleteFunc(expired(p, settled, incident.Incident.Changed), func(inc incident.Incident) bool { return claimed[inc.ID] })
	if len(old) == 0 {
		return listErr
	}
	return errors.Join(listErr, intake.Intake{Home: p.home, Tell: p.tell}.Forget(ctx, p.in, old, func() error {
		var errs []error
		for _, inc := range old {
			errs = append(errs, store.Prune(string(inc.ID), store.Path(inc.ID, "")))
		}
		return errors.Join(errs...)
	}))
}

// claims prunes for the whole home. all is newest first.
func (p pass) claims(ctx context.Context, all []claims.Claim) error {
	open, err := incident.Open(p.home).IDs(queue.Open, queue.Working)
	if err != nil {
		return err
	}
	// An installation's last attempt tells whether its Gateway was stopped on purpose.
	lastAttempt := map[string]claims.ID{}
	var settled []claims.Claim
	for _, c := range all {
		if !c.Attempted.IsZero() && lastAttempt[c.Installation] == "" {
			lastAttempt[c.Installation] = c.ID
		}
		if !c.State.Open() && len(c.History) > 0 {
			settled = append(settled, c)
		}
	}
	var ids []claims.ID
	for _, c := range prunable(p, settled, func(c claims.Claim) time.Time { return c.History[len(c.History)-1].Time }) {
		if !slices.Contains(open, c.Subject) && c.ID != lastAttempt[c.Installation] {
			ids = append(ids, c.ID)
		}
	}
	return p.home.Claims.Prune(ctx, ids)
}

// queues prunes the queues whose items need nothing but deleting.
func (p pass) queues() error {
	return errors.Join(
		pruneQueue(p, postmortem.Open(p.home).Queue, func(probe postmortem.Probe) (string, time.Time) { return probe.ID, probe.Time }),
		pruneQueue(p, notify.Open(p.home).Queue, func(m notify.Message) (string, time.Time) { return m.ID, m.Updated }),
	)
}

// tasks prunes settled tasks with their folders, which hold their logs and worktrees.
func (p pass) tasks(all []claims.Claim) error {
	store := task.Open(p.home)
	tasks, err := store.All("")
	errs := []error{err, store.ForgetUnqueued()}
	settled := slices.DeleteFunc(slices.Clone(tasks), func(t task.Task) bool { return !t.Settled() || t.Installation != p.in.Name() })
	for _, t := range prunable(p, settled, task.Task.Changed) {
		folder := store.Path(t.ID)
		fenced := slices.ContainsFunc(all, func(c claims.Claim) bool { return c.State.Open() && c.Subject == string(t.ID) })
		inUse := slices.ContainsFunc(tasks, func(other task.Task) bool {
			return !other.Settled() && openclaw.Within(folder, other.Spec.Dir)
		})
		// An earlier release kept here what an undo removed, which only the user may delete.
		hasSetAside := osutil.Present(store.Path(t.ID, "folder", "removed"))
		if !fenced && !inUse && !hasSetAside {
			errs = append(errs, store.Prune(string(t.ID), folder))
		}
	}
	return errors.Join(errs...)
}

// pruneQueue prunes one queue. describe gives an item's id and when it ended.
func pruneQueue[T queue.Item](p pass, q *queue.Queue[T], describe func(T) (string, time.Time)) error {
	items, err := q.List(queue.Settled)
	errs := []error{err}
	for _, item := range prunable(p, items, func(item T) time.Time { _, ended := describe(item); return ended }) {
		id, _ := describe(item)
		errs = append(errs, q.Prune(id))
	}
	return errors.Join(errs...)
}

func (p pass) triageFolders() error {
	entries, err := os.ReadDir(p.home.Path("triage"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	errs := []error{err}
	var folders []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() {
			folders = append(folders, info)
		}
	}
	for _, folder := range prunable(p, folders, fs.FileInfo.ModTime) {
		errs = append(errs, os.RemoveAll(p.home.Path("triage", folder.Name())))
	}
	return errors.Join(errs...)
}
