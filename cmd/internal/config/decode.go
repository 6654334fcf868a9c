package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const maxConfig = 1 << 20

type object = map[string]any

// Read reads the config at path, which need not exist. Beside an error it still returns a valid
// config, of the settings that it understood. That will do to diagnose and alert, but may lack a limit.
func Read(path string) (Config, error) {
	text, err := osutil.ReadText(path, maxConfig)
	if errors.Is(err, fs.ErrNotExist) {
		return defaults(), nil
	}
	if err != nil {
		return defaults(), err
	}
	settings, syntaxErr := parse(text)
	if syntaxErr != nil {
		settings = wholeSections(text)
	}
	translateAutomode(settings)
	unknown := removeUnknown(nil, settings, reflect.TypeFor[Config]())
	if syntaxErr != nil {
		return salvage(settings, unknown), fmt.Errorf("%s: %w", path, syntaxErr)
	}
	c, err := apply(settings)
	if err == nil && len(unknown) == 0 {
		return c, nil
	}
	var errs []error
	for _, key := range unknown {
		errs = append(errs, key)
	}
	return salvage(settings, unknown), fmt.Errorf("%s: %w", path, errors.Join(append(errs, err)...))
}

func parse(text []byte) (object, error) {
	value, err := json5.Parse(text)
	settings, isObject := value.(object)
	switch {
	case errors.Is(err, json5.ErrEmpty):
		return object{}, nil
	case err == nil && !isObject:
		return nil, errors.New("it must hold one object")
	}
	return settings, err
}

// apply lays settings over the defaults, and validates the result.
func apply(settings object) (Config, error) {
	c := defaults()
	if err := finite("", settings); err != nil {
		return c, err
	}
	plain, err := json.Marshal(settings)
	if err == nil {
		err = json.Unmarshal(plain, &c)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := strings.TrimPrefix(strings.TrimPrefix(mistyped.Field, "Tasks."), "Settings.")
		return c, fmt.Errorf("%s cannot be a JSON %s", key, mistyped.Value)
	}
	if err != nil {
		return c, err
	}
	return c, c.validate()
}

// finite names the numbers that JSON5 can hold and JSON cannot.
func finite(path string, value any) (err error) {
	switch value := value.(type) {
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return fmt.Errorf("%s must be a finite number", strings.TrimSuffix(path, "."))
		}
	case []any:
		for i, item := range value {
			err = errors.Join(err, finite(fmt.Sprintf("%s%d.", path, i), item))
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			err = errors.Join(err, finite(path+key+".", value[key]))
		}
	}
	return err
}
