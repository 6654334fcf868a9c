package alert

import (
	"slices"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestWhatIsToldIsToldOnce(t *testing.T) {
	t.Parallel()
	in := must(openclaw.Select(openclaw.Selector{}, osutil.Env{"HOME=" + t.TempDir()}))
	m, inc := memory{Since: time.Now().Add(-time.Second)}, incident.New("a", in.StateDir, time.Now())
	c := claims.Claim{ID: "c", Installation: in.StateDir, State: claims.Running, Owner: claims.Process{Liveness: boot.Alive}}
	expect := func(later time.Duration, want ...string) {
		t.Helper()
		var got []string
		for range 2 {
			s := scan{in: in, now: time.Now().Add(later), before: m, cursors: map[incident.ID]time.Time{}, told: map[string]bool{}}
			s.incidents([]incident.Incident{inc})
			s.claim(c)
			m.Cursors, m.Told = s.cursors, s.told
			for _, e := range s.events {
				got = append(got, e.Kind)
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("told %q, want %q", got, want)
		}
	}
	apply := func(events ...incident.Event) {
		for _, e := range events {
			if err := inc.Apply(e, "why"); err != nil {
				t.Fatal(err)
			}
		}
	}
	inc.Note("seen")
	expect(0)
	inc.SetReason("waiting")
	expect(0, diagnosed)
	expect(time.Hour, stuck)
	apply(incident.HandOff)
	expect(0, "handed-off")
	apply(incident.Requeue, incident.HandOff)
	expect(0)
	apply(incident.Retry, incident.Start, incident.Fail, incident.Retry)
	expect(0, "unrepaired")
	apply(incident.Resolve)
	expect(0, "resolved")
	c.Owner.Liveness = boot.Unknown
	expect(0, stuck)
	c.State = claims.Fenced
	expect(0, fenced)
}
