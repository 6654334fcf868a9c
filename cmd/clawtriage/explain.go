package main

import (
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explain [FILE]",
		Short: "Name the cause of a failure artifact, offline",
		Long:  "Name the cause of a failure artifact, with the evidence and the next steps.\nWith - or no file it reads stdin.",
		Args:  arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			h, in, err := a.open(toRead)
			if err != nil {
				return err
			}
			failure, err := readFailure(in, append(args, "-")[0])
			if err != nil {
				return err
			}
			view, err := intake.Look(h, in)
			if err != nil {
				a.screen.Warn(err.Error())
				view = intake.Blank(h, in)
			}
			d := view.Diagnose(failure, "")
			if d.Evidence, d.Next = display.List(d.Evidence), display.List(d.Next); a.json {
				a.screen.JSON(d)
			} else {
				a.screen.Diagnosis(d)
			}
			return nil
		},
	}
}

// readFailure reads and redacts the failure artifact that the user named.
func readFailure(in *openclaw.Installation, name string) (failure openclaw.Failure, err error) {
	text, err := readInput(name, openclaw.MaxArtifact)
	if err != nil {
		return failure, err
	}
	if failure, err = openclaw.ParseFailure(text); err != nil {
		return failure, inputError(name, in.Excerpt(err.Error(), 300))
	}
	failure.Rewrite(in.Redact)
	return failure, nil
}
