package claims

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/boot"
)

// Invariant 1.
func TestWhatConflicts(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	acquire(t, s, main)
	acquire(t, s, Request{Resources: []string{"folder", "caf\xe9"}})
	_ = conflictOf(t, s, Request{Installation: "main"})
	_ = conflictOf(t, s, Request{Installation: "other", Resources: []string{"x", "package"}})
	_ = conflictOf(t, s, Request{Resources: []string{"folder"}})
	_ = conflictOf(t, s, Request{Resources: []string{"caf\xe9"}})
	acquire(t, s, Request{Installation: "other", Resources: []string{"x"}})
	acquire(t, s, Request{Resources: []string{"another folder"}})
	_, err := s.Acquire(ctx, Request{})
	wantError(t, err, "needs an installation or a resource")
}

func TestLookingCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "home")
	s := Open(dir, Options{})
	if list := must(s.List(ctx, time.Time{})); list == nil || len(list)+len(must(s.Reclaim(ctx))) > 0 {
		t.Errorf("List = %#v", list)
	}
	ok(s.Check(ctx))
	_, err := s.Release(ctx, "abc")
	wantError(t, err, "no open claim")
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder was created: %v", err)
	}
}

func TestLaunchesInSequence(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	lease, self := acquire(t, s, main), must(boot.Self())
	for range maxHistory/2 + 1 {
		launch := must(lease.NewLaunch())
		ok(lease.Begin(ctx, launch, self))
		if c := lease.Claim(); c.Proof != ProofNone || !c.Emptied.IsZero() {
			t.Fatalf("an earlier proof stands for a new launch: %+v", c)
		}
		_, err := lease.NewLaunch() // invariant 1
		wantError(t, err, `"launch" is not allowed in state "running"`)
		ok(launch.WriteReceipt(ProofStrong))
		must(lease.End(ctx))
		wantError(t, lease.Begin(ctx, launch, self), "its own ticket")
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	ok(lease.Release(cancelled, "done"))
	ok(lease.Release(ctx, "again"))
	wantError(t, lease.CountAttempt(ctx), "no longer held")
	c := must(s.List(ctx, time.Time{}))[0]
	if c.State != Released || c.Proof != ProofStrong || len(c.History) != maxHistory || c.History[0].To != Reserved || c.lastReason() != "done" {
		t.Errorf("%+v", c)
	}
	if left := s.files(func(ID) bool { return true }); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// Invariant 2: the owner's word does not end a claim either.
func TestReleaseWithoutReceiptFences(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	acquire(t, s, Request{Installation: "busy"})
	lease, keeper := acquire(t, s, main), newActor(t, s)
	ok(lease.Begin(ctx, must(lease.NewLaunch()), must(boot.Of(keeper.cmd.Process.Pid))))
	keeper.kill()
	released := lease.Release(ctx, "done")
	_, launched := lease.NewLaunch()
	for _, err := range []error{released, launched, lease.CountAttempt(ctx), lease.Release(ctx, "again")} {
		if !errors.Is(err, ErrFenced) {
			t.Errorf("got %v, want ErrFenced", err)
		}
	}
	if c := conflictOf(t, s, Request{Installation: "busy", Resources: main.Resources}); c.Live() {
		t.Errorf("a fence was reported as worth waiting for: %v", c)
	}
	must(s.Release(ctx, lease.ID())) // the owner lives, but has let go
}

func TestAcquireGivesUpWhenCancelled(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	unlock := must(lockStore(ctx, s.lockPath(), true))
	brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	if _, err := s.Acquire(brief, main); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	unlock()
	acquire(t, s, main)
}

// settle stores n released claims of the given age.
func settle(s *Store, n int, age time.Duration) {
	self := must(boot.Self())
	ok(s.update(ctx, func(t *txn) error {
		for range n {
			r := newRecord(main, self)
			ok(r.apply(onRelease, "done"))
			r.Created = r.Created.Add(-age)
			r.History[1].Time = r.Created
			ok(t.put(r))
		}
		return nil
	}))
}

func TestPrune(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	open := acquire(t, s, main).ID()
	count := func(since time.Time) int {
		list := must(s.List(ctx, since))
		if !slices.ContainsFunc(list, func(c Claim) bool { return c.ID == open }) ||
			!slices.IsSortedFunc(list, func(a, b Claim) int { return b.Created.Compare(a.Created) }) {
			t.Fatal("the list is out of order, or lacks the open claim")
		}
		return len(list) - 1
	}
	settle(s, 300, 48*time.Hour)
	if all, recent := count(time.Time{}), count(time.Now()); all != 300 || recent != 0 {
		t.Errorf("of old claims %d were kept, and %d listed as recent", all, recent)
	}
	ids := []ID{open, "unknown"}
	for _, c := range must(s.List(ctx, time.Time{}))[6:] {
		ids = append(ids, c.ID)
	}
	ok(os.WriteFile(s.ownerLock(ids[2]), nil, 0o600))
	ok(s.Prune(ctx, ids))
	if all, files := count(time.Time{}), s.files(func(ID) bool { return true }); all != 5 || !slices.Equal(files, []string{s.ownerLock(open)}) {
		t.Errorf("%d claims were kept, and the files %q", all, files)
	}
	ok(s.Check(ctx))
}

func TestJSONShape(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	id := acquire(t, s, main).ID()
	data := string(must(json.Marshal(must(s.List(ctx, time.Time{})))))
	for _, want := range []string{
		`"id":"` + string(id), `"installation":"main","bootId":"` + must(boot.Self()).BootID, `"state":"reserved"`,
		`"owner":{`, `"liveness":"alive"},"keeper":{`, `"pid":0`, `"history":[{`,
	} {
		if !strings.Contains(data, want) {
			t.Errorf("no %s in %s", want, data)
		}
	}
}

func BenchmarkAcquireRelease(b *testing.B) {
	for _, settled := range []int{0, 10_000} {
		b.Run(fmt.Sprint(settled, " settled"), func(b *testing.B) {
			s := Open(b.TempDir(), Options{})
			ok(acquire(b, s, main).Release(ctx, "done"))
			settle(s, settled, 0)
			for b.Loop() {
				ok(must(s.Acquire(ctx, main)).Release(ctx, "done"))
			}
		})
	}
}

func BenchmarkIdleReclaim(b *testing.B) {
	s := Open(b.TempDir(), Options{})
	ok(acquire(b, s, main).Release(ctx, "done"))
	settle(s, 1000, 0)
	for b.Loop() {
		must(s.Reclaim(ctx))
	}
}
