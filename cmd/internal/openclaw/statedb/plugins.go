package statedb

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
)

// InstallRecords say, by a plugin's id, where it came from and in which folder it is.
type InstallRecords map[string]json.RawMessage

// recordStores read and write them, as of 2026.8 and before. OpenClaw works out the rest of its index anew.
var recordStores = []struct{ read, write string }{
	{
		`SELECT value_json -> '$.index.installRecords' FROM config_machine_state WHERE state_key = 'plugins.installedIndex'`,
		`UPDATE config_machine_state SET value_json = json_set(value_json, '$.index', json_object('installRecords', json(?)))
			WHERE state_key = 'plugins.installedIndex'`,
	},
	{`SELECT install_records_json FROM installed_plugin_index`, `UPDATE installed_plugin_index SET install_records_json = ?`},
}

func readRecords(ctx context.Context, db *sql.DB) (records InstallRecords, write string) {
	for _, store := range recordStores {
		if texts, _ := selectRows(ctx, db, scanText, store.read); len(texts) == 1 && json.Unmarshal([]byte(texts[0]), &records) == nil {
			return records, store.write
		}
	}
	return nil, ""
}

// ReadInstallRecords reads those of a state database. One that cannot be read has none.
func (d Database) ReadInstallRecords(ctx context.Context) (records InstallRecords) {
	_ = d.read(ctx, func(db *sql.DB) error { records, _ = readRecords(ctx, db); return nil })
	return records
}

// SetInstallRecords replaces some records of a database that nothing uses, and keeps the others.
func (d Database) SetInstallRecords(ctx context.Context, some InstallRecords) error {
	return d.write(ctx, func(db *sql.DB) error {
		records, write := readRecords(ctx, db)
		if records == nil {
			return errors.New("it has no records of installed plugins")
		}
		maps.Copy(records, some)
		text, err := json.Marshal(records)
		if err == nil {
			_, err = db.ExecContext(ctx, write, string(text))
		}
		return err
	})
}

// HasWorkshop reports that the Skill Workshop has proposed a skill.
func (d Database) HasWorkshop(ctx context.Context) (has bool) {
	_ = d.read(ctx, func(db *sql.DB) error { // a release without the table has none
		return db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM skill_workshop_proposals)`).Scan(&has)
	})
	return has
}
