package guard

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

const (
	maxScript = 256 << 10
	maxDepth  = 64
	maxSteps  = 20000
)

var dotGlobOption = lazyregexp.MustCompile(`(?i)\b(dotglob|globignore|glob_?dots)\b`)

var errTooLarge = errors.New("the command is too large or too deeply nested to be judged; split it up")

// A walk follows a script as a shell would, without running any of it. Its
// methods take a command's standard input and return its output, as far as
// either can be known.
type walk struct {
	*scope
	patterns     []*regexp.Regexp
	functions    map[string]*syntax.Stmt
	uncalled     map[*syntax.Stmt]bool
	pipes        map[string]string // what each process substitution holds
	made         []string          // paths that the script creates
	uses         []Use             // nil unless they are asked for
	stores       []string          // see gitStores
	dotGlob      bool              // wildcards may match a leading dot
	depth, steps int
	err          error // the first denial
}

// A shell is the state that a subshell copies.
type shell struct {
	dirs   []string // each folder it may be in
	behind []string // where it stays if a cd in this statement fails
	pushed [][]string
	last   []string // for cd -
	vars   map[string]string
	args   []string // $0 and up

	isCaptured bool // its output goes to a file or to another command
}

func (sh *shell) fork() *shell {
	sub := *sh
	sub.vars, sub.pushed, sub.behind = maps.Clone(sh.vars), slices.Clone(sh.pushed), nil
	return &sub
}

// capture forks a shell whose output another command takes.
func (sh *shell) capture() *shell {
	sub := sh.fork()
	sub.isCaptured = true
	return sub
}

// merge takes in a branch that may or may not have run.
func (sh *shell) merge(branch *shell) {
	sh.dirs = union(sh.dirs, branch.dirs)
	for name, value := range branch.vars {
		if old := sh.vars[name]; old != "" && old != value {
			value = either(old, value)
		}
		sh.vars[name] = value
	}
}

// either stands for one of two values. Of two paths below the current folder, it is still such a path.
func either(a, b string) string {
	isBelow := func(text string) bool {
		return text == found || (filepath.IsLocal(text) && text != "." && !strings.ContainsAny(text, " \t\n*?["+unknown))
	}
	if isBelow(a) && isBelow(b) {
		return found
	}
	return opaque(a, b)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func newWalk(s *scope) *walk {
	return &walk{scope: s, functions: map[string]*syntax.Stmt{}, uncalled: map[*syntax.Stmt]bool{}, pipes: map[string]string{}}
}

func checkShell(s *scope, cwd, script string) error {
	patterns, err := compile(s.DeniedPatterns)
	if err != nil {
		return err
	}
	w := newWalk(s)
	w.patterns = patterns
	if strings.TrimSpace(script) == "" {
		w.deny("the call names no command")
	}
	w.fail(s.confine("working in", s.resolve(cwd)))
	w.match(script)
	sh := &shell{dirs: []string{cwd}, vars: map[string]string{}, args: []string{"sh"}}
	w.script(sh, script, "")
	for body := range w.uncalled { // a shell that stays open may call them later
		sub := sh.fork()
		sub.args = []string{"sh", found, found, found}
		w.stmt(sub, body, "")
	}
	return w.err
}

func (w *walk) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// deny applies a rule that Unsafe lifts.
func (w *walk) deny(format string, args ...any) {
	if !w.Unsafe {
		w.fail(errors.New(shown(fmt.Sprintf(format, args...))))
	}
}

func (w *walk) match(command string) {
	for _, re := range w.patterns {
		if re.MatchString(command) {
			w.deny("the command matches %q in deniedBashPatterns", re)
		}
	}
}

// spend counts one step, and reports whether the walk goes on.
func (w *walk) spend() bool {
	if w.steps++; w.steps > maxSteps || w.depth > maxDepth {
		w.fail(errTooLarge)
	}
	return w.err == nil
}

func (w *walk) script(sh *shell, text, in string) string {
	if strings.Contains(text, fetched) {
		w.deny(deniedFetched)
	}
	text = w.bound(text)
	w.dotGlob = w.dotGlob || dotGlobOption.MatchString(text)
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		w.fail(fmt.Errorf("the command could not be parsed as a shell script: %w", err))
		return ""
	}
	return w.list(sh, file.Stmts, in)
}

func (w *walk) list(sh *shell, stmts []*syntax.Stmt, in string) (out string) {
	for _, s := range stmts {
		out = w.bound(out + w.stmt(sh, s, in))
		sh.dirs, sh.behind = union(sh.dirs, sh.behind), nil
	}
	return out
}

func (w *walk) bound(text string) string {
	if len(text) > maxScript {
		w.fail(errTooLarge)
		return ""
	}
	return text
}

