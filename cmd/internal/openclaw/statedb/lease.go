package statedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A Lease is the hold that OpenClaw's updater or triage has on a package.
type Lease struct {
	Root    string `json:"-"`
	Version int
	Process // the first payload format
	Helper  Process
	Runner  Process `json:"executor"`
	Action  struct{ Kind string }
}

// ReadLeases reads the leases that OpenClaw keeps in a temporary folder.
func ReadLeases(ctx context.Context, dir string) ([]Lease, error) {
	path := filepath.Join(dir, "managed-update-handoffs.sqlite")
	leases, err := readRows(ctx, path, func(rows *sql.Rows) (l Lease, err error) {
		err = rows.Scan(&l.Root, jsonColumn{&l})
		return l, err
	}, `SELECT install_root, payload_json FROM managed_update_handoffs`)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return leases, nil
}

// LastWroteLease reports that the last write to a state database only renewed a lease.
func (d Database) LastWroteLease(ctx context.Context) bool {
	var renewed int64
	_ = d.read(ctx, func(db *sql.DB) error { // a release without leases renews none
		return db.QueryRowContext(ctx, `SELECT max(updated_at) FROM state_leases`).Scan(&renewed)
	})
	return osutil.ModTime(osutil.Resolve(d.Path)+"-wal").Sub(time.UnixMilli(renewed)).Abs() < time.Second
}
