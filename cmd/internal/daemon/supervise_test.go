package daemon

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestHeartbeatOutwaitsALongPassButNotAFailure(t *testing.T) {
	dir := t.TempDir()
	// Such a URL is refused with a warning before any request, which shows that a beat was due.
	if err := os.WriteFile(filepath.Join(dir, "config.json5"), []byte(`{heartbeat: {url: "no URL"}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	env := osutil.Env{"HOME=" + dir, home.Variable + "=" + dir}
	h, homeErr := home.Open(env)
	in, err := openclaw.Select(openclaw.Selector{}, env)
	if err := errors.Join(homeErr, err); err != nil {
		t.Fatal(err)
	}
	for _, fault := range []error{errors.New("broken"), nil} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithTimeout(t.Context(), firstPassWait+2*time.Second)
			defer stop()
			beat := false
			r := &repair.Runner{Home: h, In: in, Tell: func(event.Item) { beat = true }}
			repeatAll(ctx, newTeller(r, QuietRepeats).supervise([]duty{
				{run: func(ctx context.Context) error { <-ctx.Done(); return nil }},
				{run: func(context.Context) error { return fault }},
			}), func(string) {})
			if beat != (fault == nil) {
				t.Errorf("with the fault %v, beat = %t", fault, beat)
			}
		})
	}
}
