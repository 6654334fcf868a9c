// Package guard decides whether an agent's tool call may run.
//
// It prevents accidents and is not a sandbox: it reads what a call says it
// will do, and cannot see inside the programs that an allowed command starts.
package guard

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/redact"
)

// Policy is what one task's agent may do. It is safe for concurrent use.
type Policy struct {
	// Dir is the absolute folder of the work. Writes and cd stay inside it and
	// Scope, which holds folders or single files, absolute or relative to Dir.
	Dir   string
	Scope []string
	// AllowedTools holds kinds, and tools' names with * as a wildcard. Case is
	// ignored. Nil means every kind but Other; empty means none.
	AllowedTools []string
	// DeniedPatterns are regular expressions for more commands to deny.
	DeniedPatterns []string
	// Unsafe lifts every rule but the next three.
	Unsafe bool
	// DryRun denies every call.
	DryRun bool
	// ReadOnly denies edits, and commands that are seen to write.
	ReadOnly bool
	// KeepServices denies commands that start, stop or restart a service.
	KeepServices bool
	// Overrule, if set, is told of each command that a rule denies, and may allow it.
	Overrule func(command string) bool
	// Audit is the file that decisions are appended to; empty means none.
	Audit string
	// Getenv reads the agent's environment; nil means that it has ours.
	Getenv func(name string) string
}

// Kind is what a tool does, whatever its agent calls it.
type Kind string

// The kinds of tool. An unknown one counts as Other.
const (
	Read   Kind = "read"
	Search Kind = "search"
	Edit   Kind = "edit"
	Todo   Kind = "todo"
	Shell  Kind = "shell"
	Other  Kind = "other"
)

var defaultKinds = []Kind{Read, Search, Edit, Todo, Shell}

// Call is a tool call that has not run yet.
type Call struct {
	Agent string `json:"agent"`
	Tool  string `json:"tool"`
	Kind  Kind   `json:"kind"`
	// Command is a Shell call's script.
	Command string `json:"command,omitempty"`
	// Paths are the files that it names; for an Edit, all that it changes.
	Paths []string `json:"paths,omitempty"`
	// Cwd is where it runs, absolute or relative to the policy's Dir.
	Cwd string `json:"cwd,omitempty"`
}

// Decision is the guard's answer. A denial has a redacted Reason, for the agent.
type Decision struct {
	Allow  bool   `json:"allow"`
	Reason string `json:"reason,omitempty"`
}

// Decide judges a call and records the decision. A call that cannot be recorded is denied.
func (p *Policy) Decide(c Call, r *redact.Redactor) Decision {
	d := Decision{Allow: true}
	if err := p.check(c); err != nil && !p.overrules(c) {
		d = Decision{Reason: clean(r, err.Error(), maxReason)}
	}
	if err := p.record(c, d, r); err != nil && d.Allow {
		return Decision{Reason: clean(r, "the audit log cannot be written: "+err.Error(), maxReason)}
	}
	return d
}

func (p *Policy) overrules(c Call) bool {
	return c.Kind == Shell && !p.DryRun && !p.ReadOnly && p.Overrule != nil && p.Overrule(c.Command)
}

var errReadOnly = errors.New("nothing may be changed in this turn")

func (p *Policy) check(c Call) error {
	if !slices.Contains(defaultKinds, c.Kind) {
		c.Kind = Other
	}
	switch {
	case p.DryRun:
		return errors.New("this is a dry run, so no tool is executed; say what you would do")
	case p.ReadOnly && c.Kind == Edit:
		return errReadOnly
	case p.Unsafe && !p.ReadOnly && !p.KeepServices:
		return nil
	case !p.Unsafe && !p.allowsTool(c):
		return fmt.Errorf("the tool %s is not in allowedTools", cmp.Or(c.Tool, string(c.Kind)))
	case c.Kind != Edit && c.Kind != Shell:
		return nil
	case !filepath.IsAbs(p.Dir):
		return errors.New("the guard was given no absolute folder")
	}
	s := newScope(p)
	err := s.check(c)
	if err == nil {
		s.keepNewTemp()
	}
	return err
}

func (s *scope) check(c Call) error {
	cwd := s.absolute(s.Dir, c.Cwd)
	if c.Kind == Shell {
		return checkShell(s, cwd, c.Command)
	}
	if len(c.Paths) == 0 && !s.Unsafe {
		return errors.New("the edit names no file")
	}
	for _, path := range c.Paths {
		if err := s.write(s.absolute(cwd, path), true); err != nil {
			return err
		}
	}
	return nil
}

func (p *Policy) allowsTool(c Call) bool {
	if p.AllowedTools == nil {
		return c.Kind != Other
	}
	return slices.ContainsFunc(p.AllowedTools, func(entry string) bool {
		entry = strings.ToLower(strings.TrimSpace(entry))
		named, _ := filepath.Match(entry, strings.ToLower(c.Tool)) // a malformed entry matches nothing
		return named || cmp.Or(kindAliases[entry], Kind(entry)) == c.Kind
	})
}

// kindAliases let a list that was written for one agent serve them all.
var kindAliases = map[string]Kind{"bash": Shell, "write": Edit, "grep": Search, "glob": Search, "todowrite": Todo}

// CheckPatterns reports the first pattern that DeniedPatterns cannot hold.
func CheckPatterns(patterns []string) error {
	_, err := compile(patterns)
	return err
}

func compile(patterns []string) ([]*regexp.Regexp, error) {
	var compiled []*regexp.Regexp
	for _, pattern := range patterns {
		if strings.TrimSpace(pattern) == "" {
			return nil, errors.New("an empty pattern would deny every command")
		}
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("%q is not a regular expression in Go's syntax: %w", pattern, err)
		}
		compiled = append(compiled, re)
	}
	return compiled, nil
}
