package statedb

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// liveTables begin the names of the tables that tie a database to a running Gateway, its devices, or work to be done.
var liveTables = []string{
	"state_leases", "agent_database_leases", "gateway_", "device_", "node_pairing", "web_push", "apns_", "config_health",
	"delivery_queue", "channel_ingress", "worker_", "update_runs", "agent_integrity",
}

// bulkTables begin the names of those that hold conversations, and no credential or path that is followed.
var bulkTables = []string{"transcript_", "trajectory_", "session_", "memory_", "standing_", "audit_events", "sqlite_"}

// bookkeeping begins the names of those that any run of Doctor writes.
var bookkeeping = []string{
	"schema_meta", "config_", "diagnostic_", "agent_databases", "migration_", "installed_plugin_index", "sqlite_",
	"workspace_", "quarantined_", "audit_",
}

func isOneOf(table string, starts []string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(table, start) })
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func tables(ctx context.Context, db *sql.DB) ([]string, error) {
	return selectRows(ctx, db, scanText, `SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'`)
}

// write opens a database that nothing else uses.
func (d Database) write(ctx context.Context, write func(*sql.DB) error) error {
	if err := query(ctx, d.Path, "mode=rw&_pragma=secure_delete(1)&_pragma=busy_timeout(5000)", write); err != nil {
		return fmt.Errorf("write %s: %w", d.Path, err)
	}
	return nil
}

// Detach makes a private copy safe to run on: it empties the live tables, and passes the texts of the
// others through edit. A vault is a table or row of credentials.
func (d Database) Detach(ctx context.Context, edit func(column, value string, inVault bool) string) error {
	return d.write(ctx, func(db *sql.DB) error {
		all, err := tables(ctx, db)
		for _, table := range all {
			switch {
			case err != nil, isOneOf(table, bulkTables):
			case isOneOf(table, liveTables):
				_, err = db.ExecContext(ctx, "DELETE FROM "+quote(table))
			default:
				isVault := strings.Contains(table, "auth_profile_store") || strings.Contains(table, "oauth") || strings.Contains(table, "secret")
				err = editTable(ctx, db, table, func(column, value string) string {
					return edit(column, value, isVault || strings.Contains(value, `"profiles":`))
				})
			}
		}
		return err
	})
}

// editTable goes by value, as a table need have no row ids.
func editTable(ctx context.Context, db *sql.DB, table string, edit func(column, value string) string) error {
	columns, err := selectRows(ctx, db, scanText, `SELECT name FROM pragma_table_info(?) WHERE type = 'TEXT'`, table)
	for _, column := range columns {
		values, readErr := selectRows(ctx, db, scanText,
			fmt.Sprintf(`SELECT DISTINCT %[1]s FROM %[2]s WHERE typeof(%[1]s) = 'text'`, quote(column), quote(table)))
		if err = errors.Join(err, readErr); err != nil {
			break
		}
		var edits []string
		for _, value := range values {
			if edited := edit(column, value); edited != value {
				edits = append(edits, value, edited)
			}
		}
		if len(edits) > 0 {
			err = replaceValues(ctx, db, quote(table), quote(column), edits)
		}
	}
	return err
}

// replaceValues is given pairs of an old and a new value.
func replaceValues(ctx context.Context, db *sql.DB, table, column string, edits []string) error {
	_, err := db.ExecContext(ctx, `DROP TABLE IF EXISTS temp.edits; CREATE TEMP TABLE edits (old PRIMARY KEY, new)`)
	for pair := range slices.Chunk(edits, 2) {
		if err == nil {
			_, err = db.ExecContext(ctx, `INSERT INTO temp.edits VALUES (?, ?)`, pair[0], pair[1])
		}
	}
	if err == nil {
		_, err = db.ExecContext(ctx, fmt.Sprintf(`UPDATE OR REPLACE %[1]s SET %[2]s = (SELECT new FROM temp.edits WHERE old = %[1]s.%[2]s)
			WHERE %[2]s IN (SELECT old FROM temp.edits)`, table, column))
	}
	return err
}

// Digest hashes the rows of each table that holds the user's data. It is empty if the database cannot be read.
func (d Database) Digest(ctx context.Context) map[string]string {
	hashes := map[string]string{}
	_ = d.read(ctx, func(db *sql.DB) error {
		all, err := tables(ctx, db)
		for _, table := range all {
			if isOneOf(table, liveTables) || isOneOf(table, bookkeeping) {
				continue
			}
			sum := sha256.New()
			_, _ = selectRows(ctx, db, func(rows *sql.Rows) (struct{}, error) {
				names, _ := rows.Columns()
				cells := make([]any, len(names))
				for i := range cells {
					cells[i] = new(sql.RawBytes)
				}
				err := rows.Scan(cells...)
				// Each start writes the jobs that the config declares. A copy has another identity, which shifts their times.
				if i := slices.Index(names, "declaration_key"); i >= 0 && len(*cells[i].(*sql.RawBytes)) > 0 {
					return struct{}{}, err
				}
				for _, cell := range cells {
					sum.Write(append(*cell.(*sql.RawBytes), 0))
				}
				return struct{}{}, err
			}, "SELECT * FROM "+quote(table))
			hashes[table] = fmt.Sprintf("%x", sum.Sum(nil))
		}
		return err
	})
	return hashes
}
