package queue

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/gofrs/flock"
)

func TestAWaitForTheLockEndsAndNamesTheHolder(t *testing.T) {
	q := newQueue(t)
	put(t, q, "a", job{})
	lock := flock.New(q.queueLock())
	ok(t, lock.Lock())
	defer unlock(lock)
	synctest.Test(t, func(t *testing.T) {
		_, err := q.Get("a")
		if want := fmt.Sprintf("process %d holds", os.Getpid()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	})
}
