package statedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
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
func ReadLeases(ctx context.Context, dir string) (leases []Lease, err error) {
	path := filepath.Join(dir, "managed-update-handoffs.sqlite")
	err = readDatabase(ctx, path, func(db *sql.DB) (err error) {
		leases, err = selectRows(ctx, db, func(rows *sql.Rows) (l Lease, err error) {
			err = rows.Scan(&l.Root, jsonColumn{&l})
			return l, err
		}, `SELECT install_root, payload_json FROM managed_update_handoffs`)
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return leases, nil
}
