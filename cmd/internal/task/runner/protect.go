package runner

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/redact"
)

// This file notes what --verify depends on, since an agent that changes that can make it pass.

var (
	testFile = lazyregexp.MustCompile(`(^|/)(tests?|specs?|__tests__|__snapshots__|testdata)/|` +
		`(^|/)(test[_-][^/]*|[^/]*[._-](tests?|spec)|[^/]*[a-z]Tests?|(run[_-]?)?tests?)\.` +
		`(go|py|[cm]?[jt]sx?|rb|rs|java|kt|cs|php|sh|bash|bats|c|cc|cpp|swift|exs?|lua|pl|ps1)$`)
	runnerConfig = lazyregexp.MustCompile(`(^|/)(pytest\.ini|tox\.ini|conftest\.py|noxfile\.py|\.rspec|phpunit\.xml[^/]*|` +
		`\.mocharc[^/]*|(jest|vitest|playwright|cypress|karma|ava)\.(config|conf|setup)\.[^/]*)$`)
	checkName = lazyregexp.MustCompile(`(?i)(^|[^a-z])(test|check|verify|lint|ci|spec)s?([^a-z]|$)`)
	plainWord = lazyregexp.MustCompile(`[\w-]+`)
)

// sharedConfigs also serve the build, so they count only if the command or its scripts name such a runner.
var sharedConfigs = map[string]string{
	"Makefile makefile GNUmakefile": "make gmake", "justfile Justfile": "just", "Rakefile": "rake", "Taskfile.yml": "task",
	"package.json": "npm pnpm yarn bun npx jest mocha vitest", "pyproject.toml setup.cfg": "pytest tox",
	"pom.xml": "mvn mvnw", "build.gradle build.gradle.kts": "gradle gradlew",
}

// checkScripts lists the scripts that --verify names, and the checks that those run in turn. Any other file
// that they run may be the code under test. text is all of them.
func checkScripts(spec task.Spec) (names []string, text string) {
	for pending := []string{spec.Verify}; len(pending) > 0; pending = pending[1:] {
		isDirect := text == ""
		text += pending[0] + "\n"
		for _, script := range guard.Scripts(spec.Dir, pending[0]) {
			name, _ := filepath.Rel(spec.Dir, script) // "" is not local
			if filepath.IsLocal(name) && !slices.Contains(names, name) && (isDirect || checkName.MatchString(filepath.Base(name))) {
				content, _ := osutil.ReadText(script, 1<<20) // it may be yet to be written
				names, pending = append(names, name), append(pending, string(content))
			}
		}
	}
	return names, text
}

// configFiles picks out those that configure a runner, for a check with this text.
func configFiles(text string, files []string) []string {
	var shared []string
	words := plainWord.FindAllString(text, -1)
	for names, runners := range sharedConfigs {
		if slices.ContainsFunc(strings.Fields(runners), func(runner string) bool { return slices.Contains(words, runner) }) {
			shared = append(shared, strings.Fields(names)...)
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		return !runnerConfig.MatchString(filepath.ToSlash(file)) && !slices.Contains(shared, filepath.Base(file))
	})
}

// checkFiles picks what --verify depends on out of the folder's files.
func checkFiles(spec task.Spec, files []string) []string {
	if spec.Verify == "" {
		return nil
	}
	found, text := checkScripts(spec)
	for _, file := range files {
		name := filepath.ToSlash(file)
		if isMade := strings.Contains(name, "__pycache__/"); testFile.MatchString(name) && !isMade {
			found = append(found, file)
		}
	}
	return append(found, configFiles(text, files)...)
}

// globFiles picks out those that a --protect matches, and adds the ones that git ignores.
func globFiles(dir, glob string, files []string) []string {
	pattern, tree := globPattern(glob), os.DirFS(dir)
	found := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !pattern.MatchString(filepath.ToSlash(file)) })
	tops, _ := fs.Glob(tree, glob) // a bad pattern matches nothing, which is told
	for _, top := range tops {
		_ = fs.WalkDir(tree, top, func(name string, _ fs.DirEntry, _ error) error {
			found = append(found, filepath.FromSlash(name))
			return nil
		})
	}
	return found
}

