package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// An interactive says how one agent takes a prompt when a person is present: on our
// terminal, or through a command to paste. Its output is not read, so more agents
// can be run this way than Supervise can run.
type interactive struct {
	name    Name
	title   string
	program string   // if it is not the name
	session []string // the arguments before the prompt, on a terminal
	manual  []string // the arguments of the command to paste
	takes   delivery // how that command is given the saved prompt
	caveat  string
}

type delivery int

const (
	onStdin delivery = iota
	asPath
	asSentence
)

var interactives = []interactive{
	supervised(Claude, "--safe-mode"),
	supervised(Codex),
	supervised(OpenCode, "--prompt"),
	supervised(Pi),
	{name: "muse", title: "Muse Code", manual: []string{"exec", "--prompt-file"}, takes: asPath},
	{name: "grok", title: "Grok Build", manual: []string{"--prompt-file"}, takes: asPath},
	{name: "cursor", title: "Cursor", program: "cursor-agent", manual: []string{"--print"}},
	{
		name: "kimi", title: "Kimi Code", session: []string{"--prompt"}, manual: []string{"--prompt"}, takes: asSentence,
		caveat: "Kimi Code takes one turn and does not ask before it runs commands.",
	},
	{name: "qwen", title: "Qwen Code", session: []string{"--prompt-interactive"}},
}

func supervised(name Name, session ...string) interactive {
	return interactive{name: name, title: name.Title(), session: session, manual: name.StdinCommand()[1:]}
}

func interactiveOf(name Name) interactive {
	for _, k := range interactives {
		if k.name == name {
			return k
		}
	}
	return interactive{name: name, title: string(name)}
}

func interactiveProgram(name Name) string { return cmp.Or(interactiveOf(name).program, string(name)) }

// interactiveNames lists every known agent, the defaults first.
func interactiveNames() []Name {
	names := make([]Name, len(interactives))
	for i, k := range interactives {
		names[i] = k.name
	}
	return names
}

// ParseInteractive reads an agent's name, or its program's, as a user typed it.
func ParseInteractive(s string) (Name, error) {
	typed := strings.ToLower(strings.TrimSpace(s))
	for _, name := range interactiveNames() {
		if typed == string(name) || typed == interactiveProgram(name) {
			return name, nil
		}
	}
	return "", fmt.Errorf("unknown agent %q: choose one of %s", s, list(interactiveNames()))
}

// InteractiveTitle is the agent's product name.
func InteractiveTitle(name Name) string { return interactiveOf(name).title }

// InteractiveCaveat is a sentence to show before the agent starts, or "".
func InteractiveCaveat(name Name) string { return interactiveOf(name).caveat }

// DetectInteractive lists the known agents on env's PATH. It starts no process.
func DetectInteractive(env []string) []Name {
	return slices.DeleteFunc(interactiveNames(), func(name Name) bool { return Locate(interactiveProgram(name), env) == "" })
}

// FindInteractive returns the first launchable of names, passing over Windows wrappers.
// With an error, the agent's Name is set if one was found but must stay manual;
// if none was, the error matches [ErrNotFound].
func FindInteractive(ctx context.Context, names []Name, env []string) (Agent, error) {
	manual, why := Agent{}, NotFound(names)
	for _, name := range names {
		path := Locate(interactiveProgram(name), env)
		if path == "" {
			continue
		}
		found, err := At(ctx, name, path, env)
		found.Name = name
		if !errors.Is(err, errWrapper) {
			return found, err
		}
		if manual.Name == "" {
			manual, why = found, err
		}
	}
	return manual, why
}

// ManualCommand is the command that gives the agent the prompt saved at promptPath.
// With no path, it only opens the agent.
func ManualCommand(name Name, selectors []string, promptPath string) shell.Command {
	k := interactiveOf(name)
	c := shell.Command{Env: selectors, Argv: []string{interactiveProgram(name)}}
	if promptPath == "" {
		return c
	}
	c.Argv = append(c.Argv, k.manual...)
	switch k.takes {
	case onStdin:
		c.Stdin = promptPath
	case asPath:
		c.Argv = append(c.Argv, promptPath)
	case asSentence:
		c.Argv = append(c.Argv, pointTo(promptPath))
	}
	return c
}

func pointTo(promptPath string) string {
	return "Your task is in the file " + promptPath + " - read all of it, then carry it out."
}
