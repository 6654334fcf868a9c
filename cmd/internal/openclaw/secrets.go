package openclaw

import (
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/redact"
)

// Redactor knows the installation's own secrets and paths.
func (in *Installation) Redactor() *redact.Redactor { return in.redactor() }

// Redact makes untrusted text safe to store, print or send.
func (in *Installation) Redact(text string) string { return in.Redactor().Text(redact.Plain(text)) }

// Excerpt is text redacted, on one line, and at most limit bytes long.
func (in *Installation) Excerpt(text string, limit int) string {
	return redact.Clip(strings.Join(strings.Fields(in.Redact(text)), " "), limit)
}

// SelectorSecrets lists what Selector.Secrets names, for a redactor in another process.
func (in *Installation) SelectorSecrets() []string {
	if in.selector.Secrets == nil {
		return nil
	}
	return in.selector.Secrets(in)
}

// Secrets lists the values that are known to be secret.
func (in *Installation) Secrets() []string {
	return slices.Concat(in.Config().secrets(), in.fileSecrets(), in.SelectorSecrets())
}

func (in *Installation) newRedactor() *redact.Redactor {
	return redact.New(redact.Options{
		Secrets: in.Secrets(),
		Paths: append([]redact.Path{
			{Dir: in.StateDir, Name: "$OPENCLAW_STATE_DIR"},
			{Dir: in.Home, Name: "~"},
			{Dir: osutil.Resolve(in.Home), Name: "~"},
		}, in.selectorPaths()...),
	})
}

var (
	assignment = lazyregexp.MustCompile(`(?m)([\w.-]+)["']?[ \t]*[:=]\s*(?:"([^"\n]+)"?|'([^'\n]+)'?|([^\s"',{\[]+)\s*$)`)
	authScheme = lazyregexp.MustCompile(`^(?i:bearer|basic|token|bot) +`)
	// opaque fits generated credentials, and not paths, URLs, versions or words.
	opaque = lazyregexp.MustCompile(`^[\w+=-][\w+=/-]{19,}$`)
)

// namedSecrets is the value's spellings if its name says that it is secret.
func namedSecrets(name, value string) []string {
	if !redact.SecretKey(name) || variableReference.MatchString(value) {
		return nil
	}
	return []string{value, authScheme.ReplaceAllString(value, "")}
}

// variableSecrets also goes by the value, as people keep credentials under any name.
func variableSecrets(name, value string) []string {
	if opaque.MatchString(value) && strings.ContainsAny(value, "0123456789") {
		return []string{value}
	}
	return namedSecrets(name, value)
}

// WalkTree visits each node of decoded JSON with its key. A list's items have the list's.
func WalkTree(key string, node any, visit func(key string, node any)) {
	visit(key, node)
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			WalkTree(key, child, visit)
		}
	case map[string]any:
		for key, child := range node {
			WalkTree(key, child, visit)
		}
	}
}

// eachAssignment finds the settings in a text that need not parse.
func eachAssignment(text string, visit func(name, value string)) {
	for _, m := range assignment.FindAllStringSubmatch(text, -1) {
		visit(m[1], m[2]+m[3]+m[4])
	}
}

func (c *Config) secrets() []string {
	var found []string
	add := func(name, value string) { found = append(found, namedSecrets(name, value)...) }
	WalkTree("", c.tree, func(name string, node any) {
		switch node := node.(type) {
		case string:
			add(name, node)
		case map[string]any:
			if id, _ := node["id"].(string); node["source"] == "env" {
				add(name, c.Variable(id))
			}
			for key, child := range node {
				if value, ok := child.(string); ok && (name == "env" || name == "headers") {
					found = append(found, variableSecrets(key, authScheme.ReplaceAllString(value, ""))...)
				}
			}
		}
	})
	for name, value := range c.dotenv {
		found = append(found, variableSecrets(name, value)...)
	}
	for _, entry := range c.service {
		name, value, _ := strings.Cut(entry, "=")
		found = append(found, variableSecrets(name, value)...)
	}
	for _, entry := range c.env {
		name, value, _ := strings.Cut(entry, "=")
		add(name, value)
	}
	// A config that does not parse still holds its secrets, and so do its comments.
	for _, text := range c.texts {
		eachAssignment(text, add)
	}
	slices.Sort(found)
	return slices.Compact(found)
}
