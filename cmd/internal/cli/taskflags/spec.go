// Package taskflags turns what a user typed into a task's spec. Flags beat a
// template, which beats the sticky defaults, which beat the config.
package taskflags

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// A Verb is a subcommand of auto that creates a task.
type Verb string

// The verbs.
const (
	Bare         Verb = "" // auto GOAL
	Start        Verb = "start"
	Goal         Verb = "goal"
	Paced        Verb = "paced"
	Interval     Verb = "interval"
	Plan         Verb = "plan"
	FromTemplate Verb = "template"
)

// maxGoal bounds the goal, which is restated every turn.
const maxGoal = 64 << 10

// A Builder makes specs. It writes nothing.
type Builder struct {
	Home *home.Home
	In   *openclaw.Installation
	Dir  string // where the tasks work
	// Detach and Chat apply to every spec, follow-ups included.
	Detach bool
	Chat   task.Chat
	// Vet, if set, may refuse any of them.
	Vet func(task.Spec) error
}

// Spec builds the task that a verb asks for with its arguments and flags.
func (b Builder) Spec(verb Verb, args []string, f *Flags) (task.Spec, error) {
	spec := task.Spec{
		Mode: task.Hybrid, Plan: f.plan || verb == Plan, Verify: f.verify, DryRun: f.dryRun,
		Unsafe: f.unsafe || f.isSuperYolo(), Detached: b.Detach || f.detachAsked, Chat: b.Chat,
	}
	template, err := b.readWords(&spec, verb, args)
	if err != nil {
		return spec, err
	}
	if err := b.applyChoices(&spec, f, template); err != nil {
		return spec, err
	}
	if err := b.applyFolders(&spec, slices.Concat(template.ScopePaths, f.scope)); err != nil {
		return spec, err
	}
	if b.Vet != nil {
		if err := b.Vet(spec); err != nil {
			return spec, err
		}
	}
	for _, glob := range f.protect {
		if rel, err := filepath.Rel(spec.Dir, glob); err == nil {
			glob = rel
		}
		if !filepath.IsLocal(glob) {
			return spec, fmt.Errorf("--protect %q is not inside the task's folder", glob)
		}
		spec.Protect = append(spec.Protect, filepath.ToSlash(filepath.Clean(glob)))
	}
	b.Detach = spec.Detached
	if spec.OnDone, err = b.followUp(f, "on-done", f.onDone); err == nil {
		spec.OnFail, err = b.followUp(f, "on-fail", f.onFail)
	}
	return spec, err
}

// Continuing builds a task that follows an ended one up, in its folder. Unless the flags say
// otherwise, it keeps the agent, the check and the budget.
func (b Builder) Continuing(t task.Task, args []string, f *Flags) (task.Spec, error) {
	own := *f
	b.Dir = t.Spec.Dir
	if len(f.agents) == 0 {
		own.agents, own.backend = []string{string(t.Agent())}, cmp.Or(f.backend, t.Spec.Backend)
	}
	spec, err := b.Spec(Start, args, &own)
	spec.Continues, spec.Protect = t.ID, slices.Concat(t.Spec.Protect, spec.Protect)
	if !f.set.Changed("budget") && len(f.agents) == 0 {
		spec.MaxCostUSD = cmp.Or(t.Spec.MaxCostUSD, spec.MaxCostUSD)
	}
	if err == nil && !f.set.Changed("verify") {
		var earlier task.Spec
		earlier, err = task.Open(b.Home).Recall(t, "")
		spec.Verify = earlier.Verify
	}
	return spec, err
}

