package remedy

import (
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// clearLocks waits for an error about a lock, since OpenClaw clears most dead ones by itself.
func clearLocks(s Situation) []Plan {
	if !s.isCausedBy(cause.StateLocked) && s.Crash.Cause != cause.StateLocked {
		return nil
	}
	var locks []snapshot.Change
	for _, path := range s.DeadLocks {
		locks = append(locks, snapshot.WholeChange(snapshot.Item{Kind: snapshot.Lock, Path: path, Real: path}, snapshot.Added))
	}
	return s.putBack(Plan{What: "clear dead locks", Evidence: "their holders are dead"}, locks)
}
