package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/titanous/json5"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const maxConfig = 1 << 20

func Read(path string) (Config, error) {
	c := defaults()
	text, err := osutil.ReadText(path, maxConfig)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err != nil {
		return c, err
	}
	if err := decode(text, &c); err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func decode(text []byte, c *Config) error {
	// Inside brackets, a file of nothing but comments parses too.
	var values []any
	if err := json5.Unmarshal(slices.Concat([]byte("["), text, []byte("\n]")), &values); err != nil {
		if syntax, ok := errors.AsType[*json5.SyntaxError](err); ok {
			if end := int(syntax.Offset) - 2; end < len(text) {
				return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:max(end, 0)], []byte("\n")), err)
			}
			return errors.New("it ends too early: a brace, bracket or quote is not closed")
		}
		return err
	}
	if len(values) == 0 {
		return nil
	}
	if _, ok := values[0].(map[string]any); !ok || len(values) > 1 {
		return errors.New("it must hold one object")
	}
	if err := knownKeys("", values[0], reflect.TypeFor[Config]()); err != nil {
		return err
	}
	plain, err := json.Marshal(values[0])
	if err == nil {
		err = json.Unmarshal(plain, c)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := strings.TrimPrefix(strings.TrimPrefix(mistyped.Field, "Tasks."), "Settings.")
		return fmt.Errorf("%s cannot be a JSON %s", key, mistyped.Value)
	}
	if err != nil {
		return err
	}
	return c.validate()
}

// knownKeys names the first key that t has no field for, or whose number JSON cannot
// hold. encoding/json would omit its path, and ignore case.
func knownKeys(path string, value any, t reflect.Type) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if n, ok := value.(float64); ok && (math.IsInf(n, 0) || math.IsNaN(n)) {
		return fmt.Errorf("%s must be a finite number", strings.TrimSuffix(path, "."))
	}
	if list, ok := value.([]any); ok && t.Kind() == reflect.Slice {
		for i, item := range list {
			if err := knownKeys(fmt.Sprintf("%s%d.", path, i), item, t.Elem()); err != nil {
				return err
			}
		}
	}
	object, _ := value.(map[string]any)
	fields := map[string]reflect.Type{}
	switch t.Kind() {
	case reflect.Map:
		for key := range object {
			fields[key] = t.Elem()
		}
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				fields[name] = field.Type
			}
		}
	default:
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		field, ok := fields[key]
		if !ok {
			return fmt.Errorf("unknown key %q; the keys here are %s", path+key, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		if err := knownKeys(path+key+".", object[key], field); err != nil {
			return err
		}
	}
	return nil
}
