package openclaw

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// CoreDatabases lists the state database and each agent's, as far as they exist.
func (in *Installation) CoreDatabases() (all []statedb.Database) {
	if osutil.Exists(in.StatePath()) {
		all = append(all, in.StateDatabase())
	}
	var paths []string
	for _, dir := range append(osutil.Glob(in.StateDir, "agents/*/agent"), in.AgentDirs()...) {
		paths = append(paths, filepath.Join(dir, "openclaw-agent.sqlite"))
	}
	// Agents that share a custom store each get a database, with their id in its name.
	for _, store := range in.sessionStores() {
		stem := strings.TrimSuffix(filepath.Base(store), filepath.Ext(store))
		if filepath.Base(store) == "sessions.json" {
			stem = "openclaw-agent"
		}
		name := strings.ReplaceAll(osutil.EscapeGlob(stem), "{agentId}", "*") + "*.sqlite"
		paths = append(paths, slices.DeleteFunc(osutil.Glob(filepath.Dir(store), name), isTransient)...)
	}
	for _, path := range paths {
		if db := (statedb.Database{Path: path, Kind: statedb.AgentDatabase}); osutil.Exists(path) && !slices.Contains(all, db) {
			all = append(all, db)
		}
	}
	return all
}

// StatePath is the state database.
func (in *Installation) StatePath() string {
	return filepath.Join(in.StateDir, "state", "openclaw.sqlite")
}

// StateDatabase need not exist.
func (in *Installation) StateDatabase() statedb.Database {
	return statedb.Database{Path: in.StatePath(), Kind: statedb.StateDatabase}
}

// StateStamp changes whenever the state database does. It opens nothing.
func (in *Installation) StateStamp() string { return in.StateDatabase().Stamp() }

// ReadState reads the state database. The error matches fs.ErrNotExist if there is none.
func (in *Installation) ReadState(ctx context.Context) (statedb.State, error) {
	return in.StateDatabase().ReadState(ctx)
}

// AgentDatabase is the database that holds a key such as agent:main:telegram:direct:1001.
func (in *Installation) AgentDatabase(sessionKey string) statedb.Database {
	id := "main"
	if parts := strings.SplitN(sessionKey, ":", 3); len(parts) == 3 && parts[0] == "agent" &&
		filepath.IsLocal(parts[1]) && filepath.Base(parts[1]) == parts[1] {
		id = parts[1]
	}
	path := filepath.Join(in.StateDir, "agents", id, "agent", "openclaw-agent.sqlite")
	return statedb.Database{Path: path, Kind: statedb.AgentDatabase}
}

// CheckReads fails if a database has a newer schema than a package declares. One that cannot be read has none to judge.
func (in *Installation) CheckReads(ctx context.Context, pkg Package) error {
	for _, db := range in.CoreDatabases() {
		schema, _ := db.Schema(ctx)
		if err := pkg.CheckReads(db, schema); err != nil {
			return err
		}
	}
	return nil
}

// PackageReading stands for a package that reads these schemas.
func PackageReading(schemas statedb.Schemas) (p Package) {
	p.OpenClaw.Schemas = schemas
	return p
}

// CheckReads judges one database, given its schema.
func (p Package) CheckReads(db statedb.Database, schema int) error {
	if reads, declared := p.OpenClaw.Schemas[db.Kind]; declared && schema > reads {
		return fmt.Errorf("%s has schema %d, and %s reads up to %d", db.Path, schema, p.Version, reads)
	}
	return nil
}
