package statedb

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A loginStore is a place where some release keeps model logins.
type loginStore struct{ table, column, where string }

var loginStores = []loginStore{
	{"auth_profile_store", "store_json", "true"},
	{"auth_profile_stores", "store_json", "true"},
	{"config_machine_state", "value_json", "state_key = 'authProfiles.store'"},
}

// LoginFile is where releases before 2026.6 keep an agent's logins, beside the place of its database.
const LoginFile = "auth-profiles.json"

// Logins are model logins by name, such as anthropic:default. Their fields differ by provider and release.
type Logins map[string]map[string]json.RawMessage

func (s loginStore) read(ctx context.Context, db *sql.DB) []string {
	texts, _ := selectRows(ctx, db, scanText, fmt.Sprintf("SELECT %s FROM %s WHERE %s", s.column, s.table, s.where))
	return texts
}

// ReadLogins reads those in a database, and in the file beside it. What cannot be read has none.
func (d Database) ReadLogins(ctx context.Context) Logins {
	file, _ := osutil.ReadText(filepath.Join(filepath.Dir(d.Path), LoginFile), maxSessionFile)
	texts := []string{string(file)}
	_ = d.read(ctx, func(db *sql.DB) error {
		for _, store := range loginStores {
			texts = append(texts, store.read(ctx, db)...)
		}
		return nil
	})
	all := Logins{}
	for _, text := range texts {
		var store struct{ Profiles Logins }
		_ = json.Unmarshal([]byte(text), &store)
		maps.Copy(all, store.Profiles)
	}
	return all
}

// rotating are the fields of a login that a refresh or a new key changes.
var rotating = []string{"access", "refresh", "expires", "idToken", "token", "key"}

// A Carry is today's logins, for an older store. It gains those of Own that it lacks, and none of Shared.
type Carry struct{ Own, Shared Logins }

// Into gives the logins in an older store today's keys and tokens. A migration may have renamed one, which its account then shows.
func (c Carry) Into(store []byte) []byte {
	var document map[string]json.RawMessage
	var older Logins
	if json.Unmarshal(store, &document) != nil || json.Unmarshal(document["profiles"], &older) != nil || older == nil {
		return store
	}
	before, _ := json.Marshal(older) // it was JSON a moment ago
	known := maps.Clone(older)
	all := Logins{}
	maps.Copy(all, c.Shared)
	maps.Copy(all, c.Own)
	for name, newer := range all {
		login := known[known.formerName(name, all)]
		if login == nil && c.Own[name] != nil {
			older[name] = newer
		}
		for _, field := range rotating {
			if login != nil && newer[field] != nil {
				login[field] = newer[field]
			}
		}
	}
	if document["profiles"], _ = json.Marshal(older); slices.Equal(before, document["profiles"]) {
		return store
	}
	text, _ := json.Marshal(document)
	return text
}

// formerName is the name among these of one of today's logins, or "". Several people may share an account,
// so a renamed one must also keep the end of its name or its e-mail address, or be the account's only one.
func (l Logins) formerName(name string, today Logins) string {
	if l[name] != nil {
		return name
	}
	account, email := string(today[name]["accountId"]), string(today[name]["email"])
	onlyIn := func(these, others Logins) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(these)), func(name string) bool {
			return account == "" || others[name] != nil || string(these[name]["accountId"]) != account
		})
	}
	gone := onlyIn(l, today)
	_, end, _ := strings.Cut(name, ":")
	for _, former := range gone {
		isOnlyOne := len(gone) == 1 && len(onlyIn(today, l)) == 1
		if isOnlyOne || strings.HasSuffix(former, ":"+end) || (email != "" && email == string(l[former]["email"])) {
			return former
		}
	}
	return ""
}

// CarryLogins does [Carry.Into] on each store of a database that nothing uses, and takes the logins of MCP servers from newer.
func (d Database) CarryLogins(ctx context.Context, c Carry, newer Database) error {
	mcp, _ := readRows(ctx, newer.Path, func(rows *sql.Rows) (row [2]string, err error) { // one that cannot be read has none
		err = rows.Scan(&row[0], &row[1])
		return row, err
	}, `SELECT store_key, store_json FROM mcp_oauth_stores`)
	if _, err := d.Schema(ctx); err != nil || len(c.Own)+len(c.Shared)+len(mcp) == 0 {
		return nil //nolint:nilerr // an undo may bring back one that is damaged
	}
	return d.write(ctx, func(db *sql.DB) error {
		for _, row := range mcp { // an older release may have no such table
			_, _ = db.ExecContext(ctx, `UPDATE mcp_oauth_stores SET store_json = ? WHERE store_key = ?`, row[1], row[0])
		}
		for _, store := range loginStores {
			for _, text := range store.read(ctx, db) {
				update := fmt.Sprintf("UPDATE %[1]s SET %[2]s = ? WHERE %[2]s = ?", store.table, store.column)
				if _, err := db.ExecContext(ctx, update, string(c.Into([]byte(text))), text); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
