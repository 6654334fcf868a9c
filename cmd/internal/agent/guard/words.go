package guard

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/clawtriage/clawtriage/redact"
)

// Text that exists only at run time is stood in for by private-use characters,
// which travel through variables and pipes as the text would.
const (
	unknown  = "\uE000"
	fetched  = "\uE001"           // downloaded or decoded
	stored   = unknown + "\uE003" // a file's contents
	named    = "\uE004"           // the ids of processes that were found by name
	historic = "\uE005"           // after a path that a search or listing gave: it may be part of a .git
	found    = "./" + unknown     // some path below the current folder
)

var shown = strings.NewReplacer(stored, "…", unknown, "…", fetched, "", named, "", historic, "").Replace

// opaque is what some program makes of these texts.
func opaque(texts ...string) string {
	for _, mark := range []string{fetched, named} {
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, mark) }) {
			return unknown + mark
		}
	}
	return unknown
}

// substitute walks every substitution below node, even one that a shell might
// skip, and returns the means to expand node.
func (w *walk) substitute(sh *shell, node syntax.Node, in string) *expand.Config {
	results := map[syntax.Node]string{}
	env := environ{w, sh, map[string]bool{}}
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.CmdSubst:
			results[n] = w.list(sh.capture(), n.Stmts, in)
			return false
		case *syntax.ProcSubst:
			input := in
			if n.Op == syntax.CmdOut {
				input = opaque(in)
			}
			output := w.list(sh.capture(), n.Stmts, input)
			results[n] = fmt.Sprintf("/dev/fd/%d", 63+len(w.pipes))
			w.pipes[results[n]] = output
			return false
		case *syntax.ParamExp:
			if n.Exp != nil && n.Param != nil && among(n.Exp.Op.String(), "- :- = :=") {
				env.defaulted[n.Param.Value] = true
			}
		}
		return true
	})
	return &expand.Config{
		Env: env,
		CmdSubst: func(out io.Writer, n *syntax.CmdSubst) error {
			_, err := io.WriteString(out, results[n])
			return err
		},
		ProcSubst: func(n *syntax.ProcSubst) (string, error) { return results[n], nil },
	}
}

func (w *walk) fields(sh *shell, words []*syntax.Word, in string) (fields []string) {
	for _, word := range words {
		expanded, err := expand.Fields(w.substitute(sh, word, in), word)
		if err != nil {
			expanded = []string{unknown}
		}
		w.steps += len(expanded) / 8
		if w.bound(strings.Join(expanded, "")); !w.spend() {
			return nil
		}
		fields = append(fields, expanded...)
	}
	return fields
}

func (w *walk) literal(sh *shell, word *syntax.Word, in string) string {
	return w.expanded(expand.Literal(w.substitute(sh, word, in), word))
}

// expanded takes the results of an expansion.
func (w *walk) expanded(text string, err error) string {
	if err != nil {
		return unknown
	}
	return w.bound(text)
}

func (w *walk) document(sh *shell, r *syntax.Redirect, in string) string {
	if r.Hdoc == nil {
		return ""
	}
	if end := r.Word.Lit(); end == "" || strings.Contains(end, `\`) { // quoted, so nothing expands
		return r.Hdoc.Lit()
	}
	return w.expanded(expand.Document(w.substitute(sh, r.Hdoc, in), r.Hdoc))
}

func (w *walk) assign(sh *shell, assigns []*syntax.Assign, in string) {
	for _, a := range assigns {
		var value string
		switch {
		case a.Name == nil || a.Index != nil:
			w.substitute(sh, a, in)
			continue
		case a.Naked:
			continue
		case a.Array != nil: // kept as one string, which splits again where it is used
			for _, element := range a.Array.Elems {
				if element.Value != nil {
					value += " " + w.literal(sh, element.Value, in)
				}
			}
			sh.vars[arrayMark+a.Name.Value] = "1"
		case a.Value != nil:
			value = w.literal(sh, a.Value, in)
		}
		if a.Append {
			value = sh.vars[a.Name.Value] + value
		}
		sh.vars[a.Name.Value] = w.bound(value)
	}
}

// arrayMark, before a variable's name, keys the fact that it is an array.
const arrayMark = "@"

// An environ holds the script's variables over the agent's environment.
type environ struct {
	w  *walk
	sh *shell
	// defaulted are the variables for which the word has a value of its own.
	defaulted map[string]bool
}

func (e environ) Get(name string) expand.Variable {
	value, set := e.sh.vars[name]
	n, notNumber := strconv.Atoi(name)
	switch {
	case set && e.sh.vars[arrayMark+name] != "":
		return expand.Variable{Set: true, Kind: expand.Indexed, List: strings.Fields(value)}
	case set:
	case name == "@" || name == "*":
		return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, e.sh.args[1:]...)}
	case notNumber == nil && n >= 0 && n < len(e.sh.args):
		value = e.sh.args[n]
	case notNumber == nil || name == "IFS":
		return expand.Variable{}
	case among(name, "$ ! ? # RANDOM"):
		value = "2" // as a process id, 1 would be special
	case name == "PWD":
		value = only(e.sh.dirs)
	case name == "OLDPWD":
		value = only(e.sh.last)
	case name == "HOME" && e.w.home != "":
		value = e.w.home
	case e.w.getenv(name) != "" && !redact.SecretKey(name):
		value = e.w.getenv(name)
	case e.defaulted[name]:
		return expand.Variable{}
	default:
		value = unknown
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func (e environ) Set(name string, v expand.Variable) error {
	e.sh.vars[name] = v.String()
	return nil
}

func (environ) Each(func(string, expand.Variable) bool) {}

func only(dirs []string) string {
	if len(dirs) != 1 {
		return unknown
	}
	return dirs[0]
}

// among reports whether word is in a list that spaces separate.
func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

// options are a command's arguments, sorted.
type options struct {
	flags    map[string][]string // each flag's values, which are empty if it takes none
	operands []string
	ended    bool // by --
}

// parseOptions reads arguments as getopt_long does. valued lists the flags that
// take a value. With inOrder, the first operand ends the flags.
func parseOptions(args []string, valued string, inOrder bool) options {
	o := options{flags: map[string][]string{}}
	for i := 0; i < len(args); i++ {
		add := func(flag, value string, given bool) {
			if !given && among(flag, valued) && i+1 < len(args) {
				i++
				value = args[i]
			}
			o.flags[flag] = append(o.flags[flag], value)
		}
		switch arg := args[i]; {
		case arg == "--":
			o.operands, o.ended = append(o.operands, args[i+1:]...), true
			return o
		case strings.HasPrefix(arg, "--"):
			add(strings.Cut(arg, "="))
		case len(arg) > 1 && arg[0] == '-':
			for j := 1; j < len(arg); j++ {
				flag := "-" + arg[j:j+1]
				if among(flag, valued) {
					add(flag, arg[j+1:], j+1 < len(arg))
					break
				}
				add(flag, "", true)
			}
		case inOrder:
			o.operands = args[i:]
			return o
		default:
			o.operands = append(o.operands, arg)
		}
	}
	return o
}

// values returns those of the listed flags.
func (o options) values(flags string) (values []string) {
	for flag := range strings.FieldsSeq(flags) {
		values = append(values, o.flags[flag]...)
	}
	return values
}

// has reports whether a listed flag was given. A long one may be abbreviated.
func (o options) has(flags string) bool {
	for flag := range strings.FieldsSeq(flags) {
		for given := range o.flags {
			if given == flag || len(given) > 2 && strings.HasPrefix(flag, given) {
				return true
			}
		}
	}
	return false
}
