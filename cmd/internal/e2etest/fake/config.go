//go:build unix

package fake

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Lines for the config.
const (
	GoodConfig = "{\n  gateway: { mode: \"local\" },\n}\n"
	// StaleKey makes a config invalid, and Doctor can remove it. RetiredKey does so only after an update.
	StaleKey   = "  staleOption: true,\n"
	RetiredKey = "  retiredOption: true,\n"
	// BadKey takes an earlier copy, or an agent.
	BadKey = "  badOption: true, worseOption: true,\n"
	// Telegram is a channel that works. It fails with BadRoot in its text, though the config stays valid.
	Telegram = "  channels: { telegram: { apiRoot: 'right' } },\n"
	BadRoot  = "wrong"
	// Fatal leaves a config valid, and keeps the Gateway from starting.
	Fatal = "  fatal: true,\n"
)

// Disabled is the line of the config that turns a plugin off. The config can hold one.
func Disabled(id string) string {
	return fmt.Sprintf("  plugins: { entries: { %q: { enabled: false } } },\n", id)
}

type issue struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

// issues are what validation finds in a config file.
func (s Stage) issues(path string) (found []issue) {
	tree, err := json5.Parse([]byte(Read(path)))
	if err != nil && osutil.Exists(path) {
		return []issue{{"", "JSON5 parse failed"}}
	}
	unknown := []string{"staleOption", "badOption", "worseOption", "levl", "dmPolcy"}
	if s.version() > Installed {
		unknown = append(unknown, "retiredOption")
	}
	var visit func(at string, node any)
	visit = func(at string, node any) {
		object, _ := node.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(object)) {
			value, within := object[key], strings.TrimPrefix(at+"."+key, ".")
			switch _, isNumber := value.(float64); {
			case key == "$include":
				found = append(found, s.issues(filepath.Join(filepath.Dir(path), fmt.Sprint(value)))...)
			case slices.Contains(unknown, key):
				found = append(found, issue{cmp.Or(at, "<root>"), fmt.Sprintf("Unrecognized key: %q", key)})
			case key == "maxFileBytes" && !isNumber:
				found = append(found, issue{within, "Invalid input: expected number, received string"})
			default:
				visit(within, value)
			}
		}
	}
	visit("", tree)
	return found
}

func (s Stage) ConfigInvalid() bool { return len(s.issues(s.Config())) > 0 }

func (s Stage) validateConfig() {
	found := s.issues(os.Getenv("OPENCLAW_CONFIG_PATH"))
	printJSON(map[string]any{"valid": len(found) == 0, "issues": found})
	if len(found) > 0 {
		os.Exit(1)
	}
}

// doctor turns, as the real one does, to the last good copy of a config that it cannot mend.
func (s Stage) doctor() {
	s.migrate()
	s.DropFromConfig(StaleKey)
	s.DropFromConfig(RetiredKey)
	if lastGood := Read(s.Config() + ".last-good"); s.ConfigInvalid() && lastGood != "" {
		Write(s.Config(), lastGood)
	}
	if osutil.Exists(s.Fake("doctor-empties")) {
		Write(s.Config(), "{\n}\n")
	}
	if s.ConfigInvalid() {
		exitWith("the config is still invalid")
	}
}

func (s Stage) DropFromConfig(line string) {
	Write(s.Config(), strings.ReplaceAll(Read(s.Config()), line, ""))
}
