package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// This file is for an agent with a person present: on our terminal, or through a command to paste.

// interactiveNames lists every known agent, the defaults first.
func interactiveNames() (names []Name) {
	for _, p := range profiles {
		names = append(names, p.name)
	}
	return names
}

// ParseInteractive reads an agent's name, or its program's, as a user typed it.
func ParseInteractive(s string) (Name, error) {
	typed := strings.ToLower(strings.TrimSpace(s))
	for _, name := range interactiveNames() {
		if typed == string(name) || typed == name.program() {
			return name, nil
		}
	}
	return "", unknown(s, interactiveNames())
}

// InteractiveTitle is the agent's product name.
func InteractiveTitle(name Name) string { return name.profile().title }

// InteractiveCaveat is a sentence to show before the agent starts, or "".
func InteractiveCaveat(name Name) string { return name.profile().caveat }

// DetectInteractive lists the known agents on env's PATH. It starts no process.
func DetectInteractive(env []string) []Name {
	return slices.DeleteFunc(interactiveNames(), func(name Name) bool { return Locate(name.program(), env) == "" })
}

// FindInteractive returns the first launchable of names, passing over Windows wrappers.
// With an error, the agent's Name is set if one was found but must stay manual;
// if none was, the error matches [ErrNotFound].
func FindInteractive(ctx context.Context, names []Name, env []string) (Agent, error) {
	manual, why := Agent{}, NotFound(names)
	for _, name := range names {
		path := Locate(name.program(), env)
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
	p, c := name.profile(), shell.Command{Env: selectors, Argv: []string{name.program()}}
	if promptPath == "" {
		return c
	}
	c.Argv = append(c.Argv, p.manual...)
	if p.pathArg == nil {
		c.Stdin = promptPath
	} else {
		c.Argv = append(c.Argv, p.pathArg(promptPath))
	}
	return c
}
