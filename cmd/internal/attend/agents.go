// Package attend hands a prompt to an agent that a person attends: on our
// terminal, or through a command to paste. Its output is not read, so it knows
// more agents than package agent can supervise.
package attend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/shell"
)

// A kind says how one agent takes a prompt.
type kind struct {
	name    agent.Name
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

var kinds = []kind{
	supervised(agent.Claude, "--safe-mode"),
	supervised(agent.Codex),
	supervised(agent.OpenCode, "--prompt"),
	supervised(agent.Pi),
	{name: "muse", title: "Muse Code", manual: []string{"exec", "--prompt-file"}, takes: asPath},
	{name: "grok", title: "Grok Build", manual: []string{"--prompt-file"}, takes: asPath},
	{name: "cursor", title: "Cursor", program: "cursor-agent", manual: []string{"--print"}},
	{
		name: "kimi", title: "Kimi Code", session: []string{"--prompt"}, manual: []string{"--prompt"}, takes: asSentence,
		caveat: "Kimi Code takes one turn and does not ask before it runs commands.",
	},
	{name: "qwen", title: "Qwen Code", session: []string{"--prompt-interactive"}},
}

func supervised(name agent.Name, session ...string) kind {
	return kind{name: name, title: name.Title(), session: session, manual: name.StdinCommand()[1:]}
}

func kindOf(name agent.Name) kind {
	for _, k := range kinds {
		if k.name == name {
			return k
		}
	}
	return kind{name: name, title: string(name)}
}

func program(name agent.Name) string { return cmp.Or(kindOf(name).program, string(name)) }

// Defaults lists the agents that start without being named, in order of preference.
func Defaults() []agent.Name { return agent.Names() }

// Names lists every known agent, the defaults first.
func Names() []agent.Name {
	names := make([]agent.Name, len(kinds))
	for i, k := range kinds {
		names[i] = k.name
	}
	return names
}

// Parse reads an agent's name, or its program's, as a user typed it.
func Parse(s string) (agent.Name, error) {
	typed := strings.ToLower(strings.TrimSpace(s))
	var known []string
	for _, name := range Names() {
		if typed == string(name) || typed == program(name) {
			return name, nil
		}
		known = append(known, string(name))
	}
	return "", fmt.Errorf("unknown agent %q: choose one of %s", s, strings.Join(known, ", "))
}

// Title is the agent's product name.
func Title(name agent.Name) string { return kindOf(name).title }

// Caveat is a sentence to show before the agent starts, or "".
func Caveat(name agent.Name) string { return kindOf(name).caveat }

// Detect lists the known agents on env's PATH. It starts no process.
func Detect(env []string) []agent.Name {
	return slices.DeleteFunc(Names(), func(name agent.Name) bool { return agent.Locate(program(name), env) == "" })
}

// Find returns the first launchable of names, passing over Windows wrappers.
// With an error, the agent's Name is set if one was found but must stay manual;
// if none was, the error matches [agent.ErrNotFound].
func Find(ctx context.Context, names []agent.Name, env []string) (agent.Agent, error) {
	manual, why := agent.Agent{}, agent.NotFound(names)
	for _, name := range names {
		path := agent.Locate(program(name), env)
		if path == "" {
			continue
		}
		found, err := agent.At(ctx, name, path, env)
		found.Name = name
		if !errors.Is(err, agent.ErrWrapper) {
			return found, err
		}
		if manual.Name == "" {
			manual, why = found, err
		}
	}
	return manual, why
}

// Manual is the command that gives the agent the prompt saved at promptPath.
// With no path, it only opens the agent.
func Manual(name agent.Name, selectors []string, promptPath string) shell.Command {
	k := kindOf(name)
	c := shell.Command{Env: selectors, Argv: []string{program(name)}}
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
