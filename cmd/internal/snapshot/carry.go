package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

// carryLogins puts today's logins into the state that is about to go back. An older token may have been
// rotated out, and using it would sign the user out. It runs with the Gateway stopped, before any move.
func (s *Store) carryLogins(ctx context.Context, r *Restore) (err error) {
	// Today's shared logins are the main agent's if the state database that comes back has no place for them.
	losesShared := slices.ContainsFunc(r.Moves, func(m Move) bool {
		isState := m.Database != "" && osutil.Resolve(m.Target) == osutil.Resolve(s.in.StatePath())
		return isState && (m.Staged == "" || len(statedb.Database{Path: m.Staged}.ReadLogins(ctx)) == 0)
	})
	for _, m := range r.Moves {
		if m.Staged == "" || (m.Database == "" && filepath.Base(m.Target) != statedb.LoginFile) {
			continue
		}
		// A migration moves the main agent's logins to the state database.
		own := statedb.Database{Path: filepath.Join(filepath.Dir(m.Target), "openclaw-agent.sqlite")}
		if m.Database != "" {
			own.Path = m.Target
		}
		logins := statedb.Carry{Own: own.ReadLogins(ctx), Shared: s.in.StateDatabase().ReadLogins(ctx)}
		if losesShared && strings.HasSuffix(filepath.ToSlash(filepath.Dir(m.Target)), "/agents/main/agent") {
			maps.Copy(logins.Shared, logins.Own)
			logins.Own = logins.Shared
		}
		if m.Database != "" {
			err = errors.Join(err, statedb.Database{Path: m.Staged}.CarryLogins(ctx, logins, own))
		} else if text, readErr := os.ReadFile(m.Staged); readErr == nil {
			err = errors.Join(err, queue.WriteFile(m.Staged, logins.Into(text)))
		}
	}
	return err
}

// swapRecords is the move of plugins' install records, which are rows of the state database at Target.
// Like a file, those that it replaces are set aside, and what was staged is gone afterwards.
func (m Move) swapRecords(ctx context.Context) error {
	var staged statedb.InstallRecords
	text, err := os.ReadFile(m.Staged)
	if err == nil {
		err = json.Unmarshal(text, &staged)
	}
	db := statedb.Database{Path: m.Target}
	if err == nil && !osutil.Present(m.Aside) {
		replaced := db.ReadInstallRecords(ctx)
		maps.DeleteFunc(replaced, func(id string, _ json.RawMessage) bool { return staged[id] == nil })
		text, _ = json.Marshal(replaced) // it was JSON a moment ago
		err = queue.WriteFile(m.Aside, text)
	}
	if err == nil {
		err = db.SetInstallRecords(ctx, staged)
	}
	if err != nil {
		return err
	}
	return os.Remove(m.Staged)
}
