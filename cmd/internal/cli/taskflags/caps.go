package taskflags

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// NewCapFlags defines in set only the flags with which a task is resumed under other caps.
func NewCapFlags(set *pflag.FlagSet) *Flags {
	f := &Flags{set: set}
	set.IntVar(&f.turns, "turns", 0, "most turns, those taken included")
	set.StringVar(&f.duration, "duration", "", "longest `time` of the whole task")
	set.StringVar(&f.budget, "budget", "", "most that the whole task may spend, in `USD`; 0 is no budget")
	set.StringVar(&f.verify, "verify", "", "the `command` again, if it held a secret and so was not kept")
	return f
}

// HasCaps reports whether any of those was given. f may be nil.
func (f *Flags) HasCaps() bool {
	return f != nil && slices.ContainsFunc([]string{"turns", "duration", "budget", "verify"}, f.set.Changed)
}

// Recapped is a task's request with the caps of the flags.
func (b Builder) Recapped(t task.Task, f *Flags) (task.Spec, error) {
	if b.Vet != nil {
		if err := b.Vet(task.Spec{Verify: f.verify}); err != nil {
			return task.Spec{}, err
		}
	}
	spec, err := task.Open(b.Home).Recall(t, f.verify)
	if err == nil {
		err = f.applyCaps(&spec)
	}
	return spec, err
}

// applyCaps sets those that were given.
func (f *Flags) applyCaps(spec *task.Spec) (err error) {
	spec.MaxTurns = cmp.Or(f.turns, spec.MaxTurns)
	if f.set.Changed("turns") && f.turns < 1 {
		return errors.New("--turns must be at least 1")
	}
	if f.set.Changed("duration") {
		spec.MaxDuration, err = parseDuration("--duration", f.duration)
	}
	if err == nil && f.set.Changed("budget") {
		spec.MaxCostUSD, err = parseBudget(f.budget)
	}
	return err
}
