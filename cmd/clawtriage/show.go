package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
)

func (a *app) showCommand() *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{
		Use:               "show ID",
		Short:             "Show an incident: diagnosis, checks, attempts and timeline",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.completeIncident,
		RunE: func(cmd *cobra.Command, args []string) error {
			if markdown && a.screen.AsJSON {
				return errors.New("--markdown and --json exclude each other")
			}
			_, inc, err := a.findIncident(args[0], toRead)
			if err != nil {
				return err
			}
			if a.chat != nil {
				inc = inc.Public()
			}
			if !markdown {
				a.screen.JSON(display.Describe(inc))
				a.screen.Incident(inc)
				return nil
			}
			// The incident may belong to another profile than the selected one.
			a.selector.StateDir, a.selector.Profile = inc.Installation, ""
			_, in, err := a.open(toReport)
			if err == nil {
				a.screen.Markdown(inc, in.Redact)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print a redacted report to paste into a bug")
	return cmd
}
