package statedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"modernc.org/sqlite"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// maxCopy is the largest database, with its WAL, that is ever copied.
const maxCopy = 256 << 20

var (
	errChanging  = errors.New("it kept changing while it was read")
	errUnindexed = errors.New("it is held exclusively or was just restored, and is too large to read from a copy")
)

// Stamp changes whenever the database does. It opens nothing.
func (d Database) Stamp() string {
	path := osutil.Resolve(d.Path) // SQLite keeps the WAL beside a symlink's target
	return osutil.Stamp(path, path+"-wal")
}

// readDatabase gives read a view of the SQLite database at path, without
// creating or changing a file beside it. It may call read more than once. The
// error matches fs.ErrNotExist if there is no database.
func readDatabase(ctx context.Context, path string, read func(*sql.DB) error) error {
	path = osutil.Resolve(path)
	for range 3 {
		before := Database{Path: path}.Stamp()
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return osutil.ErrNotRegular
		}
		switch wal, _ := os.Stat(path + "-wal"); {
		case wal != nil && osutil.Exists(path+"-shm"):
			// SQLite's own locking gives a consistent view.
			return query(ctx, path, "mode=ro&readonly_shm=1&_pragma=busy_timeout(1000)", read)
		case wal == nil && osutil.Exists(path+"-journal"):
			// On network and VM file systems OpenClaw uses a rollback journal, which immutable would ignore.
			if err = query(ctx, path, "mode=ro&_pragma=busy_timeout(1000)", read); err != nil && info.Size() <= maxCopy {
				err = queryCopy(ctx, path, "-journal", read) // its writer has died
			}
		case wal != nil && wal.Size() > 0:
			// Reading this WAL would create its index. A restored backup looks so,
			// and so does a database in exclusive locking mode.
			if info.Size()+wal.Size() > maxCopy {
				return errUnindexed
			}
			err = queryCopy(ctx, path, "-wal", read)
		default:
			// mode=ro would create the WAL and its index.
			err = query(ctx, path, "immutable=1", read)
		}
		if (Database{Path: path}).Stamp() == before {
			return err
		}
	}
	return errChanging
}

func fileURL(path, options string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}).String()
}

func query(ctx context.Context, path, options string, read func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", fileURL(path, options))
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	if err := db.PingContext(ctx); err != nil {
		return err
	}
	return read(db)
}

func queryCopy(ctx context.Context, path, journal string, read func(*sql.DB) error) error {
	dir, err := os.MkdirTemp("", "clawtriage-db-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	private := filepath.Join(dir, "copy.sqlite")
	for _, side := range []string{"", journal} {
		if err := copyFile(private+side, path+side); err != nil {
			return fmt.Errorf("copy it for reading: %w", err)
		}
	}
	return query(ctx, private, "", read)
}

func copyFile(to, from string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Close())
}

// selectRows runs a query and scans each row with scan. A table that does not
// exist has no rows, since OpenClaw creates some on first use.
func selectRows[T any](ctx context.Context, db *sql.DB, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		if strings.Contains(err.Error(), "no such table") {
			return nil, nil
		}
		if strings.Contains(err.Error(), "no such column") {
			return nil, fmt.Errorf("%w: %w", ErrUnknownSchema, err)
		}
		return nil, err
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		row, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// readRows is readDatabase for one selectRows.
func readRows[T any](ctx context.Context, path string, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	var all []T
	err := readDatabase(ctx, path, func(db *sql.DB) (err error) {
		all, err = selectRows(ctx, db, scan, query, args...)
		return err
	})
	return all, err
}

// Locked reports an error that came from another process using the database, and so may pass.
func Locked(err error) bool {
	const busy, locked, recovering = 5, 6, 15 // SQLite's primary result codes
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return slices.Contains([]int{busy, locked, recovering}, e.Code()&0xff)
	}
	return errors.Is(err, errChanging) || errors.Is(err, errUnindexed)
}

func scanText(rows *sql.Rows) (text string, err error) {
	err = rows.Scan(&text)
	return text, err
}
