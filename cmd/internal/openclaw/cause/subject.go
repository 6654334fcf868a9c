package cause

import (
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// A subject is the thing at fault. Its pattern's groups, joined by dots, are its name. A name never begins
// with a hyphen and, unless it is a path, holds nothing that a shell would act on, even in a comment.
var subjects = []struct {
	kind    string
	pattern *lazyregexp.Regexp
}{
	{"key", lazyregexp.MustCompile(`(?m)(?:(?:^|[^\w./\n-])(\w[\w.-]{0,99}): )?Unrecognized keys?: \\?"(\w[\w.-]{0,63})\\?"`)},
	{"key", lazyregexp.MustCompile(`(?m)(?:^\s*[-×] |: - |[Ii]nvalid config: |; key )([a-z]\w*(?:\.[\w-]+){0,9}): `)},
	{"key", lazyregexp.MustCompile(`\b((?:gateway|agents|channels|plugins|tools|models|hooks|auth|session|messages|browser|cron|skills)(?:\.[\w-]+){1,9})\b`)},
	{"plugin", lazyregexp.MustCompile(`[Pp]lugin \\?["'](\w[\w.-]{0,63})\\?["']`)},
	{"plugin", lazyregexp.MustCompile(`(?:plugin error: |plugin not found: |; plugin |Failed to update |plugin=)(\w[\w-]{0,63})(?:[:;,)\s]|$)`)},
	{"plugin", lazyregexp.MustCompile(`(\w[\w-]{0,63}) failed (?:to load from|during register)`)},
	{"plugin", lazyregexp.MustCompile(`(?:\[plugins\] |plugins\.entries\.|[/\\]extensions[/\\])(\w[\w-]{0,63})(?: failed|[:/\\])`)},
	{"module", lazyregexp.MustCompile(`Cannot find (?:module|package) \\?["'](?:[^"'\n]*[/\\]dist[/\\]+|\./)?([@\w/][\w@./-]{0,159})\\?["']`)},
	{"variable", lazyregexp.MustCompile(`(?:env var|[Ee]nvironment variable|env:\w+:) ?\\?["']?([A-Z_][A-Z0-9_]{1,79})\b`)},
	{"tool", lazyregexp.MustCompile(`(?:spawn(?:Sync)? |command not found: |locate executable )([\w/][\w./-]{0,159})`)},
	{"tool", lazyregexp.MustCompile(`(\w[\w.-]{0,39})(?:: command not found|: not found|' is not recognized)`)},
	{"package", lazyregexp.MustCompile(`(?:version found for |404 +')((?:@\w[\w.-]{0,63}/)?\w[\w.-]{0,63})@`)},
	{"package", lazyregexp.MustCompile(`\b(openclaw)\b`)},
	{"port", lazyregexp.MustCompile(`(?:[Pp]ort |(?:\d\.\d{1,3}|::|localhost):)(\d{2,5})\b`)},
	{"pid", lazyregexp.MustCompile(`\b(?:pid|PID)[ =:]+(\d{1,10})\b`)},
	{"writer", lazyregexp.MustCompile(`written by (?:a newer )?(?:OpenClaw|version) \(?(\d{4}\.\d+\.\d+(?:-[\w.]*\w)?)`)},
	{"path", lazyregexp.MustCompile(`(?:, [a-z]+ ['"]|npm (?:error|ERR!) path |cannot write )` + pathPattern)},
	{"path", lazyregexp.MustCompile(`(?:(?:exists? at|database|failed for|SQLite state[^:\n]*:|because[^:\n]*:|migration:) )` + pathPattern)},
}

const pathPattern = `((?:[/~]|[A-Z]:\\|\$OPENCLAW_STATE_DIR)[^\s'"\x00-\x1f\x7f]{0,199}[\w/])`

// subject returns the name that text gives to the thing of this kind, or "".
func subject(kind, text string) string {
	name, _ := locateSubject(kind, text)
	return name
}

func locateSubject(kind, text string) (name string, at int) {
	for _, s := range subjects {
		if s.kind != kind {
			continue
		}
		if m := s.pattern.FindStringSubmatch(text); m != nil {
			return strings.Join(slices.DeleteFunc(m[1:], func(part string) bool { return part == "" }), "."), strings.Index(text, m[0])
		}
	}
	return "", -1
}

// subjectKind returns the kind of <subject> in a step, or "".
func subjectKind(step string) string {
	_, rest, _ := strings.Cut(step, "<")
	kind, _, _ := strings.Cut(rest, ">")
	return kind
}

// fillSubject puts the subject's name, quoted for a shell, into a step. It returns "" if text names none.
func (in Install) fillSubject(step, text string) string {
	kind := subjectKind(step)
	if kind == "" {
		return step
	}
	name := subject(kind, text)
	if name == "" {
		return ""
	}
	word := shell.Join(name)
	// The redactor wrote these for folders that the shell can name.
	if in.Shell.IsPowerShell() {
		word = in.powerShellPath(name)
	} else if rest, ok := strings.CutPrefix(name, "~/"); ok && rest != "" {
		word = "~/" + shell.Join(rest)
	} else if rest, ok := strings.CutPrefix(name, "$OPENCLAW_STATE_DIR/"); ok && rest != "" {
		word = `"${OPENCLAW_STATE_DIR:-$HOME/.openclaw}"/` + shell.Join(rest)
	}
	return strings.Replace(step, "<"+kind+">", word, 1)
}
