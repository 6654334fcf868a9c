// Package redact takes secrets, contact details and local paths out of text and
// JSON, and cuts excerpts of a bounded size.
//
// It recognises a secret by its shape, by the label in front of it, or because it
// was given the value, and puts "[redacted]" in its place. What a reader needs to
// follow a failure stays: package names, versions, ids, hashes and counts. A
// secret with no known shape, label or value is not found. Time is linear in the
// length of the text.
package redact

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync"
)

// mark stands in for whatever was removed.
const mark = "[redacted]"

// Path is a folder, and the name to show in its place.
type Path struct {
	Dir  string // such as "/home/u"; a root or "" is ignored
	Name string // such as "~"
}

// Options are what a Redactor knows besides its built-in rules.
type Options struct {
	// Secrets are removed wherever they appear, also when URL-encoded,
	// JSON-escaped or in base64. One shorter than 6 bytes is ignored, since it
	// would match ordinary text.
	Secrets []string
	// Paths are replaced as whole path elements, the longest first.
	Paths []Path
}

// Redactor removes secrets. It is safe for concurrent use. A nil *Redactor
// applies the built-in rules alone.
type Redactor struct {
	known func() *knownSet
	paths func() []pathForm
}

// New returns a Redactor. It is cheap: tables are built at first use.
func New(o Options) *Redactor {
	secrets, paths := slices.Clone(o.Secrets), slices.Clone(o.Paths)
	return &Redactor{
		known: sync.OnceValue(func() *knownSet { return newKnownSet(secrets) }),
		paths: sync.OnceValue(func() []pathForm { return pathForms(paths) }),
	}
}

// Text returns s redacted. Redacting the result changes nothing more. Colour
// codes hide no secret, and stay unless they are inside one.
func (r *Redactor) Text(s string) string {
	if len(s) < windowSize {
		return r.rewrite(s, r.find(s))
	}
	var b strings.Builder
	b.Grow(len(s))
	_ = r.Copy(&b, strings.NewReader(s)) // neither end can fail
	return b.String()
}

// Excerpt redacts s and then clips it to at most limit bytes.
func (r *Redactor) Excerpt(s string, limit int) string { return Clip(r.Text(s), limit) }

// span is a range to replace. The evidence for it, such as a label, starts at from.
type span struct {
	from, start, end int
	with             string
}

// find returns the spans of s, in order and disjoint.
func (r *Redactor) find(s string) []span {
	codes := colourCodes(s)
	if len(codes) == 0 {
		return r.findUncoloured(s)
	}
	// A code may stand inside a word, be all that parts two words, or be a known secret's own bytes.
	sc := scanner{s: s, spans: append(r.findBehind(s, codes, ""), r.findBehind(s, codes, "\x1b")...)}
	if r != nil && r.known != nil {
		r.known().find(&sc)
	}
	return merge(sc.spans)
}

// findUncoloured shows every rule the same text, so none can destroy the evidence that another needs.
func (r *Redactor) findUncoloured(s string) []span {
	sc := scanner{s: s}
	sc.scan()
	sc.behindEscapes()
	sc.pemBlocks()
	if r == nil || r.known == nil {
		return merge(sc.spans)
	}
	r.known().find(&sc)
	return addPaths(s, merge(sc.spans), r.paths())
}

func merge(spans []span) []span {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	out := spans[:0]
	for _, sp := range spans {
		if n := len(out) - 1; n >= 0 && sp.start < out[n].end {
			out[n].from, out[n].end = min(out[n].from, sp.from), max(out[n].end, sp.end)
		} else {
			out = append(out, sp)
		}
	}
	return out
}

// rewrite applies spans to s, then redacts the result until it is stable: a
// replacement can expose a neighbour that was glued to it. The number of rounds
// is bounded to keep the time linear.
func (r *Redactor) rewrite(s string, spans []span) string {
	const rounds = 8
	for round := 1; len(spans) > 0; round++ {
		next := splice(s, 0, len(s), spans)
		if next == s || round == rounds {
			return next
		}
		s = next
		spans = r.find(s)
	}
	return s
}

// splice returns s[start:end] with each of the spans replaced.
func splice(s string, start, end int, spans []span) string {
	var b strings.Builder
	b.Grow(end - start)
	for _, sp := range spans {
		b.WriteString(s[start:sp.start])
		b.WriteString(sp.with)
		start = sp.end
	}
	b.WriteString(s[start:end])
	return b.String()
}

// unsplice returns the way back from a place in the result of splice to where it is written.
func unsplice(start int, spans []span) func(int) int {
	ends, shift := make([]int, len(spans)), start // of each replacement in the result
	for n, sp := range spans {
		shift += sp.end - sp.start - len(sp.with)
		ends[n] = sp.end - shift
	}
	return func(i int) int {
		if n := sort.SearchInts(ends, i+1) - 1; n >= 0 {
			return spans[n].end + i - ends[n]
		}
		return start + i
	}
}
