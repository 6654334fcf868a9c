// Package mend works out the least change that makes OpenClaw's config valid again. It writes nothing.
//
// A file that does not parse gets back the fewest lines of its earlier copy (lines.go). A key that validation
// names gets back its earlier value, or is taken out (keys.go). Neither may loosen a safeguard (guard.go).
package mend

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/harmless"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	maxFile = 2 << 20 // OpenClaw's own limit
	// maxValidations bounds a search, as each takes seconds.
	maxValidations = 12
)

// A Mender works on one installation's config.
type Mender struct {
	In *openclaw.Installation
	// Earlier returns the last copy of a file that is known to have worked, or nil.
	Earlier func(path string) []byte
	// Validate has OpenClaw judge a config that parses.
	Validate func(*openclaw.Config) ([]openclaw.Finding, error)
	// Outdated says that the version has changed, so that a fault which no edit brought is left to Doctor.
	Outdated bool
}

// A Verdict is what was found of a config. Its texts are fit to leave the machine.
type Verdict struct {
	// Fault says where the config is invalid, and how. It is "" if it is valid.
	Fault string
	Mend  Mend
	// Guarded names the setting that kept a mend from being made, since it may have been meant to tighten.
	Guarded string
}

// A Mend is new texts for some files.
type Mend struct {
	Drafts []Draft
	Edits  []string // each with its file, line and key
}

// A Draft is the text that a file should have, if it still holds Over.
type Draft struct {
	Path       string
	Over, Text []byte
}

// A search is the config with the edits made so far.
type search struct {
	Mender
	texts       map[string][]byte
	read        map[string][]byte // the files as they were
	edits       []edit
	validations int
}

// An edit is one change to a file, for the user and for the guard.
type edit struct {
	path    string
	line    int
	what    string
	guarded []string // the key that forbids it, if any
}

func (m Mender) begin() *search {
	return &search{Mender: m, texts: map[string][]byte{}, read: map[string][]byte{}}
}

// Judge finds the fault, and a mend if there is a safe one. It fails only if validation could not be run.
func (m Mender) Judge() (v Verdict, err error) {
	s := m.begin()
	issues, parses, err := s.findFault(&v)
	if err != nil || !parses {
		return v, err
	}
	isMended, err := s.mendKeys(issues)
	s.guardDuplicates()
	v.Guarded = s.guarded()
	if v.Guarded == "" && isMended {
		v.Mend = s.result()
	}
	return v, err
}

// Fault is that of Judge's verdict. It looks for no mend.
func (m Mender) Fault() (string, error) {
	var v Verdict
	m.Earlier = func(string) []byte { return nil }
	_, _, err := m.begin().findFault(&v)
	return v.Fault, err
}

func (s *search) findFault(v *Verdict) (issues []issue, parses bool, err error) {
	if !s.mendSyntax(v) {
		return nil, false, nil
	}
	findings, err := s.validate()
	issues = issuesOf(findings)
	if len(issues) > 0 && v.Fault == "" {
		v.Fault = s.describe(issues[0])
	}
	return issues, true, err
}

func (s *search) config() *openclaw.Installation { return s.In.WithDrafts(maps.Clone(s.texts)) }

func (s *search) validate() ([]openclaw.Finding, error) {
	s.validations++
	if config := s.config().Config(); config.Err == nil && len(config.Settings()) > 0 {
		return s.Validate(config)
	}
	return nil, nil
}

// text is a file as it stands in the search. One in another encoding than UTF-8 comes converted.
func (s *search) text(path string) ([]byte, error) {
	if text, edited := s.texts[path]; edited {
		return text, nil
	}
	text, err := osutil.ReadText(path, maxFile)
	if err != nil {
		return nil, err
	}
	if s.read[path], err = os.ReadFile(path); utf8.Valid(s.read[path]) {
		text = s.read[path] // with its byte order mark
	}
	return text, err
}

// mendSyntax reports whether every file parses afterwards. A mended file may include more.
func (s *search) mendSyntax(v *Verdict) bool {
	for i := 0; i < len(s.config().ConfigParts()); i++ {
		file := s.config().ConfigParts()[i]
		name, earlier := filepath.Base(file.Path), s.Earlier(file.Path)
		text, err := s.text(file.Path)
		isGone := errors.Is(err, fs.ErrNotExist)
		if err == nil {
			_, err = json5.Parse(text)
		} else if !isGone {
			v.Fault = err.Error()
			return false
		}
		switch {
		case isGone && i == 0 && earlier == nil: // OpenClaw does without one
			continue
		case isGone:
			v.Fault = cmp.Or(v.Fault, name+" is gone")
		case err != nil:
			v.Fault = cmp.Or(v.Fault, fmt.Sprintf("%s, %v", name, err))
		case bytes.HasPrefix(s.read[file.Path], []byte("\xff\xfe")), bytes.HasPrefix(s.read[file.Path], []byte("\xfe\xff")):
			v.Fault = cmp.Or(v.Fault, name+" was saved as UTF-16")
			s.change(file.Path, text, edit{line: 1, what: "saved it as UTF-8"})
			continue
		default:
			continue
		}
		if mended, edits := addCommas(text); edits != nil {
			s.change(file.Path, mended, edits...)
			continue
		}
		if _, err := json5.Parse(earlier); err != nil {
			return false
		}
		mended, edits := returnLines(text, earlier, file.Under)
		s.change(file.Path, mended, edits...)
	}
	if err := s.config().Config().Err; err != nil {
		v.Fault = cmp.Or(v.Fault, err.Error())
		return false
	}
	return true
}

func (s *search) change(path string, text []byte, edits ...edit) {
	s.texts[path] = text
	for _, e := range edits {
		e.path = path
		s.edits = append(s.edits, e)
	}
}

// guardDuplicates forbids a mend after which a key that stands twice would hide a safeguard in its first value.
func (s *search) guardDuplicates() {
	for _, file := range s.config().ConfigParts() {
		top, _ := json5.Locate(s.texts[file.Path]) // one that was not edited has no keys
		if top == nil {
			continue
		}
		walk(top, file.Under, func(path []string, n *json5.Node) {
			for _, child := range n.Children {
				last := n.Child(child.Key)
				if !isObject(n) || last == child {
					continue
				}
				if hidden := guardedKey(with(path, child.Key), child, last); hidden != nil {
					s.edits = append(s.edits, edit{guarded: hidden})
				}
			}
		})
	}
}

func (s *search) guarded() string {
	for _, e := range s.edits {
		if e.guarded != nil {
			return harmless.Key(e.guarded)
		}
	}
	return ""
}

func (s *search) result() (m Mend) {
	for _, path := range slices.Sorted(maps.Keys(s.texts)) {
		m.Drafts = append(m.Drafts, Draft{Path: path, Over: s.read[path], Text: s.texts[path]})
	}
	for _, e := range s.edits {
		m.Edits = append(m.Edits, fmt.Sprintf("%s, line %d: %s", filepath.Base(e.path), e.line, e.what))
	}
	return m
}

func (m Mend) String() string {
	const most = 5
	if len(m.Edits) > most {
		return fmt.Sprintf("%s; and %d more", strings.Join(m.Edits[:most], "; "), len(m.Edits)-most)
	}
	return strings.Join(m.Edits, "; ")
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

func with(path []string, key string) []string { return append(slices.Clip(path), key) }
