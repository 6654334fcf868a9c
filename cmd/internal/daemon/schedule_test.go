package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnceKeepsTheStagesAndEveryError(t *testing.T) {
	var mu sync.Mutex
	var order []string
	note := func(name string, when stage, err error) duty {
		return duty{stage: when, run: func(context.Context) error {
			mu.Lock()
			defer mu.Unlock()
			order = append(order, name)
			return err
		}}
	}
	first, last := errors.New("first"), errors.New("last")
	err := runOnce(t.Context(), []duty{note("after", after, last), note("main", parallel, nil), note("watch", watchOnly, nil), note("before", before, first)})
	if want := []string{"before", "main", "after"}; !slices.Equal(order, want) || !errors.Is(err, first) || !errors.Is(err, last) {
		t.Errorf("ran %q with error %v, want %q and both errors", order, err, want)
	}
}

func TestAlongsideRunsDuringALongDutyAndAgainAfterIt(t *testing.T) {
	ran, runs := make(chan struct{}), 0
	err := runOnce(t.Context(), []duty{
		{run: func(context.Context) error { <-ran; return nil }},
		{stage: alongside, run: func(context.Context) error {
			if runs++; runs == 1 {
				close(ran)
			}
			return nil
		}},
	})
	if err != nil || runs < 2 {
		t.Errorf("%d runs, error %v", runs, err)
	}
}

func TestWatchTellsALastingFaultOnceAndBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		var results []error
		for draft := range 7 {
			results = append(results, fmt.Errorf("a .tmp-%d", draft))
		}
		results = append(results, nil, results[0])
		var told []string
		var gaps []int
		last := time.Now()
		repeatAll(ctx, []duty{{every: time.Second, run: func(context.Context) error {
			gaps, last = append(gaps, int(time.Since(last).Seconds())), time.Now()
			if len(results) == 0 {
				stop()
				return nil
			}
			err := results[0]
			results = results[1:]
			return err
		}}}, func(fault string) { told = append(told, fault) })
		if !slices.Equal(told, []string{"a .tmp-0", "a .tmp-0"}) {
			t.Errorf("told %q", told)
		}
		if !slices.Equal(gaps[1:8], []int{10, 20, 40, 80, 160, 300, 300}) || gaps[9] != 10 {
			t.Errorf("seconds between passes: %v", gaps)
		}
	})
}

func TestAPassEndsBeforeItsReplacementBegins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), 2*time.Hour)
		defer stop()
		var passes []string
		taking := func(name string, d time.Duration) []duty {
			return []duty{{run: func(ctx context.Context) error {
				time.Sleep(d)
				passes = append(passes, fmt.Sprint(name, " ", ctx.Err()))
				return nil
			}}}
		}
		repeatNewest(ctx, func(yield func([]duty) bool) {
			yield(taking("old", time.Hour))
			time.Sleep(time.Minute)
			yield(taking("skipped", 0))
			time.Sleep(time.Minute)
			yield(taking("new", 40*time.Minute))
		}, func(fault string) { t.Error(fault) })
		if want := []string{"old <nil>", "new <nil>", "new context deadline exceeded"}; !slices.Equal(passes, want) {
			t.Errorf("passes = %q, want %q", passes, want)
		}
	})
}
