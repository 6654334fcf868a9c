package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// closeTime is how long a process gets to let go of a database. Our own other runs read one for a moment.
const closeTime = 3 * time.Second

// guard refuses a swap that would replace a database in use, or leave old code on newer state.
// It runs with the Gateway stopped, and judges the files as they are, whatever the plan assumed.
func (s *Store) guard(ctx context.Context, r *Restore) error {
	// Where each of OpenClaw's databases will come from; "" if it will be gone.
	after := map[statedb.Database]string{}
	for _, db := range s.in.CoreDatabases() {
		db.Path = osutil.Resolve(db.Path)
		after[db] = db.Path
	}
	for _, m := range r.pending() {
		if m.Kind != Database || m.isDone() {
			continue
		}
		if err := awaitClosed(ctx, m.Target); err != nil {
			return err
		}
		if m.Database != "" {
			after[statedb.Database{Path: m.Target, Kind: m.Database}] = m.Staged
		}
	}
	newCode := r.After.Version != "" && r.After.Version != r.Before.Version
	mayBeOlder := newCode && !isNewer(r.After.Version, r.Before.Version)
	if !newCode && !r.Has(State) {
		return nil
	}
	for db, source := range after {
		schema, err := statedb.Database{Path: source}.Schema(ctx)
		reads, declared := r.After.Reads[db.Kind]
		switch {
		case source == "", errors.Is(err, fs.ErrNotExist):
		case err == nil && declared && schema > reads:
			return fmt.Errorf("OpenClaw %s reads schema %d, and %s would have %d, so nothing was restored",
				r.After.Version, reads, db.Path, schema)
		case mayBeOlder && (err != nil || !declared):
			return fmt.Errorf("nothing shows that OpenClaw %s can read %s, so nothing was restored", r.After.Version, db.Path)
		}
	}
	if mayBeOlder {
		if who := s.WhoElseBreaks(ctx, r.After.Version, r.After.Reads, r.After.Root, r.Before.Root); who != "" {
			return fmt.Errorf("%s cannot come back: %s", r.After.Version, who)
		}
	}
	return nil
}

// checkBuild refuses code or state that was chosen for another version than is installed now.
func (r *Restore) checkBuild() error {
	installed := openclaw.Program{Root: r.Before.Root}.Package().Version
	if installed != "" && installed != r.Before.Version && (r.Has(Code) || r.Has(State)) {
		return fmt.Errorf("OpenClaw %s has been installed since, so nothing was changed", installed)
	}
	return nil
}

func awaitClosed(ctx context.Context, path string) error {
	var pid int
	isClosed := func() bool {
		var open bool
		pid, open = osutil.OpenedBy(path)
		return !open
	}
	if !osutil.Poll(ctx, closeTime, isClosed) {
		return fmt.Errorf("pid %d has %s open, so nothing was restored; stop that process and try again", pid, path)
	}
	return nil
}