// readWords sets the mode and the goal, and returns the template that the words name, if any.
func (b Builder) readWords(spec *task.Spec, verb Verb, args []string) (template Template, err error) {
	switch {
	case verb == Bare:
		err = rejectTypo(args)
	case verb == Goal:
		spec.Mode = task.GoalOnly
	case verb == Paced:
		spec.Mode = task.Paced
	case verb == Interval && len(args) > 0:
		spec.Interval, err = parseDuration("the interval", args[0])
		spec.Mode, args = task.Interval, args[1:]
	case verb == FromTemplate && len(args) == 0:
		err = errors.New("the template's name is missing; clawtriage auto templates lists them")
	case verb == FromTemplate:
		template, err = findTemplate(b.Home, args[0])
		args = args[1:]
	}
	spec.Goal = strings.TrimSpace(strings.Join(args, " "))
	if err == nil && verb == FromTemplate {
		spec.Goal, err = template.goal(spec.Goal)
	}
	switch {
	case err != nil:
	case spec.Goal == "":
		err = errors.New(`the goal is missing; say what to do, as in: clawtriage auto "make the tests pass"`)
	case len(spec.Goal) > maxGoal:
		err = fmt.Errorf("the goal is over %d KiB; put the detail in a file, and name the file in the goal", maxGoal>>10)
	}
	return template, err
}

// applyChoices sets the agent, the autonomy and the caps.
func (b Builder) applyChoices(spec *task.Spec, f *Flags, template Template) error {
	given, err := f.choices()
	if err != nil {
		return err
	}
	sticky, err := ReadDefaults(b.Home)
	if err != nil {
		return err
	}
	c := given.over(template.Defaults).over(sticky).Effective(b.Home)
	spec.Autonomy, spec.MaxCostUSD, spec.Verbose = c.Autonomy, *c.MaxCostUSD, *c.Verbose
	spec.MaxTurns, spec.MaxDuration = b.Home.Config.MaxTurns, b.Home.Config.MaxDuration.Duration()
	if err := f.applyCaps(spec); err != nil {
		return err
	}
	if f.set.Changed("verify") && strings.TrimSpace(f.verify) == "" {
		return errors.New("--verify is empty, and would prove nothing")
	}
	return b.applyAgent(spec, c.Agent, f.backend)
}

func (b Builder) applyFolders(spec *task.Spec, scope []string) (err error) {
	if spec.Dir, err = folder(b.Dir); err != nil {
		return fmt.Errorf("the task's folder: %w", err)
	}
	for _, path := range scope {
		switch {
		case path == "":
			return errors.New("a scope path is empty")
		case path == "~", strings.HasPrefix(path, "~/"): // no shell saw a template or a follow-up
			path = filepath.Join(b.In.Home, path[1:])
		case !filepath.IsAbs(path):
			path = filepath.Join(spec.Dir, path)
		}
		if path, err = folder(path); err != nil {
			return fmt.Errorf("scope: %w", err)
		}
		if path != spec.Dir && !slices.Contains(spec.Scope, path) {
			spec.Scope = append(spec.Scope, path)
		}
	}
	return nil
}

func folder(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a folder", path)
	}
	return osutil.Resolve(path), err
}

func (b Builder) followUp(f *Flags, flag, line string) (*task.Spec, error) {
	if !f.set.Changed(flag) {
		return nil, nil
	}
	words, err := Split(line)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	spec, err := b.Parse(words)
	if err == nil && spec.Detached && !b.Detach {
		err = errors.New("a follow-up runs as its task does; give --detach to the first task")
	}
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	return &spec, nil
}

// Contenders builds one solo task for each --agent.
func (b Builder) Contenders(args []string, f *Flags) ([]task.Spec, error) {
	for _, name := range NotForShadow {
		if f.set.Changed(name) {
			return nil, fmt.Errorf("shadow takes no --%s", name)
		}
	}
	if len(f.agents) < 2 {
		return nil, errors.New("shadow compares two or more agents, as in: clawtriage auto shadow -a claude -a codex GOAL")
	}
	var specs []task.Spec
	for _, name := range f.agents {
		one := *f
		one.agents = []string{name}
		spec, err := b.Spec(Start, args, &one)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(specs, func(s task.Spec) bool { return s.Agent == spec.Agent }) {
			return nil, fmt.Errorf("the agent %s is named twice", spec.Agent)
		}
		spec.Solo = true
		specs = append(specs, spec)
	}
	return specs, nil
}

// NotForShadow are the flags that would make a comparison wait, share a folder or run on.
var NotForShadow = []string{"plan", "scope", "on-done", "on-fail"}