func (w *walk) stmt(sh *shell, s *syntax.Stmt, in string) string {
	w.depth++
	defer func() { w.depth-- }()
	if s == nil || !w.spend() {
		return ""
	}
	if s.Background {
		sh = sh.fork()
	}
	defer func(was bool) { sh.isCaptured = was }(sh.isCaptured)
	for _, r := range s.Redirs {
		sh.isCaptured = sh.isCaptured || (r.N == nil && (r.Op == syntax.RdrOut || r.Op == syntax.RdrAll))
		in = w.redirect(sh, r, in)
	}
	switch c := s.Cmd.(type) {
	case nil:
		return in // $(<file)
	case *syntax.CallExpr:
		return w.call(sh, c, in)
	case *syntax.BinaryCmd:
		return w.binary(sh, c, in)
	case *syntax.Block:
		return w.list(sh, c.Stmts, in)
	case *syntax.Subshell:
		return w.list(sh.fork(), c.Stmts, in)
	case *syntax.TimeClause:
		return w.stmt(sh, c.Stmt, in)
	case *syntax.CoprocClause:
		return w.stmt(sh.fork(), c.Stmt, unknown)
	case *syntax.FuncDecl:
		if c.Name != nil {
			w.functions[c.Name.Value] = c.Body
		}
		w.uncalled[c.Body] = true
	case *syntax.DeclClause:
		w.assign(sh, c.Args, in)
	case *syntax.IfClause:
		var branches [][]*syntax.Stmt
		for ; c != nil; c = c.Else {
			branches = append(branches, slices.Concat(c.Cond, c.Then))
		}
		return w.branches(sh, branches, in)
	case *syntax.CaseClause:
		w.substitute(sh, c.Word, in)
		var branches [][]*syntax.Stmt
		for _, item := range c.Items {
			for _, pattern := range item.Patterns {
				w.substitute(sh, pattern, in)
			}
			branches = append(branches, item.Stmts)
		}
		return w.branches(sh, branches, in)
	case *syntax.WhileClause:
		return w.repeat(sh, slices.Concat(c.Cond, c.Do), in)
	case *syntax.ForClause:
		return w.loop(sh, c, in)
	default: // tests and arithmetic
		w.substitute(sh, c, in)
	}
	return ""
}

func (w *walk) binary(sh *shell, c *syntax.BinaryCmd, in string) string {
	w.depth-- // a long chain is not a deep one
	defer func() { w.depth++ }()
	switch c.Op {
	case syntax.AndStmt:
		return w.bound(w.stmt(sh, c.X, in) + w.stmt(sh, c.Y, in))
	case syntax.OrStmt:
		other := sh.fork()
		before, out := other.dirs, w.stmt(sh, c.X, in)
		if exits(c.Y) {
			sh.behind = nil
		}
		maps.Copy(other.vars, sh.vars)
		out += w.stmt(other, c.Y, in)
		if slices.Equal(other.dirs, before) {
			other.dirs = nil
		}
		sh.merge(other)
		return w.bound(out)
	}
	return w.stmt(sh.fork(), c.Y, w.stmt(sh.capture(), c.X, in))
}

func exits(s *syntax.Stmt) bool {
	switch c := s.Cmd.(type) {
	case *syntax.Block:
		return slices.ContainsFunc(c.Stmts, exits)
	case *syntax.CallExpr:
		return len(c.Args) > 0 && among(c.Args[0].Lit(), "exit return continue break")
	}
	return false
}

func (w *walk) branches(sh *shell, branches [][]*syntax.Stmt, in string) (out string) {
	before := sh.fork()
	for _, stmts := range branches {
		branch := before.fork()
		out = w.bound(out + w.list(branch, stmts, in))
		sh.merge(branch)
	}
	return out
}

// repeat walks a loop's body twice, so that the second pass starts where the first ended.
func (w *walk) repeat(sh *shell, body []*syntax.Stmt, in string) string {
	w.branches(sh, [][]*syntax.Stmt{body}, in)
	return w.branches(sh, [][]*syntax.Stmt{body}, in)
}

func (w *walk) loop(sh *shell, c *syntax.ForClause, in string) (out string) {
	each, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		w.substitute(sh, c.Loop, in)
		return w.repeat(sh, c.Do, in)
	}
	items := w.fields(sh, each.Items, in)
	if !each.InPos.IsValid() {
		items = sh.args[1:]
	}
	if len(items) == 0 {
		items = []string{found}
	}
	for _, item := range items {
		sh.vars[each.Name.Value] = item // a pattern is matched where it is used
		out = w.bound(out + w.list(sh, c.Do, in))
	}
	return out
}

// redirect checks one redirection, and returns the standard input after it.
func (w *walk) redirect(sh *shell, r *syntax.Redirect, in string) string {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		return w.document(sh, r, in)
	case syntax.WordHdoc:
		return w.literal(sh, r.Word, in) + "\n"
	}
	for _, target := range w.fields(sh, []*syntax.Word{r.Word}, in) {
		switch {
		case r.Op == syntax.RdrIn:
			w.noteUse(sh, "<", []string{target})
			in = w.contents(target, in)
		case r.Op == syntax.DplIn, r.Op == syntax.DplOut && strings.Trim(target, "0123456789-") == "":
		default:
			w.change(sh, true, target)
		}
	}
	return in
}

// contents is what reading a path gives.
func (w *walk) contents(path, in string) string {
	if among(path, "- /dev/stdin /dev/fd/0") {
		return in
	}
	if text, ok := w.pipes[path]; ok {
		return text
	}
	return stored
}

func (w *walk) call(sh *shell, c *syntax.CallExpr, in string) string {
	args := w.fields(sh, c.Args, in)
	if len(args) == 0 {
		w.assign(sh, c.Assigns, in)
		return ""
	}
	if len(c.Assigns) > 0 {
		kept := sh.vars
		sh.vars = maps.Clone(kept)
		w.assign(sh, c.Assigns, in)
		defer func() {
			for _, a := range c.Assigns {
				if old, ok := kept[a.Name.Value]; ok {
					sh.vars[a.Name.Value] = old
				} else {
					delete(sh.vars, a.Name.Value)
				}
			}
		}()
	}
	if args[0] == "eval" {
		for node := range syntax.Preorder(c) {
			if _, ok := node.(*syntax.CmdSubst); ok {
				w.deny(deniedEval)
			}
		}
	}
	if body := w.functions[args[0]]; body != nil {
		delete(w.uncalled, body)
		outer := sh.args
		sh.args = args
		defer func() { sh.args = outer }()
		return w.stmt(sh, body, in)
	}
	return w.run(sh, args, in)
}
