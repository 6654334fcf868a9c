package openclaw

import (
	"regexp"
	"slices"
	"strings"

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

func (in *Installation) newRedactor() *redact.Redactor {
	var serviceEnv Env
	if s := in.Service(); s != nil {
		serviceEnv = s.Env
	}
	return redact.New(redact.Options{
		Secrets: append(in.Config().secrets(serviceEnv), in.SelectorSecrets()...),
		Paths: []redact.Path{
			{Dir: in.StateDir, Name: "$OPENCLAW_STATE_DIR"},
			{Dir: in.Home, Name: "~"},
			{Dir: Resolve(in.Home), Name: "~"},
		},
	})
}

var (
	assignment = regexp.MustCompile(`(?m)([\w.-]+)["']?[ \t]*[:=]\s*(?:"([^"\n]+)"?|'([^'\n]+)'?|([^\s"',{\[]+)\s*$)`)
	authScheme = regexp.MustCompile(`^(?i:bearer|basic|token|bot) +`)
	// opaque fits generated credentials, and not paths, URLs, versions or words.
	opaque = regexp.MustCompile(`^[\w+=-][\w+=/-]{19,}$`)
)

func (c *Config) secrets(serviceEnv Env) []string {
	var found []string
	add := func(name, value string) {
		if redact.SecretKey(name) && !variableReference.MatchString(value) {
			found = append(found, value, authScheme.ReplaceAllString(value, ""))
		}
	}
	// People keep credentials in .env under any name.
	addVariable := func(name, value string) {
		add(name, value)
		if opaque.MatchString(value) && strings.ContainsAny(value, "0123456789") {
			found = append(found, value)
		}
	}
	var walk func(name string, node any)
	walk = func(name string, node any) {
		switch node := node.(type) {
		case string:
			add(name, node)
		case []any:
			for _, child := range node {
				walk(name, child)
			}
		case map[string]any:
			if id, _ := node["id"].(string); node["source"] == "env" {
				add(name, c.Variable(id))
			}
			for key, child := range node {
				walk(key, child)
			}
		}
	}
	walk("", c.tree)
	for name, value := range c.dotenv {
		addVariable(name, value)
	}
	for _, entry := range serviceEnv {
		name, value, _ := strings.Cut(entry, "=")
		addVariable(name, value)
	}
	for _, entry := range c.env {
		name, value, _ := strings.Cut(entry, "=")
		add(name, value)
	}
	// A config that does not parse still holds its secrets, and so do its comments.
	for _, text := range c.texts {
		for _, m := range assignment.FindAllStringSubmatch(text, -1) {
			add(m[1], m[2]+m[3]+m[4])
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
