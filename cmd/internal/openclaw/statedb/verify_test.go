package statedb

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func openNew(t *testing.T, statements string) (Database, *sql.DB) {
	d := Database{Path: filepath.Join(t.TempDir(), "a.sqlite"), Kind: StateDatabase}
	db, err := sql.Open("sqlite", d.Path)
	if err == nil {
		db.SetMaxOpenConns(1)
		_, err = db.ExecContext(t.Context(), statements)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return d, db
}

func TestVerifyRefusesWhatOpenClawDoes(t *testing.T) {
	const tables = "CREATE TABLE a (id PRIMARY KEY); CREATE TABLE b (id REFERENCES a); INSERT INTO a VALUES (1);"
	for rows, isDamaged := range map[string]bool{"INSERT INTO b VALUES (1)": false, "INSERT INTO b VALUES (2)": true} {
		d, _ := openNew(t, tables+rows)
		if err := d.Verify(t.Context()); errors.Is(err, ErrCorrupt) != isDamaged || d.VerifyPages(t.Context()) != nil {
			t.Errorf("after %s: %v", rows, err)
		}
	}
}

func TestARollbackJournalIsHeeded(t *testing.T) {
	d, _ := openNew(t, `PRAGMA user_version = 1; PRAGMA cache_size = 1; CREATE TABLE a (text); BEGIN; PRAGMA user_version = 2;
		WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 200) INSERT INTO a SELECT zeroblob(4000) FROM n`)
	// The files as a writer that is killed now leaves them.
	left := Database{Path: filepath.Join(t.TempDir(), "left.sqlite")}
	if err := errors.Join(copyFile(left.Path, d.Path), copyFile(left.Path+"-journal", d.Path+"-journal")); err != nil {
		t.Fatal(err)
	}
	schema, err := left.Schema(t.Context())
	if _, kept := os.Stat(left.Path + "-journal"); schema != 1 || errors.Join(err, kept, left.VerifyPages(t.Context())) != nil {
		t.Errorf("schema %d: %v, %v, %v", schema, err, kept, left.VerifyPages(t.Context()))
	}
}
