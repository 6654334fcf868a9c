package embedded

import (
	"encoding/json"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/redact"
)

// placeholder is what a redactor leaves in a secret's place.
const placeholder = "[redacted]"

// A redactor knows the installation's secrets as they were when the turn began.
type redactor struct {
	secrets *redact.Redactor
	// paths undoes the shortening of the state folder and the home.
	paths *strings.Replacer
}

func newRedactor(in *openclaw.Installation) redactor {
	paths := strings.NewReplacer("$OPENCLAW_STATE_DIR", in.StateDir, "~/", in.Home+"/", `~\`, in.Home+`\`)
	return redactor{in.Redactor(), paths}
}

func (r redactor) text(s string) string { return r.secrets.Text(redact.Plain(s)) }

// expand undoes the shortening of a path.
func (r redactor) expand(path string) string {
	if strings.HasPrefix(path, "~") || strings.HasPrefix(path, "$") {
		return r.paths.Replace(path)
	}
	return path
}

// hides reports whether a reader of the redacted s would miss a part of it.
func (r redactor) hides(s string) bool { return r.text(s) != redact.Plain(s) }

func (r redactor) object(data json.RawMessage) json.RawMessage {
	if redacted, err := r.secrets.JSON(data); err == nil {
		return redacted
	}
	return json.RawMessage("{}")
}
