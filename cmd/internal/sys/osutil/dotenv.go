package osutil

import (
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

var dotenvEntry = lazyregexp.MustCompile(`(?m)^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*` +
	`(?:(?:"((?:\\"|[^"])*)"|'([^']*)'|\x60([^\x60]*)\x60)[ \t]*(?:#.*)?$|([^#\n]*))`)

// ParseDotenv reads variables as Node's dotenv does, which Go's libraries do not:
// a $ is literal, a # starts a comment anywhere outside quotes, and a malformed line is skipped.
func ParseDotenv(text string) map[string]string {
	vars := map[string]string{}
	for _, m := range dotenvEntry.FindAllStringSubmatch(strings.ReplaceAll(text, "\r\n", "\n"), -1) {
		vars[m[1]] = strings.ReplaceAll(m[2], `\n`, "\n") + m[3] + m[4] + strings.TrimSpace(m[5])
	}
	return vars
}
