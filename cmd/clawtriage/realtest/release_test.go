//go:build real

package realtest

import (
	"archive/tar"
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// What a bad release does when it runs as the service.
const (
	crash   = `undefined.listen();`
	migrate = `{
		const db = new (await import("node:sqlite")).DatabaseSync(process.env.HOME + "/` + stateDB + `");
		db.exec("pragma user_version = " + (db.prepare("pragma user_version").get().user_version + 1));
	}`
	// muteTurns has it fail every turn, as the service or not.
	muteTurns = "/* mute */"
)

// releaseFiles returns the files that turn the package at root into another
// version, whose CLI works and whose service runs fault first.
func releaseFiles(t *testing.T, root, version, fault string) map[string]string {
	const (
		inventoryFile = "dist/postinstall-content-inventory.json"
		asService     = `(await import("node:fs")).readFileSync("/proc/self/cgroup", "utf8").includes("` + unitName + `")`
	)
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		return string(data)
	}
	versionLine := regexp.MustCompile(`"version": "[^"]+"`)
	files := map[string]string{
		"dist/index.js": strings.Replace(read("dist/index.js"), "//#region", "if ("+asService+") {"+fault+"}\n//#region", 1),
	}
	if fault == muteTurns {
		name, text := mute(t, root)
		files[name] = text
	}
	for _, name := range []string{"package.json", "dist/build-info.json"} {
		files[name] = strings.Replace(read(name), versionLine.FindString(read(name)), `"version": "`+version+`"`, 1)
	}

	var inventory []map[string]any
	must(t, json.Unmarshal([]byte(read(inventoryFile)), &inventory))
	for _, entry := range inventory {
		if text, changed := files[fmt.Sprint(entry["path"])]; changed {
			entry["sha256"], entry["size"] = fmt.Sprintf("%x", sha256.Sum256([]byte(text))), len(text)
		}
	}
	text, err := json.Marshal(inventory)
	must(t, err)
	files[inventoryFile] = string(text)
	return files
}

// fakeRelease turns the installed package into another version.
func (h *home) fakeRelease(version, fault string) {
	for name, text := range releaseFiles(h.t, h.path(packageDir), version, fault) {
		h.write(packageDir+"/"+name, text)
	}
}

// A releaseRegistry is an npm registry on the loopback that offers releases made of the pinned one.
type releaseRegistry struct {
	server        *httptest.Server
	dir           string
	corrupt, down atomic.Bool

	mu       sync.Mutex
	versions map[string]map[string]any
	latest   string
	plugins  map[string]*pluginListing
}

// serveReleases points the home's npm at a registry that has no release yet.
func (h *home) serveReleases() *releaseRegistry {
	r := &releaseRegistry{dir: scratchDir(h.t), versions: map[string]map[string]any{}, plugins: map[string]*pluginListing{}}
	r.server = httptest.NewServer(r)
	h.t.Cleanup(r.server.Close)
	h.write(".npmrc", h.read(".npmrc")+"registry="+r.server.URL+"\naudit=false\nfund=false\n")
	h.env = append(h.env, "npm_config_offline=false")
	return r
}

func (r *releaseRegistry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	versions, latest := maps.Clone(r.versions), r.latest
	plugin, _ := json.Marshal(r.plugins[req.URL.Path[1:]])
	r.mu.Unlock()
	name := strings.TrimPrefix(req.URL.Path, "/openclaw/")
	one := versions[strings.Replace(name, "latest", latest, 1)]
	switch isTarball := strings.HasSuffix(name, ".tgz"); {
	case r.down.Load():
		panic(http.ErrAbortHandler)
	case isTarball && r.corrupt.Load():
		_, _ = io.CopyN(w, rand.Reader, 4096)
	case isTarball:
		http.ServeFile(w, req, filepath.Join(r.dir, filepath.Base(name)))
	case req.URL.Path == "/openclaw":
		tags := map[string]string{"latest": latest}
		_ = json.NewEncoder(w).Encode(map[string]any{"name": "openclaw", "dist-tags": tags, "versions": versions})
	case string(plugin) != "null":
		_, _ = w.Write(plugin)
	case one != nil:
		_ = json.NewEncoder(w).Encode(one)
	default:
		http.NotFound(w, req)
	}
}

type pluginListing struct {
	Name     string                    `json:"name"`
	Tags     map[string]string         `json:"dist-tags"`
	Versions map[string]map[string]any `json:"versions"`
}

// offerPlugin makes a published version of a plugin, which .ci/real has downloaded, its latest.
func (r *releaseRegistry) offerPlugin(t *testing.T, name, version string) {
	file := strings.ReplaceAll(name[1:], "/", "-") + "-" + version + ".tgz"
	source := filepath.Join(toolsDir+"-plugins", file)
	must(t, os.Symlink(source, filepath.Join(r.dir, file)))
	data, err := os.ReadFile(source)
	must(t, err)
	text, err := exec.CommandContext(t.Context(), "tar", "-xzOf", source, "package/package.json").Output()
	must(t, err)
	var manifest map[string]any
	must(t, json.Unmarshal(text, &manifest))
	sum := sha512.Sum512(data)
	manifest["dist"] = map[string]string{
		"tarball": r.server.URL + "/" + name + "/-/" + file, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:]),
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.plugins[name] == nil {
		r.plugins[name] = &pluginListing{Name: name, Versions: map[string]map[string]any{}}
	}
	r.plugins[name].Tags, r.plugins[name].Versions[version] = map[string]string{"latest": version}, manifest
}

// publish makes a release the latest. Its dependencies are bundled, so it is one download.
func (r *releaseRegistry) publish(t *testing.T, version, fault string) {
	root := filepath.Join(toolsDir, "lib/node_modules/openclaw")
	files := releaseFiles(t, root, version, fault)
	var manifest map[string]any
	must(t, json.Unmarshal([]byte(files["package.json"]), &manifest))
	dependencies := manifest["dependencies"].(map[string]any)
	for name, spec := range manifest["optionalDependencies"].(map[string]any) {
		if _, err := os.Stat(filepath.Join(root, "node_modules", name)); err == nil {
			dependencies[name] = spec
		}
	}
	for _, key := range []string{"optionalDependencies", "devDependencies", "scripts"} {
		delete(manifest, key)
	}
	manifest["bundleDependencies"] = slices.Sorted(maps.Keys(dependencies))
	text, err := json.MarshalIndent(manifest, "", "  ")
	must(t, err)
	files["package.json"] = string(text)

	name := "openclaw-" + version + ".tgz"
	integrity := "sha512-" + base64.StdEncoding.EncodeToString(pack(t, filepath.Join(r.dir, name), root, files))
	manifest["dist"] = map[string]string{"tarball": r.server.URL + "/openclaw/-/" + name, "integrity": integrity}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.versions[version], r.latest = manifest, version
}

// pack writes root as an uncompressed tarball, with some files replaced, and returns its hash.
func pack(t *testing.T, path, root string, replaced map[string]string) []byte {
	file, err := os.Create(path)
	must(t, err)
	defer file.Close()
	sum := sha512.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(file, sum), 1<<20)
	archive := tar.NewWriter(buffered)
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		must(t, err)
		data, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		if text, ok := replaced[name]; ok {
			data = []byte(text)
		}
		must(t, archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: int64(info.Mode().Perm()), Size: int64(len(data))}))
		_, err = archive.Write(data)
		return err
	}))
	must(t, archive.Close())
	must(t, buffered.Flush())
	return sum.Sum(nil)
}
