package trial

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/harmless"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A survey is what a copy holds at one moment.
type survey struct {
	config  openclaw.WrittenConfig
	schemas statedb.Schemas
	plugins map[string]string // their versions
	files   map[string]string // their hashes
	tables  map[string]string // their hashes, by database and name
}

// survey goes on past what cannot be read, which then counts as changed.
func (c *copied) survey(ctx context.Context) survey {
	c.in = c.in.Reload()
	s := survey{schemas: statedb.Schemas{}, plugins: c.in.PluginVersions(), files: map[string]string{}, tables: map[string]string{}}
	s.config, _ = c.in.WrittenConfig()
	object(s.config).drop("meta", "wizard")
	databases, files, _ := c.in.StateFiles()
	for _, db := range databases {
		if schema, _ := db.Schema(ctx); db.Kind != "" {
			s.schemas[db.Kind] = max(s.schemas[db.Kind], schema)
		}
		for table, hash := range db.Digest(ctx) {
			s.tables[db.Path+" "+table] = hash
		}
		if logins := db.ReadLogins(ctx); len(logins) > 0 { // they share a table with Doctor's bookkeeping
			text, _ := json.Marshal(logins)
			s.tables[db.Path+" logins"] = fmt.Sprintf("%x", sha256.Sum256(text))
		}
	}
	for _, dir := range c.workspaces {
		notes, _ := filepath.Glob(filepath.Join(osutil.EscapeGlob(dir), "*.*"))
		for _, path := range notes {
			files = append(files, path[len(c.root)+1:])
		}
	}
	for _, rel := range files {
		if text, err := os.ReadFile(filepath.Join(c.root, rel)); err == nil {
			s.files[rel] = fmt.Sprintf("%x", sha256.Sum256(text))
		}
	}
	return s
}

// changesTo words what differs, with no value that may be private. A new file is no change: it replaces nothing.
func (s survey) changesTo(after survey, in *openclaw.Installation) (lines []string) {
	for _, line := range harmless.Changes(s.config, after.config) {
		lines = append(lines, "config: "+in.Redact(line))
	}
	for _, kind := range slices.Sorted(maps.Keys(after.schemas)) {
		if from, to := s.schemas[kind], after.schemas[kind]; from != to {
			lines = append(lines, fmt.Sprintf("schema of the %s database: %d to %d", kind, from, to))
		}
	}
	for _, id := range differing(s.plugins, after.plugins) {
		lines = append(lines, fmt.Sprintf("plugin %s: %s to %s", id, s.plugins[id], after.plugins[id]))
	}
	if files := differing(s.files, after.files); len(files) > 0 {
		lines = append(lines, "files that Doctor imports or rewrites: "+fewNames(files, filepath.Base))
	}
	if tables := differing(s.tables, after.tables); len(tables) > 0 && maps.Equal(s.schemas, after.schemas) {
		lines = append(lines, "stored rows: "+fewNames(tables, func(name string) string { return name[strings.LastIndexByte(name, ' ')+1:] }))
	}
	return lines
}

// differing lists the keys of before that have another value in after.
func differing(before, after map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(key string) bool { return before[key] == after[key] })
}

func fewNames(all []string, short func(string) string) string {
	const most = 5
	var names []string
	for _, name := range all {
		names = append(names, short(name))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
