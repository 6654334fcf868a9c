package opencode

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

//go:embed guard.js
var guardScript string

const configEnv = "OPENCODE_CONFIG_CONTENT"

var errBadConfig = errors.New("make " + configEnv + " a JSON object without comments, or unset it")

func inlineConfig(text string) (config json.RawMessage, isObject bool) {
	config = json.RawMessage(cmp.Or(strings.TrimSpace(text), "{}"))
	return config, json.Valid(config) && config[0] == '{'
}

// withGrant adds the grant to the user's inline config. The last matching
// rule wins in OpenCode, so the user's keys keep their order and ours follow.
func withGrant(existing string, grant *agent.Grant) (string, error) {
	dirs, err := grant.Folders()
	if err != nil {
		return "", err
	}
	config, ok := inlineConfig(existing)
	if !ok {
		return "", fmt.Errorf("cannot add the grant to %s: make it a JSON object without comments, or unset it", configEnv)
	}
	for _, dir := range dirs {
		dir = filepath.ToSlash(dir)
		if strings.ContainsAny(dir, `*?\`) {
			return "", fmt.Errorf(`cannot grant %q to OpenCode, whose rules have no literal *, ? or \: `+
				`choose another agent with --agent`, dir)
		}
		if config, err = setAt(config, json.RawMessage(`"allow"`), "permission", "external_directory", dir+"/*"); err != nil {
			return "", fmt.Errorf("cannot add the grant to %s: %w", configEnv, err)
		}
	}
	return string(config), nil
}

// guardEnv returns the variables that add the guard's plugin to an inline config.
func guardEnv(g *agent.Gate, existing string) ([]string, error) {
	if pure := strings.ToLower(g.Turn.Env.Get("OPENCODE_PURE")); pure == "1" || pure == "true" {
		return nil, g.Unguarded("OPENCODE_PURE turns plugins off: unset it")
	}
	config, ok := inlineConfig(existing)
	var own struct{ Plugin []any }
	if !ok || json.Unmarshal(config, &own) != nil {
		return nil, g.Unguarded(errBadConfig.Error())
	}
	path, address, err := g.Script(guardScript)
	if err != nil {
		return nil, err
	}
	plugin := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	plugins, err := json.Marshal(append(own.Plugin, plugin.String()))
	if err != nil {
		return nil, err
	}
	config, err = setAt(config, plugins, "plugin")
	permits := "" // a grant says for itself what needs no prompt
	if g.Turn.Grant == nil {
		permits = "1"
	}
	return []string{configEnv + "=" + string(config), address, "CLAWTRIAGE_GUARD_PERMITS=" + permits}, err
}

// setAt sets the value at path in valid JSON, and moves each key
// on the path to the end of its object.
func setAt(value, to json.RawMessage, path ...string) (json.RawMessage, error) {
	switch {
	case len(path) == 0:
		return to, nil
	case value == nil:
		value = json.RawMessage(`{}`)
	case value[0] == '"': // a bare action is short for a rule that matches everything
		value = fmt.Appendf(nil, `{"*":%s}`, value)
	case value[0] != '{':
		return nil, errors.New("a permission must be an action or an object")
	}
	dec := json.NewDecoder(bytes.NewReader(value))
	_, _ = dec.Token() // the opening brace
	out := []byte("{")
	var child json.RawMessage
	for dec.More() {
		start := dec.InputOffset()
		key, err := dec.Token()
		if err != nil {
			return nil, err
		}
		var member json.RawMessage
		if err := dec.Decode(&member); err != nil {
			return nil, err
		}
		if key == path[0] {
			child = member
			continue
		}
		out = fmt.Appendf(out, "%s,", bytes.TrimLeft(value[start:dec.InputOffset()], ", \t\r\n"))
	}
	child, err := setAt(child, to, path[1:]...)
	if err != nil {
		return nil, err
	}
	key, err := json.Marshal(path[0])
	// OpenCode expands {env:X} and {file:X} in the text before it parses it.
	key = bytes.ReplaceAll(key, []byte("{"), []byte(`\u007b`))
	return fmt.Appendf(out, "%s:%s}", key, child), err
}

// AlwaysAsk returns the variables that make OpenCode ask before every tool, and go on after a refusal.
func AlwaysAsk(env osutil.Env) ([]string, error) {
	config, ok := inlineConfig(env.Get(configEnv))
	if !ok {
		return nil, errBadConfig
	}
	for _, setting := range [][]string{
		{`"ask"`, "permission", "*"},
		{`"ask"`, "agent", "build", "permission", "*"}, // an agent's rules follow the general ones
		{`true`, "experimental", "continue_loop_on_deny"},
	} {
		var err error
		if config, err = setAt(config, json.RawMessage(setting[0]), setting[1:]...); err != nil {
			return nil, err
		}
	}
	return []string{configEnv + "=" + string(config)}, nil
}
