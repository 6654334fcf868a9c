package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/slash"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// builder holds a task that comes from chat to the rules of chat.
func (c call) builder() taskflags.Builder {
	b := taskflags.Builder{Home: c.home, In: c.in, Dir: "."}
	if c.chat != nil {
		b.Dir, b.Detach, b.Chat = c.chat.workspace, true, c.chat.Chat
		b.Vet = func(spec task.Spec) error { return slash.Vet(spec, c.home.Config.Chat) }
	}
	return b
}

func (a *app) createCommand(verb taskflags.Verb, use, short string) *cobra.Command {
	return a.flagCommand(use, short, toAct, func(c call, flags *taskflags.Flags) error {
		switch {
		case verb != taskflags.Bare:
		case c.cmd.ArgsLenAtDash() == 0:
			verb = taskflags.Start
		case len(c.args) == 0 && c.cmd.Flags().NFlag() == 0, len(c.args) == 1 && c.args[0] == "help":
			return c.cmd.Help()
		}
		return c.startTask(c.builder().Spec(verb, c.args, flags))
	})
}

// startTask takes a builder's results.
func (c call) startTask(spec task.Spec, refusal error) error {
	if refusal != nil {
		return errors.New(c.in.Redact(refusal.Error())) // it may quote the user's words
	}
	c.warnUnsafe(&spec)
	t, err := c.tasks.Store.Create(task.NewID(), c.in, spec)
	switch {
	case err != nil:
		return err
	case !spec.Detached:
		return c.attendChain(t)
	case c.chat != nil:
		c.sayQueued(t)
	default:
		c.screen.Say("%s", t.ID)
	}
	c.screen.JSON(display.ListTasks(t))
	c.warnIfNothingRuns()
	return nil
}

func (a *app) warnUnsafe(spec *task.Spec) {
	switch {
	case spec == nil:
	case spec.Unsafe:
		a.screen.Warn("warning: --unsafe turns the guard off, so the agent can run any command and change any file that you can")
	default:
		a.warnUnsafe(spec.OnDone)
		a.warnUnsafe(spec.OnFail)
	}
}
