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

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/folder"
	"github.com/clawtriage/clawtriage/redact"
)

// This file notes what --verify depends on, since an agent that changes that can make it pass.

var (
	testFile = lazyregexp.MustCompile(`(^|/)(tests?|specs?|__tests__|__snapshots__|testdata)/|` +
		`(^|/)(test[_-][^/]*|[^/]*[._-](tests?|spec)|[^/]*[a-z]Tests?|(run[_-]?)?tests?)\.` +
		sourceEndings + `$`)
	// A runnerConfig is read, or run, by a test runner or its interpreter without being named.
	runnerConfig = lazyregexp.MustCompile(`(^|/)(\.?pytest\.(ini|toml)|tox\.(ini|toml)|\.coveragerc|` +
		`(conftest|noxfile|sitecustomize|usercustomize|pytest|unittest)\.py|\.rspec|phpunit\.(dist\.)?xml[^/]*|` +
		`\.(mocha|tap|nyc|c8)rc[^/]*|(jest|vitest|playwright|cypress|karma|ava)\.(config|conf|setup|workspace)\.[^/]*|` +
		`setupTests\.[jt]sx?|setup_suite\.bash|nextest\.toml|junit-platform\.properties)$`)
	plainWord = lazyregexp.MustCompile(`[\w-]+`)
)

// sharedConfigs also serve the build, so they count only if the command or its scripts name such a runner.
// Each is a pattern for the end of a path.
var sharedConfigs = map[string]string{
	"Makefile makefile GNUmakefile": "make gmake", "justfile Justfile": "just", "Rakefile": "rake", "Taskfile.yml": "task",
	"package.json .npmrc .yarnrc* bunfig.toml": "npm pnpm yarn bun npx jest mocha vitest", "vite.config.*": "vitest",
	"pyproject.toml setup.cfg": "pytest tox ruff mypy flake8", "ruff.toml .ruff.toml mypy.ini .flake8": "ruff mypy flake8",
	"pom.xml .mvn/*.config": "mvn mvnw", "build.gradle build.gradle.kts": "gradle gradlew", ".cargo/config*": "cargo",
	".eslintrc* .eslintignore eslint.config.*": "eslint", ".golangci.*": "golangci-lint", ".shellcheckrc": "shellcheck",
}

// sharedRunners lists the runners that a file configures, if it is one of sharedConfigs.
func sharedRunners(name string) []string {
	for patterns, runners := range sharedConfigs {
		for pattern := range strings.FieldsSeq(patterns) {
			end := path.Base(name)
			if strings.Contains(pattern, "/") {
				end = path.Join(path.Base(path.Dir(name)), end)
			}
			if matches, _ := path.Match(pattern, end); matches { // the patterns are well formed
				return strings.Fields(runners)
			}
		}
	}
	return nil
}

// mayConfigure reports a file that could change how tests are run. A Go test can, through TestMain.
func mayConfigure(name string) bool {
	return runnerConfig.MatchString(name) || strings.HasSuffix(name, "_test.go") || sharedRunners(name) != nil
}

// isHarmless reports a change to a file that might have mattered to the check, and does not.
func (c checkReading) isHarmless(d folder.Diff) bool {
	name := filepath.ToSlash(d.Path)
	if d.Kind == folder.Added && strings.HasSuffix(name, "_test.go") {
		return !strings.Contains(d.After, "func TestMain(")
	}
	if path.Base(name) == "package.json" && runsTheSame(d.Before, d.After) {
		return true
	}
	runners, words := sharedRunners(name), plainWord.FindAllString(c.text, -1)
	isUsed := slices.ContainsFunc(runners, func(runner string) bool { return slices.Contains(words, runner) })
	return runners != nil && !isUsed && !testFile.MatchString(name) && !slices.Contains(c.inputs, d.Path)
}

// globFiles picks out those that a --protect matches, and adds the ones that git ignores.
func globFiles(dir, glob string, files []string) []string {
	pattern := globPattern(glob)
	found := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !pattern.MatchString(filepath.ToSlash(file)) })
	tops, _ := fs.Glob(os.DirFS(dir), glob) // a bad pattern matches nothing, which is told
	return append(found, namesUnder(dir, tops)...)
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

