package main

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
)

func (a *app) debugCommand() *cobra.Command {
	type action func(context.Context, *home.Home, []string) error
	sub := func(use, short string, args cobra.PositionalArgs, need access, run action) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
			h, err := a.openHome(need)
			if err != nil {
				return err
			}
			return run(cmd.Context(), h, args)
		}}
	}
	guard := sub("guard COMMAND", "Say whether a task in this folder may run a command", arguments(1, math.MaxInt), toRead, a.debugGuard)
	guard.Flags().SetInterspersed(false) // the command has flags of its own
	return group("debug", "Inspect the stores and the state machines",
		sub("claims", "List every claim, newest first", arguments(0, 0), toRead, a.debugClaims),
		sub("queue", "List the queue's items by lane", arguments(0, 0), toRead, a.debugQueue),
		sub("fsm [NAME]", "Print the state machines as Mermaid diagrams", arguments(0, 1), toReport, a.debugFSM),
		&cobra.Command{
			Use: "check", Short: "Find what in our own folder needs a person, changing nothing",
			Args: arguments(0, 0), RunE: a.with(toReport, call.debugCheck),
		},
		guard,
		sub("release ID", "Lift a fence or a claim that cannot be verified", arguments(1, 1), toRecord, a.debugRelease),
	)
}
