package mend

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/harmless"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// An issue is a key that validation refuses. Its parts are joined by dots, which they may also hold.
type issue struct{ key, why string }

var (
	unknownKeys = lazyregexp.MustCompile(`(?i)(?:unrecognized keys?|additional properties): (".*)`)
	quotedKey   = lazyregexp.MustCompile(`"([^"]*)"`)
	index       = lazyregexp.MustCompile(`\[(\d+)\]`)
	// plainReason fits the messages that quote no value of the user's.
	plainReason = lazyregexp.MustCompile(`^(?:Invalid (?:input|option)(?:: expected [\w ]+, received \w+| \(allowed: .{1,200}\))?|Too \w+: .{1,80})$`)
)

// issuesOf gives each unknown key an issue of its own. Validation lists them under the object that holds them.
func issuesOf(findings []openclaw.Finding) (issues []issue) {
	for _, f := range findings {
		key := index.ReplaceAllString(strings.TrimPrefix(f.Path, "<root>"), ".$1")
		unknown := unknownKeys.FindStringSubmatch(f.Message)
		switch {
		case unknown != nil:
			for _, name := range quotedKey.FindAllStringSubmatch(unknown[1], -1) {
				issues = append(issues, issue{strings.TrimPrefix(key+"."+name[1], "."), "OpenClaw knows no such key"})
			}
		case plainReason.MatchString(f.Message):
			issues = append(issues, issue{key, f.Message})
		default:
			issues = append(issues, issue{key, "OpenClaw refuses it"})
		}
	}
	return issues
}

// shared counts the leading parts of path that are also the issue's. whole means that one key lies within the other.
func (i issue) shared(path []string) (parts int, whole bool) {
	rest := i.key + "."
	for _, part := range path {
		after, ok := strings.CutPrefix(rest, part+".")
		if !ok {
			break
		}
		parts, rest = parts+1, after
	}
	return parts, parts == len(path) || rest == ""
}

// describe gives the file and line of the key that an issue names, or of the nearest one above it.
func (s *search) describe(i issue) string {
	where, depth := filepath.Base(s.In.ConfigPath), -1
	s.walkFiles(func(file string, text []byte, path []string, n *json5.Node) {
		if parts, _ := i.shared(path); parts == len(path) && parts >= depth {
			where, depth = fmt.Sprintf("%s, line %d", filepath.Base(file), lineAt(text, n.Start)), parts
		}
	})
	return strings.ReplaceAll(fmt.Sprintf("%s: %s: %s", where, harmless.Key(strings.Split(i.key, ".")), i.why), ": : ", ": ")
}

// walkFiles visits each value in each file of the config that parses.
func (s *search) walkFiles(visit func(file string, text []byte, path []string, n *json5.Node)) {
	for _, file := range s.config().ConfigParts() {
		text, _ := s.text(file.Path) // it has been read before
		if top, err := json5.Locate(text); err == nil {
			walk(top, file.Under, func(path []string, n *json5.Node) { visit(file.Path, text, path, n) })
		}
	}
}

func walk(n *json5.Node, path []string, visit func([]string, *json5.Node)) {
	visit(path, n)
	for _, child := range n.Children {
		walk(child, with(path, child.Key), visit)
	}
}

// mendKeys deals with one issue after another, and reports whether none is left but those for Doctor.
// An edit stays only if validation shows that it ended its issue.
func (s *search) mendKeys(issues []issue) (bool, error) {
	var left []issue
	for {
		at := slices.IndexFunc(issues, func(i issue) bool { return !slices.Contains(left, i) })
		if at < 0 {
			return len(issues) == 0 || s.Outdated, nil
		}
		target := issues[at]
		left = append(left, target)
		for _, d := range s.suspects(target, len(issues)) {
			if s.validations >= maxValidations {
				return false, nil
			}
			texts, edits := maps.Clone(s.texts), s.edits
			s.reverse(d)
			findings, err := s.validate()
			if err != nil {
				return false, err
			}
			after := issuesOf(findings)
			if !slices.Contains(after, target) {
				issues = after
				break
			}
			s.texts, s.edits = texts, edits
		}
	}
}

// suspects lists the edits that may have brought an issue about, the nearest first.
func (s *search) suspects(i issue, issueCount int) []difference {
	all := s.differences()
	// Where the version has changed, only an edit of that very key is the user's fault.
	all = slices.DeleteFunc(all, func(d difference) bool {
		_, whole := i.shared(d.path)
		return s.Outdated && !whole
	})
	slices.SortStableFunc(all, func(a, b difference) int {
		ofA, _ := i.shared(a.path)
		ofB, _ := i.shared(b.path)
		return ofB - ofA
	})
	// Of a block that is new, or a list of blocks that grew or shrank, the key alone goes first.
	// With no copy, nothing shows that several keys are mistakes.
	named, found := s.named(i)
	isNew := slices.ContainsFunc(all, func(d difference) bool {
		parts, _ := i.shared(d.path)
		return (d.was == nil || holdsObjects(d.now)) && d.file == named.file && parts == len(d.path) && parts < len(named.path)
	})
	if found && (isNew || (s.Earlier(named.file) == nil && issueCount == 1 && len(s.edits) == 0 && !s.Outdated)) {
		all = slices.Insert(all, 0, named)
	}
	return all
}

// named is the removal of the key that an issue names.
func (s *search) named(i issue) (d difference, found bool) {
	s.walkFiles(func(file string, _ []byte, path []string, parent *json5.Node) {
		for _, n := range parent.Children {
			if key := with(path, n.Key); strings.Join(key, ".") == i.key {
				d, found = difference{file: file, path: key, parent: parent, now: n}, true
			}
		}
	})
	return d, found
}
