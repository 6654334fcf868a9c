package harmless

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

const maxChanges = 100

// ConfigChanges names the keys that changed since a copy of the config was made, one a line, with
// the values that are known to be harmless. It is empty if there is no copy, or no key changed.
func ConfigChanges(in *openclaw.Installation, copyPath string) []string {
	if copyPath == "" {
		return nil
	}
	old, current := in.WithConfig(copyPath), in.Reload()
	before, beforeErr := old.WrittenConfig()
	after, afterErr := current.WrittenConfig()
	// Nothing tells a key from a value in a file that does not parse.
	switch {
	case beforeErr != nil && afterErr != nil:
		return []string{"the config could not be parsed, before or after"}
	case beforeErr != nil:
		return []string{"the config could not be parsed before, and can be now"}
	case errors.Is(afterErr, fs.ErrNotExist):
		return []string{"the config is gone"}
	case afterErr != nil:
		return []string{"the config can no longer be parsed"}
	}
	lines := Changes(before, after)
	for i, line := range lines {
		lines[i] = old.Redact(current.Redact(line))
	}
	return lines
}

// Changes is ConfigChanges of two configs that have been read. Its lines are not yet redacted.
func Changes(before, after openclaw.WrittenConfig) []string {
	lines := place{config: true}.changes("", map[string]any(before), map[string]any(after))
	if more := len(lines) - maxChanges; more > 0 {
		return append(lines[:maxChanges], fmt.Sprintf("and %d more", more))
	}
	return lines
}

// Key writes the path of a key in the config, without the names in it that may identify someone.
func Key(path []string) string {
	p, names := place{config: true}, make([]string, len(path))
	for i, key := range path {
		names[i] = key
		if p.name(0, key) != key && (len(key) > 2 || strings.Trim(key, "0123456789") != "") {
			names[i] = "*" // and an index stays
		}
		p = p.under(key)
	}
	return strings.Join(names, ".")
}

// absent is the value of a key that is not there.
type absent struct{}

func (p place) changes(path string, before, after any) (lines []string) {
	if fmt.Sprintf("%#v", before) == fmt.Sprintf("%#v", after) { // NaN equals itself here
		return nil
	}
	old, oldOpens := members(before)
	current, currentOpens := members(after)
	all := maps.Clone(old)
	maps.Copy(all, current)
	if !oldOpens || !currentOpens || len(all) == 0 {
		return []string{p.change(strings.TrimPrefix(path, "."), before, after)}
	}
	_, wasList := before.([]any)
	_, isList := after.([]any)
	_, wasObject := before.(map[string]any)
	_, isObject := after.(map[string]any)
	for i, name := range slices.Sorted(maps.Keys(all)) {
		inner, step := p.under(name), "."+p.name(i, name)
		if (wasList || isList) && !wasObject && !isObject {
			inner, step = p, "["+name+"]"
		}
		lines = append(lines, inner.changes(path+step, member(old, name), member(current, name))...)
	}
	return lines
}

// members returns what an object or a list of objects holds. Any other value changes as a whole.
func members(node any) (map[string]any, bool) {
	all := map[string]any{}
	switch node := node.(type) {
	case absent:
	case map[string]any:
		maps.Copy(all, node)
	case []any:
		for i, item := range node {
			if _, isObject := item.(map[string]any); !isObject {
				return map[string]any{}, false
			}
			all[strconv.Itoa(i)] = item
		}
	default:
		return all, false
	}
	return all, true
}

func member(all map[string]any, name string) any {
	if value, ok := all[name]; ok {
		return value
	}
	return absent{}
}

func (p place) change(path string, before, after any) string {
	switch (absent{}) {
	case before:
		return "added " + path + p.aside("now", after)
	case after:
		return "removed " + path + p.aside("was", before)
	}
	return "changed " + path + p.aside("was", before) + p.aside("now", after)
}

// aside gives a value in brackets, or nothing unless it is harmless.
func (p place) aside(when string, value any) string {
	text := fmt.Sprint(p.filter(value))
	if _, isObject := value.(map[string]any); isObject || value == nil || text == "" || strings.Contains(text, "[omitted") {
		return ""
	}
	return " (" + when + " " + text + ")"
}
