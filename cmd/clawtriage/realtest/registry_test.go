//go:build real

package realtest

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// serveRegistry points the home's npm at a loopback registry that holds the
// shared install of OpenClaw and each of its dependencies.
func (h *home) serveRegistry() {
	h.t.Helper()
	type manifest = map[string]any
	versions := map[string]map[string]manifest{}
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	h.t.Cleanup(server.Close)

	modules := filepath.Join(toolsDir, "lib/node_modules")
	must(h.t, filepath.WalkDir(filepath.Join(modules, "openclaw"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "package.json" {
			return err
		}
		dir := filepath.Dir(path)
		installedAs := dir[strings.LastIndex(dir, "/node_modules/")+len("/node_modules/"):]
		if strings.Count(installedAs, "/") > strings.Count(installedAs, "@") {
			return nil // a file inside a package
		}
		var m manifest
		data, err := os.ReadFile(path)
		must(h.t, err)
		must(h.t, json.Unmarshal(data, &m))
		name, _ := m["name"].(string)
		version, _ := m["version"].(string)
		if versions[name] == nil {
			versions[name] = map[string]manifest{}
		}
		m["dist"] = map[string]string{"tarball": server.URL + "/-/" + strings.TrimPrefix(dir, modules+"/") + "/package.tgz"}
		// Bundled packages are served like any other.
		delete(m, "bundleDependencies")
		versions[name][version] = m
		return nil
	}))

	mux.HandleFunc("GET /-/{path...}", func(w http.ResponseWriter, r *http.Request) {
		dir := filepath.Join(modules, filepath.Dir(r.PathValue("path")))
		tar := exec.CommandContext(r.Context(), "tar", "-c", "-C", dir, "--exclude=./node_modules", "--hard-dereference", "--transform=s,^\\.,package,", ".")
		tar.Stdout = w
		if err := tar.Run(); err != nil && r.Context().Err() == nil {
			h.t.Errorf("pack %s: %v", dir, err)
		}
	})
	mux.HandleFunc("GET /{name...}", func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("name")
		if versions[name] == nil {
			http.NotFound(w, r)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"name": name, "dist-tags": map[string]string{}, "versions": versions[name]})
	})
	h.write(".npmrc", "registry="+server.URL+"\naudit=false\nfund=false\n")
	h.env = append(h.env, "npm_config_offline=false")
}
