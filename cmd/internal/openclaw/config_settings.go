package openclaw

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/redact"
)

const maxDiff = 8 << 10

// knownSettings are the parts of the config that this package reads.
type knownSettings struct {
	Agents struct {
		Defaults agentEntry
		Entries  map[string]agentEntry
		List     []agentEntry
	}
	Channels map[string]*struct{ Enabled *bool }
	Commands struct{ OwnerAllowFrom []json.RawMessage }
	Gateway  struct {
		Mode, Bind, CustomBindHost string
		Port                       int
		TLS                        struct{ Enabled bool }
	}
	Logging struct{ File string }
	Meta    struct{ LastTouchedVersion string }
	Models  struct {
		Providers map[string]struct{ APIKey any }
	}
	Plugins struct {
		Enabled     *bool
		Allow, Deny []string
		Entries     map[string]struct{ Enabled *bool }
		Load        struct{ Paths []string }
	}
	Secrets struct {
		Providers map[string]struct{ Path string }
	}
	Session struct{ Store string }
	Update  UpdateSettings
}

type agentEntry struct {
	Workspace, AgentDir string
	Model               any // a name, or an object with a primary one
}

// ConfigDiff is what changed in the config since a copy was made, redacted. It is "" if the copy cannot be read.
func (in *Installation) ConfigDiff(copyPath string) string {
	before, err := osutil.ReadText(copyPath, maxConfigFile)
	if err != nil {
		return ""
	}
	after, _ := osutil.ReadText(in.ConfigPath, maxConfigFile) // a config that is gone shows as deleted
	// Each version knows secrets that the other may not.
	old, current := in.WithConfig(copyPath), in.Reload()
	clean := func(text []byte) string { return old.Redactor().Text(current.Redact(string(text))) }
	return redact.Clip(udiff.Unified("before", "after", clean(before), clean(after)), maxDiff)
}

// WrittenBy is the version that last wrote the config, or "". An older one refuses to run as a service on it.
func (c *Config) WrittenBy() string { return c.known.Meta.LastTouchedVersion }

// Settings lists the keys that have a value, such as gateway.auth.token, without OpenClaw's own bookkeeping.
func (c *Config) Settings() []string {
	var keys []string
	var walk func(key string, node any)
	walk = func(key string, node any) {
		object, isObject := node.(map[string]any)
		if !isObject && key != "" {
			keys = append(keys, key[1:])
		}
		for name, child := range object {
			if key != "" || (name != "meta" && name != "wizard") {
				walk(key+"."+name, child)
			}
		}
	}
	walk("", c.tree)
	slices.Sort(keys)
	return keys
}

// ConfigWritten is when the config, or a file that it includes, was last saved.
func (in *Installation) ConfigWritten() (last time.Time) {
	for _, path := range in.ConfigFiles() {
		if written := osutil.ModTime(osutil.Resolve(path)); written.After(last) {
			last = written
		}
	}
	return last
}
