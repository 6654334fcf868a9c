package config

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// salvage returns the defaults with each setting of a faulty config that is valid by itself.
// A notifier counts as one setting, and is left out if a mistyped key may say where its secret goes.
func salvage(settings object, unknown []unknownKey) Config {
	var leftOut Notify
	if plain, err := json.Marshal(settings["notify"]); err == nil {
		_ = json.Unmarshal(plain, &leftOut) // it fills in what it can
	}
	if notifiers, ok := settings["notify"].(object); ok {
		for _, key := range unknown {
			if len(key.within) == 2 && key.within[0] == "notify" && slices.Contains(routingKeys, key.nearest) {
				delete(notifiers, key.within[1])
			}
		}
	}
	for name, value := range settings {
		if section, ok := value.(object); ok {
			maps.DeleteFunc(section, func(key string, value any) bool { return !isValid(object{name: object{key: value}}) })
		}
		if !isValid(object{name: value}) {
			delete(settings, name)
		}
	}
	c, err := apply(settings)
	if err != nil {
		c = defaults()
	}
	c.unused = leftOut
	return c
}

var routingKeys = []string{"account", "baseUrl", "token"}

func isValid(settings object) bool {
	_, err := apply(settings)
	return err == nil
}

// needed matches the sections that a diagnosis and its alert need.
const needed = `(?:notify|openclaw|heartbeat)`

// sectionStart finds their keys. It also matches comments, strings and other words, so that nothing is found within one.
var sectionStart = lazyregexp.MustCompile(`(` + needed + `|"` + needed + `"|'` + needed + `')\s*:` +
	`|//.*|/\*(?s:.*?)(?:\*/|\z)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+`)

// wholeSections returns the needed sections that parse, from a text that does not.
func wholeSections(text []byte) object {
	sections := object{}
	for _, at := range sectionStart.FindAllStringSubmatchIndex(string(text), -1) {
		if at[2] < 0 {
			continue
		}
		name := string(bytes.Trim(text[at[2]:at[3]], `"'`))
		if _, seen := sections[name]; !seen {
			value, _ := json5.ParseFirst(text[at[1]:]) // one that does not parse is nil
			section, _ := value.(object)
			sections[name] = section
		}
	}
	return sections
}
