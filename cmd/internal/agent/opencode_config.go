package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
)

const openCodeConfigEnv = "OPENCODE_CONFIG_CONTENT"

// openCodeConfig adds the grant to the user's inline config. The last matching
// rule wins in OpenCode, so the user's keys keep their order and ours follow.
func openCodeConfig(existing string, grant *Grant) (string, error) {
	dirs, err := grant.folders()
	if err != nil {
		return "", err
	}
	config := json.RawMessage(cmp.Or(strings.TrimSpace(existing), "{}"))
	if !json.Valid(config) || config[0] != '{' {
		return "", fmt.Errorf("cannot add the grant to %s: make it a JSON object without comments, or unset it", openCodeConfigEnv)
	}
	for _, dir := range dirs {
		dir = filepath.ToSlash(dir)
		if strings.ContainsAny(dir, `*?\`) {
			return "", fmt.Errorf(`cannot grant %q to OpenCode, whose rules have no literal *, ? or \: `+
				`choose another agent with --agent`, dir)
		}
		if config, err = setAt(config, json.RawMessage(`"allow"`), "permission", "external_directory", dir+"/*"); err != nil {
			return "", fmt.Errorf("cannot add the grant to %s: %w", openCodeConfigEnv, err)
		}
	}
	return string(config), nil
}

// guardOpenCode returns the variables that add the guard's plugin to an inline config.
func guardOpenCode(g *gate, existing string) ([]string, error) {
	if pure := strings.ToLower(envValue(g.turn.Env, "OPENCODE_PURE")); pure == "1" || pure == "true" {
		return nil, g.unguarded("OPENCODE_PURE turns plugins off: unset it")
	}
	config := json.RawMessage(cmp.Or(strings.TrimSpace(existing), "{}"))
	var own struct{ Plugin []any }
	if json.Unmarshal(config, &own) != nil || config[0] != '{' {
		return nil, g.unguarded("make " + openCodeConfigEnv + " a JSON object without comments, or unset it")
	}
	path, address, err := g.script(openCodeScript)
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
	if g.turn.Grant == nil {
		permits = "1"
	}
	return []string{openCodeConfigEnv + "=" + string(config), address, "CLAWTRIAGE_GUARD_PERMITS=" + permits}, err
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
	if _, err := dec.Token(); err != nil {
		return nil, err
	}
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
