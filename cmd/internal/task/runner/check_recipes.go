package runner

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// This file looks up the shell text that a command such as make test or npm test stands for.

var (
	makeRule       = lazyregexp.MustCompile(`^([\w@][^:=#]*)::?([^=].*|)$`)
	makeAssignment = lazyregexp.MustCompile(`^(?:export\s+)?(\w+)\s*[:?]?=\s*(.*)$`)
	makeVariable   = lazyregexp.MustCompile(`\$\$|\$[({]\w+[)}]`)
)

// readScript returns "" for a file that is yet to be written.
func readScript(path string) string {
	content, _ := osutil.ReadText(path, 1<<20)
	return string(content)
}

// recipesOf returns what a command has a Makefile, justfile or package.json run, and the folder that it runs in.
func recipesOf(use guard.Use) (dir string, recipes []string) {
	dir = use.Dir
	for i, arg := range use.Args[:max(len(use.Args)-1, 0)] {
		if slices.Contains([]string{"-C", "--prefix", "--cwd", "--dir"}, arg) {
			dir = pathFrom(dir, use.Args[i+1])
		}
	}
	if slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, use.Program) {
		return dir, packageScripts(readScript(filepath.Join(dir, "package.json")), use.Args)
	}
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile", "justfile", "Justfile"} {
		if slices.Contains(sharedRunners(name), use.Program) {
			recipes = append(recipes, makeRecipes(readScript(filepath.Join(dir, name)), use.Args)...)
		}
	}
	return dir, recipes
}

// packageScripts picks the scripts that args name, with their hooks.
func packageScripts(text string, args []string) (recipes []string) {
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(text), &manifest) // what npm cannot read runs nothing
	for _, arg := range args {
		recipes = append(recipes, manifest.Scripts["pre"+arg], manifest.Scripts[arg], manifest.Scripts["post"+arg])
	}
	return recipes
}

// makeRecipes picks the lines of the targets that args name, or else of the first, and of their prerequisites.
func makeRecipes(text string, args []string) (recipes []string) {
	values := map[string]string{"$$": "$", "$(MAKE)": "make"}
	lines, needs := map[string][]string{}, map[string][]string{}
	var first, targets []string
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)) {
		line = makeVariable.ReplaceAllStringFunc(strings.TrimRight(line, "\r\n"), func(name string) string {
			return values[strings.NewReplacer("{", "(", "}", ")").Replace(name)]
		})
		if assignment := makeAssignment.FindStringSubmatch(line); assignment != nil {
			values["$("+assignment[1]+")"] = assignment[2]
		} else if rule := makeRule.FindStringSubmatch(line); rule != nil {
			targets = strings.Fields(rule[1])
			if first == nil {
				first = targets[:1]
			}
			for _, target := range targets {
				needs[target] = append(needs[target], strings.Fields(rule[2])...)
				lines[target] = append(lines[target], "")
			}
		} else if strings.IndexAny(line, " \t") == 0 {
			for _, target := range targets {
				lines[target] = append(lines[target], strings.TrimLeft(line, " \t@+-"))
			}
		}
	}
	wanted := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return lines[arg] == nil })
	if len(wanted) == 0 {
		wanted = first
	}
	for ; len(wanted) > 0; wanted = wanted[1:] {
		target := wanted[0]
		recipes, wanted = append(recipes, lines[target]...), append(slices.Clip(wanted), needs[target]...)
		delete(needs, target) // which ends a cycle
	}
	return recipes
}
