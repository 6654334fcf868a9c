package runner

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/folder"
)

// This file reads --verify, to tell what it judges by from what it judges, which the task is meant to change.

var (
	checkName = lazyregexp.MustCompile(`(?i)(^|[^a-z])(test|check|verify|lint|ci|spec)s?([^a-z]|$)`)
	// oracleName is the path of a file that holds the right answer.
	oracleName = lazyregexp.MustCompile(`(?i)(^|[^a-z])(expected|golden)([^a-z]|$)|(^|[/\\._])want(ed)?([^a-z]|$)|\.snap$`)
	sourceFile = lazyregexp.MustCompile(`\.` + sourceEndings + `$`)
	// A comparer holds files against each other. An inspector judges the file that it is given.
	comparer   = lazyregexp.MustCompile(`^(\w*diff|cmp|comm|(sha\d*|md5|b2)sum)$`)
	inspector  = lazyregexp.MustCompile(`^([ef]?grep|rg|test|\[|[jy]q|wc|\w*lint|shellcheck|prettier)$`)
	quotedName = lazyregexp.MustCompile(`["']([\w./-]+\.\w+)["']`)
	pathWord   = lazyregexp.MustCompile(`[\pL\pN_./-]*[\pL\pN_]`)
)

const sourceEndings = `(go|py|[cm]?[jt]sx?|rb|rs|java|kt|cs|php|sh|bash|bats|[ch](c|pp)?|swift|exs?|lua|pl|ps1|` +
	`vue|svelte|zig|dart|scala|hs|ml|clj|erl|jl|nim|tex)`

// A checkReading is what --verify and the checks that it runs show of themselves.
// Paths are relative to the task's folder, and may lead into a scope.
type checkReading struct {
	dir     string
	places  []place
	goal    []string // its words
	text    string   // of the command, its recipes and its scripts
	scripts []string
	inputs  []string // they may not exist
	written []string
}

// A checkText is shell text of the check. isDirect marks the command itself, and the recipes that it stands for.
type checkText struct {
	dir, text string
	isDirect  bool
}

func readCheck(spec task.Spec) checkReading {
	c := checkReading{dir: spec.Dir, places: placesOf(spec), goal: pathWord.FindAllString(spec.Goal, -1)}
	isRead := map[checkText]bool{}
	for pending := []checkText{{c.dir, spec.Verify, true}}; len(pending) > 0; pending = pending[1:] {
		if next := pending[0]; next.text != "" && !isRead[next] {
			isRead[next] = true
			pending = append(pending, c.read(next)...)
		}
	}
	return c
}

// read notes what one text uses, and returns the texts that it runs in turn.
func (c *checkReading) read(t checkText) (next []checkText) {
	c.text += t.text + "\n"
	uses, written := guard.Uses(t.dir, t.text)
	c.written = append(c.written, c.local(written)...)
	if len(uses) == 0 { // a script in another language
		for _, quoted := range quotedName.FindAllStringSubmatch(t.text, -1) {
			uses = append(uses, guard.Use{Files: []string{filepath.Join(t.dir, quoted[1])}})
		}
	}
	hasOracle := slices.ContainsFunc(uses, func(use guard.Use) bool {
		return comparer.MatchString(use.Program) || slices.ContainsFunc(c.local(use.Files), isOracle)
	})
	for _, use := range uses {
		c.inputs = append(c.inputs, c.inputsOf(use)...)
		dir, recipes := recipesOf(use)
		for _, recipe := range recipes {
			next = append(next, checkText{dir, recipe, t.isDirect})
		}
		// A script whose output is held against an oracle is the code under test, as one that a check runs may be.
		isJudge := t.isDirect && (!use.IsCaptured || !hasOracle)
		for _, name := range c.local(use.Scripts) {
			if !slices.Contains(c.scripts, name) && (isJudge || checkName.MatchString(filepath.Base(name))) {
				c.scripts = append(c.scripts, name)
				next = append(next, checkText{dir: use.Dir, text: readScript(pathFrom(c.dir, name))})
			}
		}
	}
	return next
}

func isOracle(name string) bool {
	return oracleName.MatchString(name) && !sourceFile.MatchString(name)
}

// inputsOf picks out the files that a command judges by.
func (c checkReading) inputsOf(use guard.Use) []string {
	files := c.local(use.Files)
	if !comparer.MatchString(use.Program) {
		return slices.DeleteFunc(files, func(name string) bool {
			isInGoal := slices.Contains(c.goal, filepath.ToSlash(name)) || slices.Contains(c.goal, filepath.Base(name))
			info, err := os.Stat(pathFrom(c.dir, name))
			isJudged := isInGoal || sourceFile.MatchString(name) || inspector.MatchString(use.Program)
			return !isOracle(name) && (isJudged || err == nil && info.IsDir())
		})
	}
	if slices.ContainsFunc(files, oracleName.MatchString) { // so the other side is what is judged
		files = slices.DeleteFunc(files, func(name string) bool { return !oracleName.MatchString(name) })
	}
	return namesUnder(c.dir, files)
}

// namesUnder lists tops and all that they hold. The names are relative to dir.
func namesUnder(dir string, tops []string) (names []string) {
	for _, top := range tops {
		top = pathFrom(dir, top)
		_ = fs.WalkDir(os.DirFS(filepath.Dir(top)), filepath.Base(top), func(name string, _ fs.DirEntry, _ error) error {
			names = append(names, relative(dir, filepath.Join(filepath.Dir(top), name)))
			return nil
		})
	}
	return names
}

// local makes paths relative to the task's folder, and drops those that are below none of its places.
func (c checkReading) local(paths []string) (names []string) {
	for _, path := range paths {
		if path != c.dir && slices.ContainsFunc(c.places, func(p place) bool { return p.holds(path) }) {
			names = append(names, relative(c.dir, path))
		}
	}
	return names
}

// within keeps the names that lie in a place, and makes them relative to it.
func (c checkReading) within(p place, names []string) (kept []string) {
	for _, name := range names {
		if path := pathFrom(c.dir, name); p.holds(path) {
			kept = append(kept, relative(p.dir, path))
		}
	}
	return kept
}

// dependsOn picks what the check depends on out of a place's files, and adds those that it names there.
func (c checkReading) dependsOn(p place, files []string) []string {
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		name := filepath.ToSlash(file)
		return isInstalled(name) || !testFile.MatchString(name) && !isOracle(name) && !mayConfigure(name)
	})
	written := c.within(p, c.written)
	return append(slices.DeleteFunc(append(files, c.within(p, c.inputs)...), func(name string) bool {
		return slices.Contains(written, name) && !isOracle(name)
	}), c.within(p, c.scripts)...)
}

func isInstalled(name string) bool {
	return strings.Contains(name, "__pycache__/") || strings.Contains(name, "site-packages/")
}

// unbuilt leaves out what git ignores below the top of the folder, such as compiled tests and generated makefiles.
// A runner's own config counts wherever it is.
func unbuilt(l folder.Listing) []string {
	isBuilt := map[string]bool{}
	for _, name := range l.Ignored {
		isBuilt[name] = filepath.Dir(name) != "." && !runnerConfig.MatchString(filepath.ToSlash(name))
	}
	return slices.DeleteFunc(slices.Clone(l.Files), func(name string) bool { return isBuilt[name] })
}
