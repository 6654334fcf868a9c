package openclaw

import (
	"fmt"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A WrittenConfig is the config file alone, with no include or variable
// expanded. It is not yet redacted.
type WrittenConfig map[string]any

// WrittenConfig reads the config file as it was written.
func (in *Installation) WrittenConfig() (WrittenConfig, error) {
	text, err := osutil.ReadText(in.ConfigPath, maxConfigFile)
	if err != nil {
		return nil, err
	}
	value, err := json5.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("parse %s: %w", in.ConfigPath, err)
	}
	tree, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s holds no object", in.ConfigPath)
	}
	return tree, nil
}

// Counts says how much a config file sets up.
type Counts struct {
	Agents   int `json:"agents"`
	Plugins  int `json:"plugins"`
	Channels int `json:"channels"`
}

// Counts leaves out includes, and the settings that all channels share.
func (c WrittenConfig) Counts() Counts {
	agents, _ := c["agents"].(map[string]any)
	plugins, _ := c["plugins"].(map[string]any)
	return Counts{
		Agents:   countEntries(agents["entries"]) + countEntries(agents["list"]), // older versions keep a list
		Plugins:  countEntries(plugins["entries"]),
		Channels: countEntries(c["channels"], "defaults", "modelByChannel"),
	}
}

func countEntries(node any, except ...string) int {
	n := 0
	switch node := node.(type) {
	case map[string]any:
		for key := range node {
			if key != "$include" && !slices.Contains(except, key) {
				n++
			}
		}
	case []any:
		for _, entry := range node {
			if countEntries(entry) > 0 {
				n++
			}
		}
	}
	return n
}
