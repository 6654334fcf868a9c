//go:build real

package realtest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"
)

// A breakage is one way in which users find OpenClaw down. Each needs a home from newServedHome.
type breakage struct {
	name  string
	cause string // that its incident must name
	// damage changes the files of a stopped Gateway.
	damage func(*home)
	// strike, if set, takes the place of stopping the service, doing the damage and starting it.
	strike func(h *home, byUpdate bool)
}

// readmeBreakages is how many of breakages, from the first, the README lists.
const readmeBreakages = 12

var breakages = []breakage{
	{name: "chunks-missing", cause: "missing-module", damage: (*home).deleteChunks},
	{name: "dependency-zeroed", cause: "missing-module", damage: func(h *home) {
		h.zeroFiles(packageDir + "/node_modules/zod")
	}},
	{name: "swap-interrupted", cause: "missing-module", damage: (*home).interruptSwap},
	{name: "release-crashes", cause: "bad-release", damage: func(h *home) {
		h.fakeRelease("2026.9.7", crash)
	}},
	{name: "release-migrates", cause: "schema-newer", damage: func(h *home) {
		h.fakeRelease("2026.9.8", migrate+crash)
	}},
	{name: "config-cut-short", cause: "invalid-config", damage: func(h *home) {
		h.edit(configFile, func(s string) string { return s[:len(s)/2] })
	}},
	{name: "config-wrong-type", cause: "invalid-config", damage: func(h *home) {
		h.replace(configFile, `"?mode"?: "local"`, `"port": "high", $0`)
	}},
	{name: "config-unknown-key", cause: "invalid-config", damage: func(h *home) {
		h.replace(configFile, `"?gateway"?: \{`, `"retiredOption": true, $0`)
	}},
	{name: "unit-gone", cause: "service-not-loaded", strike: (*home).loseUnit},
	{name: "node-gone", cause: "node-unsupported", damage: func(h *home) {
		h.replace(unitFile, `(?m)^ExecStart=\S+`, "ExecStart="+h.path(".nvm/versions/node/v24.1.0/bin/node"))
	}},
	{name: "plugin-crashes", cause: "plugin-failure", damage: func(h *home) {
		h.write(pluginDir+"/index.js", pluginCode(pluginID, crashLater))
	}},
	{name: "database-corrupt", cause: "database-corrupt", damage: (*home).corruptDatabase},

	{name: "config-comma-lost", cause: "invalid-config", damage: func(h *home) {
		h.replace(configFile, `("?mode"?: "local"),`, "$1")
	}},
	{name: "config-key-misspelt", cause: "invalid-config", damage: func(h *home) {
		h.replace(configFile, `checkOnStart`, "checkOnStrat")
	}},
	{name: "dependencies-gone", cause: "missing-module", damage: func(h *home) {
		must(h.t, os.RemoveAll(h.path(packageDir+"/node_modules")))
	}},
	{name: "release-crashes-and-config-gone", cause: "bad-release", damage: func(h *home) {
		h.fakeRelease("2026.9.9", crash)
		must(h.t, os.Remove(h.path(configFile)))
	}},
	{name: "new-plugin-crashes", cause: "plugin-failure", damage: func(h *home) {
		h.installPlugin("tides", crashLater)
	}},
}

// breakGateway does the damage, and returns once the Gateway has died of it. With
// byUpdate it also leaves an artifact that says no more than restart-unhealthy.
func (h *home) breakGateway(b breakage, byUpdate bool) {
	h.t.Helper()
	if b.strike != nil {
		b.strike(h, byUpdate)
	} else {
		h.stopService()
		b.damage(h)
		h.startService()
	}
	h.awaitDeath()
	if byUpdate {
		// Without a run of its own, it would pass for a copy of the last one.
		const artifact = `{"result": {"runId": %q, "status": "error", "mode": "npm", "reason": "restart-unhealthy",
			"before": {"version": %q}, "steps": []}}`
		run, before := uuid.NewString(), ""
		if b.cause == "bad-release" {
			before = pinnedVersion
		}
		h.write(stateDir+"/logs/support/openclaw-update-failure-"+run+".json", fmt.Sprintf(artifact, run, before))
	}
}

