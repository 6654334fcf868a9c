package agent

import (
	"context"
	"errors"
)

// ACPAt returns the agent at path, which speaks the Agent Client Protocol when given args.
func ACPAt(name Name, path string, args, env []string) (Agent, error) {
	return Agent{Name: name, Path: path, acp: &acpDialect{args: args}}.unwrap(env)
}

type acpDialect struct{ args []string }

// Probe checks that the agent starts and answers. It calls no model.
func (a Agent) Probe(context.Context, []string) error { return errors.New("it cannot be probed") }
