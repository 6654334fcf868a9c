package statedb

import (
	"database/sql"
	"maps"
	"path/filepath"
	"testing"
)

func TestADigestHoldsTheUsersJobsAndNotThoseThatEachStartWrites(t *testing.T) {
	d := Database{Path: filepath.Join(t.TempDir(), "openclaw.sqlite")}
	after := func(statement string) map[string]string {
		err := query(t.Context(), d.Path, "mode=rwc", func(db *sql.DB) error {
			_, err := db.ExecContext(t.Context(), statement)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		return d.Digest(t.Context())
	}
	first := after(`CREATE TABLE cron_jobs (declaration_key, job_json); INSERT INTO cron_jobs VALUES ('heartbeat:main', 1), (NULL, 1)`)
	if !maps.Equal(first, after(`UPDATE cron_jobs SET job_json = 2 WHERE declaration_key NOT NULL`)) {
		t.Error("a declared job counts")
	}
	if maps.Equal(first, after(`UPDATE cron_jobs SET job_json = 2`)) {
		t.Error("the user's job does not count")
	}
}
