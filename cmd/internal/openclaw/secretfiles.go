package openclaw

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const maxSecretFile = 1 << 20 // bytes

var secretFileKey = lazyregexp.MustCompile(`(?i)(token|secret|password|key|serviceAccount)(File|Path)$`)

// SecretFiles lists the files of credentials that the config names: those of
// its secret providers, and those under keys such as a channel's tokenFile.
func (in *Installation) SecretFiles() []string {
	c := in.Config()
	var paths []string
	add := func(key string, node any) {
		if path, _ := node.(string); path != "" && secretFileKey.MatchString(key) {
			paths = append(paths, osutil.Absolute(strings.TrimSpace(path), in.Home))
		}
	}
	WalkTree("", c.tree, add)
	if c.Err != nil {
		for _, text := range c.texts {
			eachAssignment(text, func(key, value string) { add(key, value) })
		}
	}
	for _, p := range c.known.Secrets.Providers {
		if p.Path != "" {
			paths = append(paths, osutil.Absolute(p.Path, in.Home))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// fileSecrets reads the secret files. One that is a JSON object gives the values
// that a reference points to, and those that look secret; any other is one secret.
func (in *Installation) fileSecrets() (found []string) {
	var pointers []string
	WalkTree("", in.Config().tree, func(_ string, node any) {
		if ref, _ := node.(map[string]any); ref["source"] == "file" {
			id, _ := ref["id"].(string)
			pointers = append(pointers, id)
		}
	})
	for _, path := range in.SecretFiles() {
		text, err := osutil.ReadText(path, maxSecretFile)
		if err != nil {
			continue
		}
		var object map[string]any
		if json.Unmarshal(text, &object) != nil {
			found = append(found, strings.TrimSpace(string(text)))
			eachAssignment(string(text), func(key, value string) { found = append(found, variableSecrets(key, value)...) })
			continue
		}
		WalkTree("", object, func(key string, node any) {
			if value, ok := node.(string); ok {
				found = append(found, variableSecrets(key, value)...)
			}
		})
		for _, pointer := range pointers {
			found = append(found, pointedTo(object, pointer))
		}
	}
	return found
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// pointedTo is the string that a JSON pointer names through objects, or "".
func pointedTo(node any, pointer string) string {
	for key := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		object, _ := node.(map[string]any)
		node = object[pointerEscapes.Replace(key)]
	}
	value, _ := node.(string)
	return value
}