// editBeside makes an edit, with a comment, that the user wants. It returns their text.
func (h *home) editBeside(b breakage) string {
	wanted := fmt.Sprintf("\n  // wanted, beside %s\n  messages: {responsePrefix: %[1]q},", b.name)
	h.replace(configFile, `^\{(\n  // wanted.*\n.*)?`, "{"+wanted)
	return wanted
}

// edit rewrites a file in place.
func (h *home) edit(name string, change func(string) string) {
	h.t.Helper()
	before := h.read(name)
	after := change(before)
	if after == before {
		h.t.Fatalf("the edit leaves %s as it was", name)
	}
	h.write(name, after)
}

// replace edits the first match of a regular expression.
func (h *home) replace(name, pattern, with string) {
	h.t.Helper()
	re := regexp.MustCompile(pattern)
	h.edit(name, func(s string) string {
		match := re.FindString(s)
		return strings.Replace(s, match, re.ReplaceAllString(match, with), 1)
	})
}

// deleteChunks removes every tenth script of dist, and one that every command needs.
func (h *home) deleteChunks() {
	h.deleteChunk(h.path(packageDir))
	chunks, err := filepath.Glob(h.path(packageDir + "/dist/*.mjs"))
	must(h.t, err)
	for i := 0; i < len(chunks); i += 10 {
		must(h.t, os.Remove(chunks[i]))
	}
}

// zeroFiles leaves what a power cut can: the sizes and dates, without the data.
func (h *home) zeroFiles(dir string) {
	must(h.t, filepath.WalkDir(h.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		must(h.t, err)
		must(h.t, os.WriteFile(path, make([]byte, info.Size()), 0))
		return os.Chtimes(path, time.Time{}, info.ModTime())
	}))
}

// interruptSwap leaves what npm does when it is killed between two packages.
func (h *home) interruptSwap() {
	aside, err := os.MkdirTemp(filepath.Dir(h.path(packageDir)), ".openclaw-")
	must(h.t, err)
	must(h.t, os.Remove(aside))
	must(h.t, os.Rename(h.path(packageDir), aside))
	must(h.t, os.RemoveAll(filepath.Join(aside, "dist")))
	must(h.t, os.Remove(h.path(".npm-global/bin/openclaw")))
}

// loseUnit removes the service as an update does that fails before it writes the new one, or else before a crash.
func (h *home) loseUnit(byUpdate bool) {
	if byUpdate {
		h.systemctl("disable", "--now", unitName).ok()
	}
	must(h.t, os.Remove(h.path(unitFile)))
	h.systemctl("daemon-reload").ok()
	if !byUpdate {
		h.systemctl("kill", "--signal=KILL", unitName).ok()
	}
}

// corruptDatabase keeps the header, and overwrites the pages after it.
func (h *home) corruptDatabase() {
	const header = 100
	h.edit(stateDB, func(s string) string {
		junk := strings.Repeat("junk", len(s)/8)
		return s[:header] + junk + s[header+len(junk):]
	})
}

const (
	pluginID  = "weather"
	pluginDir = stateDir + "/extensions/" + pluginID

	// crashLater throws once the Gateway has been ready for a while.
	crashLater = `setTimeout(() => { throw new Error("boom"); }, 8000);`
	// crashDelay is longer than a Gateway with that plugin stays ready.
	crashDelay = 15 * time.Second
)

func pluginCode(id, onStart string) string {
	return fmt.Sprintf(`export default {id: %q, register(api) { api.registerService({id: %[1]q, start() { %s }}); }};`, id, onStart)
}

// installPlugin has OpenClaw install a plugin that runs onStart with each Gateway.
func (h *home) installPlugin(id, onStart string) {
	h.t.Helper()
	dir := "plugins/" + id
	h.write(dir+"/index.js", pluginCode(id, onStart))
	h.write(dir+"/package.json",
		fmt.Sprintf(`{"name": %q, "version": "1.0.0", "type": "module", "openclaw": {"extensions": ["./index.js"]}}`, id))
	h.write(dir+"/openclaw.plugin.json",
		fmt.Sprintf(`{"id": %q, "activation": {"onStartup": true}, "configSchema": {"type": "object"}}`, id))
	h.openclaw("plugins", "install", h.path(dir), "--force", "--accept-capabilities").ok()
}
