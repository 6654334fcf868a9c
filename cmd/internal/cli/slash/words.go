package slash

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// Any quote of a family closes any other, since languages pair them differently.
var quoteFamilies = []string{`"“”„«»`, `'‘’‚`, "`"}

var (
	flagLike   = lazyregexp.MustCompile(`^(--|[-–—−‒―]{1,2})([A-Za-z][A-Za-z-]*)(=|$)`)
	ownName    = lazyregexp.MustCompile(`^\s*(clawtriage\s+auto|auto|/automode)\s`)
	longDash   = lazyregexp.MustCompile(`(^|\s)[–—]([A-Za-z])`)
	straighten = strings.NewReplacer("“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'", "‚", "'")
)

// A word is a run of text up to a space, or a quoted phrase.
type word struct {
	space, typed string // space is what came before it
	value        string // without its quotes
}

// next cuts the first word from text, and returns an empty one at the end. A quote that nothing closes is text.
func next(text string) (w word, rest string) {
	rest = strings.TrimLeftFunc(text, unicode.IsSpace)
	w.space = text[:len(text)-len(rest)]
	closed := closingQuote(rest)
	end := len(rest)
	if i := strings.IndexFunc(rest[closed:], unicode.IsSpace); i >= 0 {
		end = closed + i
	}
	w.typed, w.value = rest[:end], rest[:end]
	if closed > 0 && closed == end {
		quoted := []rune(w.typed)
		w.value = string(quoted[1 : len(quoted)-1])
	}
	return w, rest[end:]
}

// closingQuote returns where the quoted phrase that starts text ends, or 0.
// Phrases nest, so that a stray quote takes no flag's value for its end. A quote inside a word counts for nothing.
func closingQuote(text string) int {
	first, size := utf8.DecodeRuneInString(text)
	i := slices.IndexFunc(quoteFamilies, func(family string) bool { return strings.ContainsRune(family, first) })
	if i < 0 {
		return 0
	}
	depth := 1
	for at, r := range text[size:] {
		if !strings.ContainsRune(quoteFamilies[i], r) {
			continue
		}
		end := size + at + utf8.RuneLen(r)
		before, _ := utf8.DecodeLastRuneInString(text[:size+at])
		after := strings.TrimLeft(text[end:], ".,;:!?)"+quoteFamilies[i])
		switch {
		case after == "" || strings.IndexFunc(after, unicode.IsSpace) == 0:
			if depth--; depth == 0 {
				return end
			}
		case unicode.IsSpace(before) || before == '=':
			depth++
		}
	}
	return 0
}

// Words turns the text after a slash command into the arguments of cmd. What
// is neither a subcommand nor one of its flags stays as it was typed.
func Words(cmd *cobra.Command, text string) ([]string, error) {
	if strings.TrimSpace(text) == "" {
		return []string{"--help"}, nil
	}
	top := cmd
	var path, flags []string
	var rest []word
	literal := false // after a leading "--"
	for {
		var w word
		if w, text = next(text); w.typed == "" {
			return slices.Concat(path, flags, positional(cmd, rest, literal)), nil
		}
		if !literal {
			flag, after, err := readFlag(top, cmd, w.typed, text)
			if err != nil {
				return nil, err
			}
			if flag != "" {
				// A line break beside a flag still parts the text around it.
				if flags, text = append(flags, flag), after; strings.Contains(w.space, "\n") {
					text = w.space + strings.TrimLeftFunc(text, unicode.IsSpace)
				}
				continue
			}
		}
		switch sub := subcommand(cmd, w.typed); {
		case literal || len(rest) > 0:
			rest = append(rest, w)
		case w.typed == "--" || w.typed == "—":
			literal = true
		case sub != nil:
			cmd, path = sub, append(path, sub.Name())
		case strings.EqualFold(w.typed, "help") && strings.TrimSpace(text) == "":
			flags = append(flags, "--help")
		default:
			rest = append(rest, w)
		}
	}
}

// subcommand ignores case, since a phone capitalises.
func subcommand(cmd *cobra.Command, typed string) *cobra.Command {
	for _, sub := range cmd.Commands() {
		if name := strings.ToLower(typed); sub.Name() == name || sub.HasAlias(name) {
			return sub
		}
	}
	return nil
}

// flagsOf includes the subcommands' flags, which may stand before their subcommand.
func flagsOf(cmd *cobra.Command) *pflag.FlagSet {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, c := range append(slices.Clone(cmd.Commands()), cmd) {
		c.InitDefaultHelpFlag()
		set.AddFlagSet(c.LocalFlags())
		set.AddFlagSet(c.InheritedFlags())
	}
	return set
}

