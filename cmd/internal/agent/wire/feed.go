package wire

import (
	"io"
	"sync"
)

// A Feed is a pipe whose writer never waits, since the agent may be gone.
type Feed struct {
	ready  *sync.Cond
	data   []byte
	closed bool
}

// NewFeed returns an empty feed.
func NewFeed() *Feed { return &Feed{ready: sync.NewCond(new(sync.Mutex))} }

func (f *Feed) change(do func()) {
	f.ready.L.Lock()
	defer f.ready.L.Unlock()
	if !f.closed {
		do()
		f.ready.Broadcast()
	}
}

// Send adds data, unless the feed is closed.
func (f *Feed) Send(data []byte) { f.change(func() { f.data = append(f.data, data...) }) }

// Close lets the reader end once it has read all.
func (f *Feed) Close() { f.change(func() { f.closed = true }) }

func (f *Feed) Write(p []byte) (int, error) {
	f.Send(p)
	return len(p), nil
}

func (f *Feed) Read(p []byte) (int, error) {
	f.ready.L.Lock()
	defer f.ready.L.Unlock()
	for len(f.data) == 0 {
		if f.closed {
			return 0, io.EOF
		}
		f.ready.Wait()
	}
	n := copy(p, f.data)
	f.data = f.data[n:]
	return n, nil
}
