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
	note := func(name string, stage Stage, err error) Duty {
		return Duty{Stage: stage, Run: func(context.Context) error {
			mu.Lock()
			defer mu.Unlock()
			order = append(order, name)
			return err
		}}
	}
	first, last := errors.New("first"), errors.New("last")
	err := Once(t.Context(), []Duty{note("after", After, last), note("main", Main, nil), note("watch", WatchOnly, nil), note("before", Before, first)})
	if want := []string{"before", "main", "after"}; !slices.Equal(order, want) || !errors.Is(err, first) || !errors.Is(err, last) {
		t.Errorf("ran %q with error %v, want %q and both errors", order, err, want)
	}
}

func TestAlongsideRunsDuringALongDutyAndAgainAfterIt(t *testing.T) {
	ran, runs := make(chan struct{}), 0
	err := Once(t.Context(), []Duty{
		{Run: func(context.Context) error { <-ran; return nil }},
		{Stage: Alongside, Run: func(context.Context) error {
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

func TestWatchTellsALastingFaultOnce(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	results := []error{errors.New("a"), errors.New("a"), nil, errors.New("a")}
	var told []string
	Watch(ctx, []Duty{{Every: time.Millisecond, Run: func(context.Context) error {
		if len(results) == 0 {
			stop()
			return nil
		}
		err := results[0]
		results = results[1:]
		return err
	}}}, func(fault string) { told = append(told, fault) })
	if !slices.Equal(told, []string{"a", "a"}) {
		t.Errorf("told %q", told)
	}
}

func TestRelayLetsAPassEndBeforeItsReliefBegins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), 2*time.Hour)
		defer stop()
		var passes []string
		taking := func(name string, d time.Duration) []Duty {
			return []Duty{{Run: func(ctx context.Context) error {
				time.Sleep(d)
				passes = append(passes, fmt.Sprint(name, " ", ctx.Err()))
				return nil
			}}}
		}
		Relay(ctx, func(yield func([]Duty) bool) {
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
