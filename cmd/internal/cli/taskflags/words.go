package taskflags

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

var verbs = []Verb{Start, Goal, Paced, Interval, Plan, FromTemplate}

// Others are the subcommands of auto that are not verbs, with their aliases.
var Others = []string{
	"status", "list", "inspect", "tail", "logs", "stop", "pause", "resume", "approve", "deny", "doctor", "help",
	"use", "autonomy", "yolo", "budget", "verbose", "defaults", "reset-defaults", "templates", "shadow", "ledger", "cost",
}

// Split cuts a command into words as a shell would, but expands nothing. A
// leading "auto", "clawtriage auto" or "/automode" is dropped.
func Split(line string) ([]string, error) {
	words, err := shellquote.Split(line)
	if err != nil {
		return nil, fmt.Errorf("%s; quote a goal that has an apostrophe or a backslash", strings.ToLower(err.Error()))
	}
	for _, lead := range [][]string{{"auto"}, {"clawtriage", "auto"}, {"/automode"}} {
		if len(words) >= len(lead) && slices.Equal(words[:len(lead)], lead) {
			return words[len(lead):], nil
		}
	}
	return words, nil
}

// Parse builds the task that the words after "auto" ask for. Any other subcommand is an error.
func (b Builder) Parse(words []string) (task.Spec, error) {
	set := pflag.NewFlagSet("auto", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	f := NewFlags(set)
	if err := set.Parse(words); err != nil {
		return task.Spec{}, err
	}
	verb, args := Bare, set.Args()
	switch {
	case set.ArgsLenAtDash() == 0:
		verb = Start
	case slices.Contains(verbs, Verb(set.Arg(0))):
		verb, args = Verb(args[0]), args[1:]
	case slices.Contains(Others, set.Arg(0)):
		return task.Spec{}, fmt.Errorf("auto %s starts no single task; if that is the goal's first word, put start before it", args[0])
	}
	return b.Spec(verb, args, f)
}

var idLike = lazyregexp.MustCompile(`^[0-9a-f]{4,12}$`)

// BeginsWithID reports whether the words after a command such as undo make it that command, and not a goal.
// exists says that the first names a task. "face" may be an ID, but "undo face detection" is a goal.
func BeginsWithID(args []string, exists bool) bool {
	if !idLike.MatchString(args[0]) {
		return exists && len(args) == 1
	}
	return exists || len(args) == 1 || strings.ContainsAny(args[0], "0123456789") && strings.ContainsAny(args[0], "abcdef") || len(args[0]) == 12
}

// synonyms are words that people type for a subcommand.
var synonyms = map[string][]string{
	"stop": {"cancel", "kill", "abort"}, "inspect": {"show"}, "deny": {"reject"},
}

// rejectTypo keeps a misspelt subcommand, alone or before an id, from becoming a paid task.
func rejectTypo(args []string) error {
	if words := strings.Fields(strings.Join(args, " ")); len(words) > 0 && strings.EqualFold(words[0], superYolo) {
		return errors.New("super-yolo is not a mode to turn on: the guard is lifted only for one task at a time, " +
			"as in: clawtriage auto --super-yolo GOAL")
	}
	commandShaped := len(args) == 1 || (len(args) == 2 && idLike.MatchString(args[1]))
	if !commandShaped || len(strings.Fields(args[0])) != 1 {
		return nil
	}
	// Only cobra's commands can suggest a near name, so each word is made one.
	known := &cobra.Command{SuggestionsMinimumDistance: 2}
	add := func(name string, alike ...string) {
		known.AddCommand(&cobra.Command{Use: name, SuggestFor: alike, Run: func(*cobra.Command, []string) {}})
	}
	for _, verb := range verbs {
		add(string(verb))
	}
	for _, name := range append([]string{"diff", "undo", "say", "continue"}, Others...) {
		add(name, synonyms[name]...)
	}
	if near := known.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("auto has no command %q; did you mean %s? If it is a goal, use: clawtriage auto start %s",
			args[0], strings.Join(slices.Compact(near), " or "), shellquote.Join(args...))
	}
	return nil
}
