package trial

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/redact"
)

// A move says where a folder of the live installation is in the copy.
type move struct{ from, to string }

// A disguise gives each secret a dummy, and each path of the user's a place in the copy.
type disguise struct {
	home    string
	moves   []move // the deepest first
	secrets []string
	dummies map[string]string
}

func newDisguise(in *openclaw.Installation, moves []move) *disguise {
	const shortest = 8 // a shorter one is replaced only under its own name
	d := &disguise{home: in.Home, moves: moves, dummies: map[string]string{}}
	slices.SortStableFunc(d.moves, func(a, b move) int { return cmp.Compare(len(b.from), len(a.from)) })
	d.secrets = slices.DeleteFunc(in.Secrets(), func(secret string) bool { return len(secret) < shortest })
	openclaw.WalkTree("", in.Config().Flat(), d.learn)
	return d
}

// path is a path's place in the copy. Any other text, and a path that is not the user's, stays as it is.
func (d *disguise) path(text string) string {
	if !filepath.IsAbs(text) && !strings.HasPrefix(text, "~/") {
		return text
	}
	path := osutil.Absolute(text, d.home)
	for _, m := range d.moves {
		if tree.Holds(m.from, path) {
			return filepath.Join(m.to, path[len(m.from):])
		}
	}
	return text
}

// dummy has the shape of a secret, which a release may check, and none of its letters or digits.
func (d *disguise) dummy(secret string) string {
	if d.dummies[secret] == "" {
		d.dummies[secret] = strings.Map(func(r rune) rune {
			switch {
			case unicode.IsDigit(r):
				return '1' + rand.Int32N(9)
			case unicode.IsLetter(r):
				return 'a' + rand.Int32N(6)
			}
			return r
		}, secret)
	}
	return d.dummies[secret]
}

// text disguises the value of a key. In a vault, whatever could be a secret counts as one.
func (d *disguise) text(key, value string, inVault bool) string {
	const longestWord = 16
	if moved := d.path(value); moved != value {
		return moved
	}
	if u, err := url.Parse(value); err == nil && u.Host != "" && (u.User != nil || u.RawQuery != "") {
		u.User, u.RawQuery = nil, ""
		value = u.String()
	}
	isOpaque := len(value) > longestWord && !strings.ContainsAny(value, " @:")
	isVaultKey := slices.Contains([]string{"access", "refresh", "key", "value"}, key)
	if redact.SecretKey(key) || (inVault && (isVaultKey || (isOpaque && key != "provider"))) {
		return d.dummy(value)
	}
	return d.withoutSecrets(value)
}

var (
	secretWord = lazyregexp.MustCompile(`[\w+-]{8,}`)
	// An opaqueWord in a URL's path may be a token, as in a webhook.
	opaqueWord = lazyregexp.MustCompile(`^(?:[\w-]{20,}\d[\w-]*|[\w-]*\d[\w-]{20,})$`)
)

// learn adds the secrets that only their looks give away in a JSON string, wherever else they then stand.
func (d *disguise) learn(key string, node any) {
	text, isText := node.(string)
	if !isText {
		return
	}
	redacted, path := (*redact.Redactor)(nil).Text(text), ""
	if u, err := url.Parse(text); err == nil && u.Host != "" {
		path = u.Path
	}
	for _, word := range secretWord.FindAllString(strings.ReplaceAll(text, `\n`, " "), -1) {
		isInPath := opaqueWord.MatchString(word) && strings.Contains(path, word)
		if key == "code" || isInPath || !strings.Contains(redacted, word) {
			d.secrets = append(d.secrets, word)
		}
	}
}

// withoutSecrets replaces those that are known.
func (d *disguise) withoutSecrets(value string) string {
	for _, secret := range d.secrets {
		if strings.Contains(value, secret) {
			value = strings.ReplaceAll(value, secret, d.dummy(secret))
		}
	}
	return value
}

// value disguises a JSON value in place, and returns it.
func (d *disguise) value(key string, node any, inVault bool) any {
	switch node := node.(type) {
	case string:
		return d.text(key, node, inVault)
	case json.Number:
		if key == "expires" && inVault { // so that no refresh is tried
			return time.Now().AddDate(1, 0, 0).UnixMilli()
		}
	case []any:
		for i, item := range node {
			node[i] = d.value(key, item, inVault || key == "args")
		}
	case map[string]any:
		for name, child := range node {
			if isSecretRef(child) {
				delete(node, name)
				node[strings.TrimSuffix(name, "Ref")] = d.dummy(strings.Repeat("x", 32) + name)
			} else {
				node[name] = d.value(name, child, inVault)
			}
		}
	}
	return node
}

// isSecretRef reports a reference that would have a file read, or a program run, for a secret.
func isSecretRef(node any) bool {
	ref, _ := node.(map[string]any)
	source, _ := ref["source"].(string)
	return ref["id"] != nil && slices.Contains([]string{"env", "file", "exec", "store"}, source)
}

// document disguises a text that may be JSON. One in which nothing changes keeps its bytes.
func (d *disguise) document(key string, text []byte, inVault bool) []byte {
	var node any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if trimmed := bytes.TrimSpace(text); len(trimmed) == 0 || !strings.Contains("{[", string(trimmed[:1])) || decoder.Decode(&node) != nil {
		return []byte(d.text(key, string(text), inVault && key == "value"))
	}
	before, _ := json.Marshal(node) // it was JSON a moment ago
	after, _ := json.Marshal(d.value("", node, inVault))
	if bytes.Equal(before, after) {
		return text
	}
	return after
}
