package embedded

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A config is the part of OpenClaw's config that the agent goes by.
type config struct {
	Agents struct {
		Defaults struct {
			agentEntry
			SystemAgent struct{ AgentID string }
		}
		Entries map[string]agentEntry
		List    []agentEntry // the older form
	}
	Models  struct{ Providers map[string]provider }
	Tools   toolPolicy
	Gateway struct{ Mode string }
	Secrets struct {
		Providers map[string]struct {
			Source    string
			Allowlist words
		}
	}

	in *openclaw.Installation
}

type agentEntry struct {
	ID       string
	Default  bool
	AgentDir string
	Model    modelChoice
	Models   map[string]struct {
		Alias  string
		Params modelParams
	}
	Tools   toolPolicy
	Sandbox struct{ Mode setting }
}

type provider struct {
	BaseURL, API, Auth string
	APIKey             secret
	AuthHeader         bool
	Headers            map[string]secret
	MaxTokens          int
	TimeoutSeconds     float64
	Request            struct {
		Headers          map[string]secret
		Auth, Proxy, TLS json.RawMessage
	}
	Models []model
}

type model struct {
	ID, API, BaseURL string
	MaxTokens        int
	ContextTokens    int
	Params           modelParams
	Headers          map[string]secret
	Cost             prices
	Compat           struct {
		SupportsTools  *bool
		MaxTokensField string
	}
}

type modelParams struct {
	Context int `json:"num_ctx"`
}

// The decoders below never fail, since an error would end the whole decoding.

// A modelChoice is "provider/model", or an object that adds fallbacks.
type modelChoice struct {
	Primary   string
	Fallbacks words
}

func (m *modelChoice) UnmarshalJSON(data []byte) error {
	type object modelChoice
	if json.Unmarshal(data, &m.Primary) != nil {
		_ = json.Unmarshal(data, (*object)(m))
	}
	return nil
}

// A secret is a string, or a reference to where the value is kept.
type secret struct {
	Source, Provider, ID string
	text                 string
}

func (s *secret) UnmarshalJSON(data []byte) error {
	type reference secret
	if json.Unmarshal(data, &s.text) != nil {
		_ = json.Unmarshal(data, (*reference)(s))
	}
	return nil
}

// words is a list of strings. A lone string counts as a list, so that a
// mistyped deny list still denies.
type words []string

func (w *words) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) != nil {
		_ = json.Unmarshal(data, (*[]string)(w))
	} else if one != "" {
		*w = words{one}
	}
	return nil
}

// A setting is a policy's keyword. A value of another type is kept as its JSON,
// so that it reads as an unknown keyword rather than as unset.
type setting string

func (s *setting) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	*s = setting(fold(text))
	return nil
}

func fold(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

func readConfig(in *openclaw.Installation) *config {
	c := &config{in: in}
	in.Config().Decode(c)
	return c
}

func (c *config) agents() []agentEntry {
	var all []agentEntry
	for _, id := range slices.Sorted(maps.Keys(c.Agents.Entries)) {
		entry := c.Agents.Entries[id]
		entry.ID = id
		all = append(all, entry)
	}
	return append(all, c.Agents.List...)
}

// owner is the system agent, else the default one, else "main", else the first.
// With no agents it is an empty entry, which inherits every default.
func (c *config) owner() agentEntry {
	all, system := c.agents(), fold(c.Agents.Defaults.SystemAgent.AgentID)
	for _, is := range []func(agentEntry) bool{
		func(a agentEntry) bool { return system != "" && fold(a.ID) == system },
		func(a agentEntry) bool { return a.Default },
		func(a agentEntry) bool { return fold(a.ID) == "main" },
	} {
		if i := slices.IndexFunc(all, is); i >= 0 {
			return all[i]
		}
	}
	return append(all, agentEntry{})[0]
}

func (c *config) variable(name string) string { return strings.TrimSpace(c.in.Config().Variable(name)) }

// stores lists the installation's files and folders of credentials.
func (c *config) stores() []string {
	paths := c.in.SecretFiles()
	for _, name := range []string{".env", "credentials", "identity", "devices", "secrets", "service-env"} {
		paths = append(paths, filepath.Join(c.in.StateDir, name))
	}
	for _, a := range c.agents() {
		paths = append(paths, osutil.Absolute(a.AgentDir, c.in.Home))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}
