package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// queueTask queues a task with no time to spend, which claims its folder but launches nothing.
func queueTask(t *testing.T) (*Runner, task.ID) {
	env := osutil.Env{"HOME=" + t.TempDir()}
	h, err := home.Open(env)
	noError(t, err)
	in, err := openclaw.Select(openclaw.Selector{}, env)
	noError(t, err)
	r := New(h, in)
	queued, err := r.Store.Create(task.NewID(), in, task.Spec{Goal: "goal", Dir: t.TempDir(), Detached: true})
	noError(t, err)
	return r, queued.ID
}

func TestRefusedReleaseIsReportedAndRetried(t *testing.T) {
	r, id := queueTask(t)
	db, stopped := r.Home.Path("claims.db"), false
	// Once the folder is claimed, the operator stops the task and the claim store breaks.
	r.Store.Echo = func(_ task.ID, line task.Line) {
		if stopped || (!strings.HasPrefix(line.Text, "running") && !strings.HasPrefix(line.Text, "planning")) {
			return
		}
		stopped = true
		noError(t, os.Rename(db, db+".good"))
		noError(t, os.WriteFile(db, []byte("not a database"), 0o600))
		_, err := r.Store.Steer(id, task.Order{Event: task.Stop, By: "the test"})
		noError(t, err)
	}
	if _, err := r.work(t.Context(), id); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("the refused release was reported as %v", err)
	}
	noError(t, os.Rename(db+".good", db))
	noError(t, r.Run(t.Context(), nil))
	all, err := r.Home.Claims.List(t.Context(), time.Time{})
	if err != nil || len(all) != 1 || all[0].State.Open() {
		t.Errorf("the folder is still claimed: %+v, %v", all, err)
	}
}

func TestSettleKeepsErrorsThatItCannotExplain(t *testing.T) {
	for _, explained := range []error{context.Canceled, fatalError{errors.New("no agent")}} {
		r, id := queueTask(t)
		w := &worker{Runner: r, id: id, in: r.In}
		err := w.settle(t.Context(), errors.Join(explained, fs.ErrPermission))
		if !errors.Is(err, fs.ErrPermission) || errors.Is(err, explained) {
			t.Errorf("%v: got %v", explained, err)
		}
	}
}

func TestEscalatedTaskWithoutQuestionIsDamaged(t *testing.T) {
	r, id := queueTask(t)
	_, err := r.Store.Change(id, func(t *task.Task) error { t.State = task.Escalated; return nil })
	noError(t, err)
	if err := r.Run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "no question") {
		t.Errorf("got %v", err)
	}
}
