package home

import (
	"context"
	"errors"
	"sync"

	"github.com/clawtriage/clawtriage/claims"
)

// unreleased holds, by home folder, the claims that the store refused to take back.
// It belongs to the process, as the claims do: a Home is replaced when the config is edited.
var unreleased = struct {
	sync.Mutex
	byHome map[string][]pendingRelease
}{byHome: map[string][]pendingRelease{}}

type pendingRelease struct {
	lease  *claims.Lease
	reason string
}

// Acquire takes a claim. Give it back with [Home.Release].
func (h *Home) Acquire(ctx context.Context, req claims.Request) (*claims.Lease, error) {
	if err := h.RetryReleases(ctx); err != nil {
		return nil, err
	}
	return h.Claims.Acquire(ctx, req)
}

// Release gives a claim back, even if ctx has ended. The error matches claims.ErrFenced
// if its processes were not proven gone. After any other error this process still
// holds the claim, and [Home.RetryReleases] tries again.
func (h *Home) Release(ctx context.Context, lease *claims.Lease, reason string) error {
	err := lease.Release(ctx, reason)
	if err != nil && !errors.Is(err, claims.ErrFenced) {
		unreleased.Lock()
		defer unreleased.Unlock()
		unreleased.byHome[h.Dir] = append(unreleased.byHome[h.Dir], pendingRelease{lease, reason})
	}
	return err
}

// RetryReleases gives back the claims that the store refused earlier. Call it
// before waiting for a live claim, which may be one of these.
func (h *Home) RetryReleases(ctx context.Context) error {
	unreleased.Lock()
	pending := unreleased.byHome[h.Dir]
	delete(unreleased.byHome, h.Dir)
	unreleased.Unlock()

	var errs []error
	for _, p := range pending {
		// A fence is recorded in the claim, and reported from there.
		if err := h.Release(ctx, p.lease, p.reason); !errors.Is(err, claims.ErrFenced) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
