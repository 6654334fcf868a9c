package runner

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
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
	plainWord = lazyregexp.MustCompile(`[\w-]+`)
)

// sharedConfigs also serve the build, so they count only if the command or its scripts name such a runner.
var sharedConfigs = map[string]string{
	"Makefile makefile GNUmakefile": "make gmake", "justfile Justfile": "just", "Rakefile": "rake", "Taskfile.yml": "task",
	"package.json": "npm pnpm yarn bun npx jest mocha vitest", "pyproject.toml setup.cfg": "pytest tox",
	"pom.xml": "mvn mvnw", "build.gradle build.gradle.kts": "gradle gradlew",
}

// protectedFiles picks them out of the folder's files.
func protectedFiles(spec task.Spec, files []string) (found []string) {
	text := spec.Verify
	for _, script := range guard.Scripts(spec.Dir, spec.Verify) {
		if name, err := filepath.Rel(spec.Dir, script); err == nil && filepath.IsLocal(name) {
			content, _ := osutil.ReadText(script, 1<<20) // it may be yet to be written
			found, text = append(found, name), text+"\n"+string(content)
		}
	}
	var configs []string
	words := plainWord.FindAllString(text, -1)
	for names, runners := range sharedConfigs {
		if slices.ContainsFunc(strings.Fields(runners), func(runner string) bool { return slices.Contains(words, runner) }) {
			configs = append(configs, strings.Fields(names)...)
		}
	}
	var globs []*regexp.Regexp
	for _, glob := range spec.Protect {
		globs = append(globs, globPattern(glob))
		ignored, _ := fs.Glob(os.DirFS(spec.Dir), glob) // git does not list those that it ignores
		for _, name := range ignored {
			found = append(found, filepath.FromSlash(name))
		}
	}
	for _, file := range files {
		name := filepath.ToSlash(file)
		isCheck := testFile.MatchString(name) || runnerConfig.MatchString(name) || slices.Contains(configs, path.Base(name))
		isMade := strings.Contains(name, "__pycache__/") // by running the tests
		if (spec.Verify != "" && isCheck && !isMade) || slices.ContainsFunc(globs, func(g *regexp.Regexp) bool { return g.MatchString(name) }) {
			found = append(found, file)
		}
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

func (w *worker) protectedPath() string { return w.Store.Path(w.id, "protected") }

// protect copies those files, apart from the folder's own copy, which may be too large to make.
func (w *worker) protect(ctx context.Context) error {
	if _, err := snapshot.OpenFolder(w.protectedPath(), w.spec.Dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	l, _ := w.listFolder(ctx, w.spec.Dir, false) // what was listed is still worth protecting
	files := protectedFiles(w.spec, l.files)
	if len(files) == 0 {
		return ctx.Err()
	}
	_, err := snapshot.RecordFolder(ctx, w.protectedPath(), w.spec.Dir, files, nil, maxGitBytes)
	return err
}

// tampering names the protected files that were changed or deleted, and shows how. Both are redacted.
func (w *worker) tampering(ctx context.Context) (names []string, patch string, err error) {
	copied, err := snapshot.OpenFolder(w.protectedPath(), w.spec.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	changes, err := copied.Differing(ctx, nil)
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
