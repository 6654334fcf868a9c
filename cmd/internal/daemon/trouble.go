package daemon

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/daemon/retention"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/alert"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// Repeats says whether trouble that was already told is printed again.
type Repeats int

// A person or a script is told every time. A scheduler would turn that into a mail for each run.
const (
	PrintRepeats Repeats = iota
	QuietRepeats
)

// ErrAlreadyTold is joined to the error of a run that has nothing new to print.
var ErrAlreadyTold = errors.New("this trouble was already told")

// A teller tells of trouble of our own, and of the failures that it keeps out of the stores.
type teller struct {
	*repair.Runner
	repeats  Repeats
	unstored *alert.Unstored
	takingIn sync.Mutex
}

func newTeller(r *repair.Runner, repeats Repeats) *teller {
	return &teller{Runner: r, repeats: repeats, unstored: alert.NewUnstored(r.Home, r.In)}
}

// takeIn files new failures, with the reserve's space if need be. One that cannot be filed is told from memory.
func (t *teller) takeIn(ctx context.Context) {
	t.takingIn.Lock()
	defer t.takingIn.Unlock()
	err := t.Look(ctx)
	if err == nil || ctx.Err() != nil {
		return
	}
	inc, found := intake.Unstored(ctx, t.Home, t.In.Reload())
	if found && retention.IsFull(err) && retention.GiveUpReserve(t.Home) {
		_ = t.Look(ctx) // what matters is whether the failure was filed
		inc, found = intake.Unstored(ctx, t.Home, t.In.Reload())
	}
	if !found {
		return
	}
	t.unstored.Failure(ctx, inc)
	if t.firstPrint(string(inc.ID), alert.UnstoredRepeat) || t.repeats == PrintRepeats {
		t.Tell(event.Item{Kind: event.Diagnosed, Incident: inc})
	}
}

// firstPrint reports whether key has not been printed within the span of again, and notes that it now is.
func (t *teller) firstPrint(key string, again time.Duration) bool {
	marks := t.Home.Marks(t.In)
	key = "printed " + key
	if marks.Within(key, again) {
		return false
	}
	marks.Set(key, time.Now())
	return true
}

// alert sends one alert for the trouble, unless that was done within a day. It returns the trouble's key.
func (t *teller) alert(ctx context.Context, err error) (key string) {
	text := err.Error()
	// A full disk fails one write after another, and is one trouble.
	if full := retention.CheckSpace(ctx, t.Home); full != nil {
		text = full.Error()
	}
	key = troubleKey(text)
	t.unstored.Trouble(ctx, key, text)
	return key
}

// forgetTold forgets what was told, so that trouble that comes back is told at once.
func (t *teller) forgetTold() { t.Home.Marks(t.In).Clear() }

// varying matches what differs between two reports of one trouble: ids, times and the names of drafts.
var varying = lazyregexp.MustCompile(`[[:alnum:]]*[0-9][[:alnum:]]*`)

// troubleKey is the same for each report of one trouble.
func troubleKey(text string) string {
	lines := strings.Split(varying.ReplaceAllString(text, "#"), "\n")
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n")
}
