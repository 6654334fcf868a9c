package event

import "sync"

// Deferred returns a Tell that keeps its items until flush passes them on. Use it
// under a lock, and flush after unlocking: a blocked terminal must hold up no other process.
func (t Tell) Deferred() (keep Tell, flush func()) {
	var (
		mu   sync.Mutex
		kept []Item
	)
	keep = func(item Item) {
		mu.Lock()
		defer mu.Unlock()
		kept = append(kept, item)
	}
	return keep, func() {
		mu.Lock()
		items := kept
		kept = nil
		mu.Unlock()
		for _, item := range items {
			t(item)
		}
	}
}
