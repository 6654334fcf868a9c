package check

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// contentInventory is the package's own list of the hashes of what it ships in dist.
const contentInventory = "dist/postinstall-content-inventory.json"

// Damage names the first few files of a package that are there, and are not as they were shipped.
type Damage struct {
	Zeroed  []string // as a crash or a failing disk leaves them
	Changed []string // by the package's own inventory; the user may have meant it
}

// InspectDamage reads the package and its dependencies, and needs no snapshot. If ctx ends, it returns what it has found.
func InspectDamage(ctx context.Context, in *openclaw.Installation, p openclaw.Program) (d Damage) {
	if p.Root == "" {
		return d
	}
	note := func(list *[]string, path string) {
		if within, err := filepath.Rel(p.Root, path); err == nil && filepath.IsLocal(within) {
			path = within
		}
		*list = listed(in, *list, path)
	}
	for _, root := range append([]string{p.Root}, p.Dependencies()...) {
		_ = filepath.WalkDir(root, func(path string, e fs.DirEntry, err error) error {
			if err == nil && e.Type().IsRegular() && isLoaded(path) && isZeroed(path) {
				note(&d.Zeroed, path)
			}
			return ctx.Err()
		})
	}
	if p.Manager() == openclaw.Git { // a rebuild leaves the inventory stale
		return d
	}
	var shipped []struct{ Path, SHA256 string }
	_ = osutil.ReadJSON(filepath.Join(p.Root, contentInventory), maxManifest, &shipped) // older releases have none
	for _, file := range shipped {
		if path := filepath.Join(p.Root, file.Path); ctx.Err() == nil && filepath.IsLocal(file.Path) && isLoaded(path) {
			if sum, ok := hashOf(path); ok && sum != file.SHA256 {
				note(&d.Changed, path)
			}
		}
	}
	return d
}

// isLoaded reports a kind of file that Node loads.
func isLoaded(path string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".json", ".node"}, filepath.Ext(path))
}

func isZeroed(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var start [16]byte
	n, _ := f.Read(start[:])
	return n > 0 && bytes.Count(start[:n], []byte{0}) == n
}

func hashOf(path string) (sum string, ok bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "", false
	}
	f, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer f.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return hex.EncodeToString(hash.Sum(nil)), err == nil
}

// Databases is how OpenClaw's own databases are. Each list holds redacted sentences.
type Databases struct {
	Count                       int
	Corrupt, TooNew, Unreadable []string
}

// InspectDatabases opens each database and compares its schema with what the package declares.
// With everyPage it reads all of each.
func InspectDatabases(ctx context.Context, in *openclaw.Installation, p openclaw.Program, everyPage bool) (d Databases) {
	pkg := p.Package()
	for _, db := range in.CoreDatabases() {
		d.Count++
		note := func(list *[]string, text string) { *list = append(*list, in.Excerpt(text, maxDetail)) }
		schema, err := db.Schema(ctx)
		if err == nil && everyPage {
			err = db.Verify(ctx)
		}
		switch tooNew := pkg.CheckReads(db, schema); {
		case errors.Is(err, statedb.ErrCorrupt):
			note(&d.Corrupt, db.Path+" is damaged")
		case tooNew != nil:
			note(&d.TooNew, tooNew.Error())
		case err != nil:
			note(&d.Unreadable, err.Error())
		}
	}
	return d
}
