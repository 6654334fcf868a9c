package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/spelling"
)

// An unknownKey is one that the schema has no field for.
type unknownKey struct {
	within  []string // the path of its section
	name    string
	nearest string // "" if no known key is like it
	known   []string
}

func (k unknownKey) Error() string {
	path := func(name string) string { return strings.Join(append(slices.Clip(k.within), name), ".") }
	if advice := ourKeys[k.name]; advice != "" && len(k.within) == 0 {
		return fmt.Sprintf("unknown key %q, of the automode plugin; %s", k.name, advice)
	}
	if k.nearest != "" {
		return fmt.Sprintf("unknown key %q; did you mean %q?", path(k.name), path(k.nearest))
	}
	return fmt.Sprintf("unknown key %q; the keys here are %s", path(k.name), strings.Join(k.known, ", "))
}

// removeUnknown takes the keys that t has no field for out of value. encoding/json
// would omit their path, and ignore case.
func removeUnknown(path []string, value any, t reflect.Type) (unknown []unknownKey) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	path = slices.Clip(path)
	if list, ok := value.([]any); ok && t.Kind() == reflect.Slice {
		for i, item := range list {
			unknown = append(unknown, removeUnknown(append(path, strconv.Itoa(i)), item, t.Elem())...)
		}
	}
	section, _ := value.(object)
	fields := map[string]reflect.Type{}
	switch t.Kind() {
	case reflect.Map:
		for key := range section {
			fields[key] = t.Elem()
		}
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				fields[name] = field.Type
			}
		}
	default:
		return unknown
	}
	for _, key := range slices.Sorted(maps.Keys(section)) {
		if field, ok := fields[key]; ok {
			unknown = append(unknown, removeUnknown(append(path, key), section[key], field)...)
			continue
		}
		known := slices.Sorted(maps.Keys(fields))
		unknown = append(unknown, unknownKey{path, key, nearest(key, known), known})
		delete(section, key)
	}
	return unknown
}

// nearest returns the known key that typed most likely means, or "". That is
// one that is a few edits away, or that holds it or is held by it.
func nearest(typed string, known []string) (best string) {
	typed = strings.ToLower(typed)
	least := 0
	for _, key := range known {
		lower := strings.ToLower(key)
		edits := spelling.Distance(typed, lower)
		holds := len(typed) > 2 && (strings.Contains(lower, typed) || strings.Contains(typed, lower))
		if (holds || edits <= max(2, len(key)/3)) && (best == "" || edits < least) {
			best, least = key, edits
		}
	}
	return best
}