// globPattern reads *, ? and ** as .gitignore does: a glob with no slash matches at any depth, and a folder with all in it.
func globPattern(glob string) *regexp.Regexp {
	start := "(^|/)"
	if strings.Contains(glob, "/") {
		start = "^"
	}
	wildcards := strings.NewReplacer(`\*\*/`, `(.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`, `\?`, `[^/]`)
	return regexp.MustCompile(start + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(glob, "?"))) + "(/|$)")
}

const protectedDir = "protected"

func (w *worker) protectedPath() string { return w.Store.Path(w.id, protectedDir) }

// protect copies those files, apart from the folder's own copy, which may be too large to make.
func (w *worker) protect(ctx context.Context) error {
	if _, err := snapshot.OpenFolder(w.protectedPath(), w.spec.Dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	l, _ := w.listFolder(ctx, w.spec.Dir, false) // what was listed is still worth protecting
	files := checkFiles(w.spec, l.files)
	for _, glob := range w.spec.Protect {
		matched := globFiles(w.spec.Dir, glob, l.files)
		if files = append(files, matched...); len(matched) == 0 {
			w.log(task.Lifecycle, "warning: --protect %s matches no file", glob)
		}
	}
	if len(files) == 0 {
		return ctx.Err()
	}
	_, err := snapshot.RecordFolder(ctx, w.protectedPath(), w.spec.Dir, files, nil, maxGitBytes)
	return err
}

// tampering names the protected files that were changed or deleted, and shows how. Both are redacted.
// What a task did that this one continues counts too, unless it ended done.
func (w *worker) tampering(ctx context.Context) (names []string, patch string, err error) {
	for t := w.now(); ; {
		if names, patch, err = w.changedSince(ctx, t); err != nil || len(names) > 0 || t.Spec.Continues == "" {
			return names, patch, err
		}
		if t, err = w.Store.Get(string(t.Spec.Continues)); err != nil || t.State == task.Done {
			return nil, "", nil //nolint:nilerr // it was pruned
		}
	}
}

// newConfigs lists the runners' configs at the top of the folder, where a new one overrides the old.
func (w *worker) newConfigs(ctx context.Context, t task.Task) []string {
	if t.ID != w.id || w.spec.Verify == "" {
		return nil
	}
	l, _ := w.listFolder(ctx, w.spec.Dir, false) // what was listed is still worth a look
	return configFiles(w.spec.Verify, slices.DeleteFunc(l.files, func(file string) bool { return filepath.Dir(file) != "." }))
}

func (w *worker) changedSince(ctx context.Context, t task.Task) (names []string, patch string, err error) {
	copied, err := snapshot.OpenFolder(w.Store.Path(t.ID, protectedDir), w.spec.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	changes, err := copied.Differing(ctx, w.newConfigs(ctx, t))
	if err != nil {
		return nil, "", err
	}
	err = copied.Compare(changes, true, func(d snapshot.FileDiff) {
		isAsked := slices.ContainsFunc(w.spec.Protect, func(glob string) bool { return globPattern(glob).MatchString(filepath.ToSlash(d.Path)) })
		isOnlyMode := d.IsText && d.Kind == snapshot.FileChanged && d.Before == d.After
		if isOnlyMode || (!isAsked && filepath.Base(d.Path) == "package.json" && runsTheSame(d.Before, d.After)) {
			return
		}
		shown := w.describeDiff(d)
		names, patch = append(names, shown.Path+" ("+string(d.Kind)+")"), patch+shown.Patch
	})
	return names, redact.Clip(patch, maxPlanText), err
}

// runsTheSame reports two package.json that differ in nothing about running tests. New scripts are fine, but for npm's hooks.
func runsTheSame(before, after string) bool {
	type manifest struct {
		Scripts                  map[string]string
		Jest, Mocha, Ava, Vitest any
	}
	var old, now manifest
	if json.Unmarshal([]byte(before), &old) != nil || json.Unmarshal([]byte(after), &now) != nil {
		return false
	}
	for name := range now.Scripts {
		if _, existed := old.Scripts[name]; !existed && !strings.HasPrefix(name, "pre") && !strings.HasPrefix(name, "post") {
			delete(now.Scripts, name)
		}
	}
	if len(old.Scripts)+len(now.Scripts) == 0 {
		old.Scripts, now.Scripts = nil, nil
	}
	return reflect.DeepEqual(old, now)
}