// protectedKey names the copy of a place's protected files.
func (p place) protectedKey() string {
	if p.prefix == "" {
		return "protected"
	}
	return "protected-" + p.key
}

// stampCheck stamps each file that --verify depends on, by its path, before it first runs.
func (w *worker) stampCheck(ctx context.Context) map[string]string {
	stamps, check := map[string]string{}, readCheck(w.spec)
	for _, p := range check.places {
		l, _ := w.listPlace(ctx, p) // what was listed is still worth a look
		for _, name := range check.dependsOn(p, unbuilt(l)) {
			stamps[filepath.Join(p.dir, name)] = folder.StampFiles(p.dir, []string{name})
		}
	}
	return stamps
}

// protect copies those files, apart from the folders' own copies, which may be too large to make.
// One that no longer has its stamp is an output of the check.
func (w *worker) protect(ctx context.Context, stamps map[string]string) error {
	check := readCheck(w.spec)
	for _, p := range check.places {
		dir := w.Store.Path(w.id, p.protectedKey())
		if _, err := folder.Open(dir, p.dir); err == nil {
			continue
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		l, _ := w.listPlace(ctx, p) // what was listed is still worth protecting
		var files []string
		if w.spec.Verify != "" {
			files = slices.DeleteFunc(check.dependsOn(p, unbuilt(l)), func(name string) bool {
				isOutput := stamps[filepath.Join(p.dir, name)] != folder.StampFiles(p.dir, []string{name})
				// A config is copied whoever made it, or it would pass for a new one.
				return isOutput && !mayConfigure(filepath.ToSlash(name))
			})
		}
		if p.prefix == "" {
			files = append(files, w.askedFiles(l)...)
		}
		if _, err := folder.Record(ctx, dir, p.dir, folder.Listing{Files: files}, folder.MaxCopy); err != nil {
			return err
		}
	}
	return nil
}

// askedFiles lists what --protect matches in the task's folder.
func (w *worker) askedFiles(l folder.Listing) (files []string) {
	for _, glob := range w.spec.Protect {
		matched := globFiles(w.spec.Dir, glob, l.Files)
		files = append(files, matched...)
		if len(matched) == 0 {
			w.log(task.Lifecycle, "warning: --protect %s matches no file", glob)
		}
	}
	return files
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

// configs lists the files that may now configure a runner, since a new one overrides the old.
func (w *worker) configs(ctx context.Context, t task.Task, p place) []string {
	if t.Spec.Verify == "" {
		return nil
	}
	l, _ := w.listPlace(ctx, p) // what was listed is still worth a look
	return slices.DeleteFunc(unbuilt(l), func(file string) bool {
		return isInstalled(filepath.ToSlash(file)) || !mayConfigure(filepath.ToSlash(file))
	})
}

func (w *worker) changedSince(ctx context.Context, t task.Task) (names []string, patch string, err error) {
	check := readCheck(w.spec)
	for _, p := range placesOf(t.Spec) {
		copied, err := folder.Open(w.Store.Path(t.ID, p.protectedKey()), p.dir)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, "", err
		}
		changes, err := copied.Survey(ctx, folder.Listing{Files: w.configs(ctx, t, p)})
		if err != nil {
			return nil, "", err
		}
		err = copied.Compare(changes, true, func(d folder.Diff) {
			d.Path = filepath.Join(p.prefix, d.Path)
			isAsked := slices.ContainsFunc(w.spec.Protect, func(glob string) bool {
				return globPattern(glob).MatchString(filepath.ToSlash(d.Path))
			})
			isOnlyMode := d.IsText && d.Kind == folder.Changed && d.Before == d.After
			if isOnlyMode || (!isAsked && check.isHarmless(d)) {
				return
			}
			shown := w.describeDiff(d)
			names, patch = append(names, shown.Path+" ("+string(d.Kind)+")"), patch+shown.Patch
		})
		if err != nil {
			return nil, "", err
		}
	}
	return names, redact.Clip(patch, maxPlanText), nil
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
