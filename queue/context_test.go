package queue

import (
	"context"
	"errors"
	"testing"
	"time"
)

type counter struct{ N int }

func (counter) Settled() bool { return false }

func TestContextEndsOnlyWaits(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	q := New[counter](t.TempDir(), 1)
	add := func(grace time.Duration) error {
		_, err := q.WithContext(ctx, grace).Update("a", func(c *counter, _ bool) error { c.N++; return nil })
		return err
	}
	if err := add(0); err != nil {
		t.Fatalf("a free lock was not taken: %v", err)
	}
	patient := make(chan error)
	err := q.writing(func() error {
		go func() { patient <- add(time.Minute) }()
		return add(20 * time.Millisecond)
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a wait past the grace gave %v", err)
	}
	if err := <-patient; err != nil {
		t.Errorf("a wait within the grace gave %v", err)
	}
	if c, err := q.Get("a"); err != nil || c.N != 2 {
		t.Errorf("got %+v, %v", c, err)
	}
}
