package retention

import (
	"slices"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAYearLater(t *testing.T) {
	env := osutil.Env{"HOME=" + t.TempDir()}
	h, err := home.Open(env)
	ok(t, err)
	in, err := openclaw.Select(openclaw.Selector{}, env)
	ok(t, err)
	store, ctx := incident.Open(h), t.Context()
	for _, id := range []string{"done", "open", "attempted", "claimed"} {
		_, err := store.Update(id, func(inc *incident.Incident, _ bool) error {
			if *inc = incident.New(incident.ID(id), in.StateDir, time.Now()); id == "open" {
				return nil
			}
			return inc.Apply(incident.Dismiss, "test")
		})
		ok(t, err)
		lease, err := h.Claims.Acquire(ctx, claims.Request{Installation: in.StateDir, Subject: id})
		ok(t, err)
		if id == "attempted" {
			ok(t, lease.CountAttempt(ctx))
		}
		if id != "claimed" {
			ok(t, lease.Release(ctx, "test"))
		}
	}
	ok(t, pass{home: h, in: in, now: time.Now().AddDate(1, 0, 0)}.incidentsAndClaims(ctx))
	// As if it had been retried since it was listed.
	ok(t, store.Prune("open"))

	left, err := h.Claims.List(ctx, time.Time{})
	ok(t, err)
	var subjects []string
	for _, c := range left {
		subjects = append(subjects, c.Subject)
	}
	ids, err := store.IDs()
	ok(t, err)
	if !slices.Equal(subjects, []string{"claimed", "attempted", "open"}) || !slices.Equal(ids, []string{"claimed", "open"}) {
		t.Errorf("claims of %q and incidents %q are left", subjects, ids)
	}
}
