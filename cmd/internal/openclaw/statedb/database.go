// Package statedb reads OpenClaw's SQLite databases, and creates or changes no file beside them.
// It writes only to a private copy, or to one whose Gateway is stopped.
package statedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"

	"modernc.org/sqlite"
)

// A Kind names a family of databases that share a schema.
type Kind string

// The databases whose schema a release declares. Those of plugins have no kind.
const (
	StateDatabase Kind = "state"
	AgentDatabase Kind = "agent"
)

// Schemas are the newest schema of each kind that a release can read.
type Schemas map[Kind]int

// A Database is one SQLite database of an installation.
type Database struct {
	Path string
	Kind Kind
}

// ErrCorrupt means that SQLite finds a database damaged.
var ErrCorrupt = errors.New("the database is damaged")

// Schema reads the database's schema version. The error may match ErrCorrupt or fs.ErrNotExist.
func (d Database) Schema(ctx context.Context) (schema int, err error) {
	err = d.read(ctx, func(db *sql.DB) error {
		// For five minutes after an update from 2026.9.2, only this row has the true one.
		var content int
		_ = db.QueryRowContext(ctx, `SELECT value_json FROM config_machine_state WHERE state_key = 'state.schema.contentVersion'`).Scan(&content)
		err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&schema)
		schema = max(schema, content)
		return err
	})
	return schema, err
}

// Verify makes the checks that OpenClaw does: of pages, indexes and, in its own databases, references.
// The error may match ErrCorrupt or fs.ErrNotExist.
func (d Database) Verify(ctx context.Context) error {
	if d.Kind == "" {
		return d.VerifyPages(ctx)
	}
	if err := d.verify(ctx, "PRAGMA integrity_check(1)"); err != nil {
		return err
	}
	return d.verify(ctx, "SELECT 'a reference is broken' FROM pragma_foreign_key_check LIMIT 1")
}

// VerifyPages is the quick part of Verify.
func (d Database) VerifyPages(ctx context.Context) error {
	return d.verify(ctx, "PRAGMA quick_check(1)")
}

func (d Database) verify(ctx context.Context, query string) error {
	verdicts, err := readRows(ctx, d.Path, scanText, query)
	if err == nil && len(verdicts) > 0 && verdicts[0] != "ok" {
		err = ErrCorrupt // a verdict may quote a row
	}
	return d.readError(err)
}

// CopyTo writes the database as of one moment, with what its WAL holds, to a file that needs no WAL.
func (d Database) CopyTo(ctx context.Context, path string) error {
	return d.read(ctx, func(db *sql.DB) error {
		_ = os.Remove(path) // an earlier try's
		conn, err := db.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		return conn.Raw(func(driver any) error {
			backup, err := driver.(interface {
				NewBackup(string) (*sqlite.Backup, error)
			}).NewBackup(fileURL(path, ""))
			if err != nil {
				return err
			}
			_, err = backup.Step(-1) // all pages, in one read transaction
			return errors.Join(err, backup.Finish())
		})
	})
}

func (d Database) read(ctx context.Context, read func(*sql.DB) error) error {
	return d.readError(readDatabase(ctx, d.Path, read))
}

// readError names the database in an error, if there is one, and makes damage match ErrCorrupt.
func (d Database) readError(err error) error {
	const corrupt, notADatabase = 11, 26 // SQLite's primary result codes
	if e, ok := errors.AsType[*sqlite.Error](err); ok && slices.Contains([]int{corrupt, notADatabase}, e.Code()&0xff) {
		err = ErrCorrupt
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", d.Path, err)
	}
	return nil
}
