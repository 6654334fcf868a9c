package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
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
			return "", fmt.Errorf(`cannot grant %q to OpenCode, whose rules have no literal *, ? or \: choose another agent with --agent`, dir)
		}
		if config, err = allowAt(config, "permission", "external_directory", dir+"/*"); err != nil {
			return "", fmt.Errorf("cannot add the grant to %s: %w", openCodeConfigEnv, err)
		}
	}
	return string(config), nil
}

// allowAt sets the value at path in valid JSON to "allow", and moves each key
// on the path to the end of its object.
func allowAt(value json.RawMessage, path ...string) (json.RawMessage, error) {
	switch {
	case len(path) == 0:
		return json.RawMessage(`"allow"`), nil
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
	child, err := allowAt(child, path[1:]...)
	if err != nil {
		return nil, err
	}
	key, err := json.Marshal(path[0])
	// OpenCode expands {env:X} and {file:X} in the text before it parses it.
	key = bytes.ReplaceAll(key, []byte("{"), []byte(`\u007b`))
	return fmt.Appendf(out, "%s:%s}", key, child), err
}
