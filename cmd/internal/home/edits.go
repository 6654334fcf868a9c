package home

import (
	"context"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

const (
	editPoll = 15 * time.Second
	// editRest lets an editor finish, since an emptied file is a valid config.
	editRest = 200 * time.Millisecond
)

// OnEdit calls changed at once, and then whenever the config file has been saved, until ctx ends.
func (h *Home) OnEdit(ctx context.Context, changed func()) {
	stamp := func() string { return osutil.Stamp(h.Path(configName)) }
	seen := stamp()
	changed()
	for range queue.Watch(ctx, editPoll, h.Dir) {
		if stamp() == seen {
			continue
		}
		for now := stamp(); now != seen && ctx.Err() == nil; now = stamp() {
			seen = now
			time.Sleep(editRest)
		}
		changed()
	}
}
