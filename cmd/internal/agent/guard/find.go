package guard

import (
	"math"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
)

const (
	findRuns   = "-exec -execdir -ok -okdir"
	findPrints = "-print -print0 -printf"
	// findBare are the terms that take no value.
	findBare = "( ) ! , -not -a -and -o -or -print -print0 -ls -delete -prune -quit -true -false -empty -depth -d " +
		"-xdev -mount -follow -noleaf -daystart -readable -writable -executable -nouser -nogroup -ignore_readdir_race"
)

// A term is an operator, test or action of find, with its arguments.
type term struct {
	name string
	args []string
}

func parseFind(args []string) (roots []string, terms []term) {
	for len(args) > 0 && among(args[0], "-H -L -P -E -x") {
		args = args[1:]
	}
	for len(args) > 0 && !strings.HasPrefix(args[0], "-") && !among(args[0], "( !") {
		roots, args = append(roots, args[0]), args[1:]
	}
	if roots == nil {
		roots = []string{"."}
	}
	for len(args) > 0 {
		name, end, next := strings.TrimPrefix(args[0], `\`), 1, 1
		switch {
		case among(name, findRuns):
			for end < len(args) && !among(args[end], `; \;`) && (args[end] != "+" || args[end-1] != "{}") {
				end++
			}
			next = end + 1
		case !among(name, findBare):
			end, next = min(2, len(args)), 2
		}
		terms, args = append(terms, term{name, args[1:end]}), args[min(next, len(args)):]
	}
	if !hasTerm(terms, findRuns+" "+findPrints+" -delete -ls") {
		terms = slices.Concat([]term{{name: "("}}, terms, []term{{name: ")"}, {name: "-print"}})
	}
	return roots, terms
}

func hasTerm(terms []term, names string) bool {
	return slices.ContainsFunc(terms, func(t term) bool { return among(t.name, names) })
}

func (w *walk) find(sh *shell, args []string) (out string) {
	roots, terms := parseFind(args)
	w.steps += len(terms) * len(roots)
	if !w.spend() {
		return ""
	}
	for _, root := range roots {
		each, printed := root+"/*", root+"/"+unknown
		if hasTerm(terms, "-name -iname -path -ipath -regex -empty") {
			each = root + "/" + unknown
		}
		actsOnHistory := w.searchHistory(sh, root, terms)
		for i, t := range terms {
			files := []string{each}
			if actsOnHistory[i] {
				files = append(files, root+"/"+unknown+historic)
			}
			switch {
			case t.name == "-delete":
				w.remove(sh, files...)
			case among(t.name, "-fprint -fprint0 -fprintf -fls"):
				w.change(sh, true, t.args...)
			case among(t.name, findRuns):
				for _, file := range files {
					w.run(sh.fork(), w.replace(t.args, "{}", file), "")
				}
			case among(t.name, findPrints) && actsOnHistory[i]:
				printed = files[1]
			}
		}
		out += printed + "\n"
	}
	return w.bound(out)
}

// searchHistory follows a search down to each of historyParts, and marks the terms that it may come to on the way.
func (w *walk) searchHistory(sh *shell, root string, terms []term) (reached []bool) {
	reached = make([]bool, len(terms))
	if strings.HasPrefix(root, unknown) {
		return reached
	}
	for i, top := range w.places(sh, root) {
		start := root
		if i > 0 && strings.ContainsAny(root, "*?[") {
			start = filepath.ToSlash(top)
		}
		for _, store := range w.gitStores() {
			for _, part := range historyParts {
				if rel, err := filepath.Rel(w.resolve(top), filepath.Join(store, part)); err == nil && filepath.IsLocal(rel) {
					descend(terms, start, filepath.ToSlash(rel), strings.HasSuffix(part, "/"), reached)
				}
			}
		}
	}
	return reached
}

// descend visits start, and each name from there to rel.
func descend(terms []term, start, rel string, isDir bool, reached []bool) {
	limits := map[string]int{"-mindepth": 0, "-maxdepth": math.MaxInt}
	for _, t := range terms {
		if n, err := strconv.Atoi(strings.Join(t.args, "")); err == nil {
			limits[t.name] = n
		}
	}
	names := slices.DeleteFunc(strings.Split(rel, "/"), func(name string) bool { return name == "." })
	canPrune := !hasTerm(terms, "-delete -depth -d")
	for depth := limits["-mindepth"]; depth >= 0 && depth <= min(len(names), limits["-maxdepth"]); depth++ {
		v := visit{terms: terms, reached: reached, isDir: isDir || depth < len(names)}
		v.path = strings.Join(append([]string{strings.TrimSuffix(start, "/")}, names[:depth]...), "/")
		if v.anyOf(yes); v.isPruned && canPrune {
			return
		}
	}
}

// A truth is ordered, so that min is "and" and max is "or".
type truth int

const (
	no truth = iota
	maybe
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// A visit evaluates find's expression for one file. Each method takes whether evaluation comes that far.
type visit struct {
	terms    []term
	next     int
	path     string
	isDir    bool
	reached  []bool
	isPruned bool
}

func (v *visit) take(names string) bool {
	found := v.next < len(v.terms) && among(v.terms[v.next].name, names)
	if found {
		v.next++
	}
	return found
}

func (v *visit) anyOf(comes truth) truth {
	result := v.allOf(comes)
	for v.take("-o -or") {
		result = max(result, v.allOf(min(comes, yes-result)))
	}
	if v.take(",") {
		return v.anyOf(comes)
	}
	return result
}

func (v *visit) allOf(comes truth) truth {
	result := yes
	for v.next < len(v.terms) && !among(v.terms[v.next].name, "-o -or , )") {
		result = min(result, v.one(min(comes, result)))
	}
	return result
}

func (v *visit) one(comes truth) truth {
	switch {
	case v.next == len(v.terms):
		return maybe
	case v.take("! -not"):
		return yes - v.one(comes)
	case v.take("("):
		defer v.take(")")
		return v.anyOf(comes)
	}
	t := v.terms[v.next]
	v.reached[v.next] = v.reached[v.next] || comes != no
	v.isPruned = v.isPruned || t.name == "-prune" && comes == yes
	v.next++
	return v.test(t.name, strings.Join(t.args, ""))
}

func (v *visit) test(name, value string) truth {
	subject, expr, err := v.path, "^(?:"+value+")$", error(nil)
	switch name {
	case "-name", "-iname":
		subject = path.Base(v.path)
		fallthrough
	case "-path", "-ipath", "-wholename", "-iwholename":
		expr, err = pattern.Regexp(value, pattern.EntireString)
	case "-regex", "-iregex":
	case "-executable":
		return truthOf(v.isDir)
	case "-size":
		if value == "0" || value == "0c" {
			return no
		}
		return maybe
	case "-type", "-xtype":
		return truthOf(v.isDir && strings.Contains(value, "d") || !v.isDir && strings.Contains(value, "f"))
	case "-empty", "-false", "-lname":
		return no
	case "-a", "-and", "-true", "-prune", "-print", "-print0", "-mindepth", "-maxdepth", "-xdev", "-mount", "-regextype":
		return yes
	default:
		return maybe
	}
	if strings.HasPrefix(name, "-i") {
		expr = "(?i)" + expr
	}
	if matches, matchErr := regexp.MatchString(expr, subject); err == nil && matchErr == nil {
		return truthOf(matches)
	}
	return maybe
}