// readFlag returns typed as one argument, with the value that it takes from text, or "" if it is no flag.
func readFlag(top, cmd *cobra.Command, typed, text string) (arg, rest string, err error) {
	m := flagLike.FindStringSubmatch(typed)
	if m == nil {
		return "", text, nil
	}
	set, dash, name := flagsOf(cmd), m[1], m[2]
	var flag *pflag.Flag
	if dash != "-" && len(name) > 1 {
		flag, arg = set.Lookup(strings.ToLower(name)), "--"+strings.ToLower(name)
	}
	// A phone makes an em dash of two hyphens, never of one.
	if flag == nil && dash != "--" && dash != "—" {
		flag, arg = shorthands(set, name), "-"+name
	}
	switch {
	case flag == nil && dash == "-":
		return "", text, nil
	case flag == nil:
		return "", text, rejectTypo(set, m[1]+name, name)
	case m[3] == "=":
		text = typed[len(m[0]):] + text
	case flag.NoOptDefVal != "":
		return arg, text, nil
	}
	value, rest := next(text)
	switch first, _ := utf8.DecodeRuneInString(value.typed); {
	case value.typed == "" || (m[3] == "=" && value.space != "") || flagLike.MatchString(value.typed):
		return "", "", fmt.Errorf("%s needs a value", arg)
	case value.value == value.typed && strings.ContainsRune(strings.Join(quoteFamilies, ""), first):
		return "", "", fmt.Errorf("the value of %s needs a closing quote, and then a space", arg)
	case flag.Name == "verify": // a shell needs plain quotes and hyphens
		value.value = longDash.ReplaceAllString(straighten.Replace(value.value), "$1--$2")
	case flag.Name == "on-done", flag.Name == "on-fail":
		words, err := Words(top, ownName.ReplaceAllString(value.value, ""))
		if err != nil {
			return "", "", fmt.Errorf("%s: %w", arg, err)
		}
		value.value = shellquote.Join(words...)
	}
	return arg + "=" + value.value, rest, nil
}

// shorthands returns the last flag of a run such as -vv, if each letter is one and no other takes a value.
func shorthands(set *pflag.FlagSet, letters string) (last *pflag.Flag) {
	for _, letter := range letters {
		if last != nil && last.NoOptDefVal == "" {
			return nil
		}
		last = set.ShorthandLookup(string(letter))
		if last == nil {
			return nil
		}
	}
	return last
}

// rejectTypo fails if name is close to a flag's, so that a misspelt --budget does not become part of the goal.
func rejectTypo(set *pflag.FlagSet, typed, name string) error {
	// Only cobra's commands can suggest a near name, so each flag is made one.
	known := &cobra.Command{SuggestionsMinimumDistance: min(len(name)/3, 2)}
	set.VisitAll(func(f *pflag.Flag) {
		known.AddCommand(&cobra.Command{Use: f.Name, Run: func(*cobra.Command, []string) {}})
	})
	if near := known.SuggestionsFor(name); len(near) > 0 && len(name) > 2 {
		return fmt.Errorf("there is no flag %s; did you mean --%s? If it is text, put it in quotes", typed, near[0])
	}
	return nil
}

// positional gives each word as an argument, except that a goal or a note is one.
func positional(cmd *cobra.Command, words []word, literal bool) (args []string) {
	for lead := wordsBeforeText(cmd); lead != 0 && len(words) > 0; lead-- {
		args, words = append(args, words[0].value), words[1:]
	}
	switch {
	case len(words) == 1:
		args, literal = append(args, words[0].value), literal || (words[0].value != words[0].typed)
	case len(words) == 2 && utf8.RuneCountInString(words[1].space) == 1 && words[1].space != "\n":
		// Apart, so that a misspelt subcommand before an id is noticed.
		args = append(args, words[0].typed, words[1].typed)
	case len(words) > 0:
		var text strings.Builder
		for _, w := range words {
			text.WriteString(w.space + w.typed)
		}
		args = append(args, strings.TrimSpace(text.String()))
	}
	if literal || slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		return append([]string{"--"}, args...)
	}
	return args
}

// wordsBeforeText reads from a command's usage how many arguments precede its free text. It is -1 if there is none.
func wordsBeforeText(cmd *cobra.Command) int {
	usage := strings.Fields(strings.ReplaceAll(cmd.Use, "-a AGENT", ""))[1:]
	return slices.IndexFunc(usage, func(name string) bool { return slices.Contains([]string{"GOAL", "TEXT", "[ARG]", "[NOTE]"}, name) })
}
