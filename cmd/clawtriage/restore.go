package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/prompt"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

type restoreFlags struct {
	only                     []string
	state, undo, dryRun, yes bool
}

func (a *app) restoreCommand() *cobra.Command {
	var f restoreFlags
	cmd := &cobra.Command{
		Use:   "restore [ID]",
		Short: "Put back what differs from a snapshot",
		Long: "Show what differs from a snapshot, the newest unless you name one, and ask. Then stop the Gateway,\n" +
			"put it back, start the Gateway and run the checks. What is replaced is set aside, for --undo.\n" +
			"It exits 0 only if the files are in place and, except for --undo, the checks pass.",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeSnapshot,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && args[0] == "" {
				return errors.New("the snapshot's id is empty; see: " + a.command("snapshot", "list"))
			}
			req, err := f.request(args)
			if err != nil {
				return err
			}
			if mayAsk := !a.json && prompt.Attended(a.screen); f.dryRun || (!f.yes && !mayAsk) {
				return a.previewRestore(cmd.Context(), req, f.dryRun)
			}
			return a.restore(cmd.Context(), req, f.yes)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.only, "only", nil, "put back only this `part`: code, config, service or state")
	flags.BoolVar(&f.state, "state", false, "go back with the state too, setting aside what OpenClaw stored since")
	flags.BoolVar(&f.undo, "undo", false, "take back the last restore")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what would be put back, and change nothing")
	flags.BoolVar(&f.yes, "yes", false, "do not ask; needed off a terminal and with --json")
	return cmd
}

func (f restoreFlags) request(args []string) (req repair.RestoreRequest, err error) {
	req.State, req.Undo = f.state, f.undo
	if f.undo && (f.state || len(f.only) > 0 || len(args) > 0) {
		return req, errors.New("--undo takes back the whole of the last restore, so it takes no ID, --only or --state")
	}
	if len(args) > 0 {
		req.Snapshot = args[0]
	}
	for _, name := range f.only {
		part, err := snapshot.ParsePart(name)
		if err != nil {
			return req, err
		}
		req.Only = append(req.Only, part)
	}
	return req, nil
}

// previewRestore changes nothing. Unless that is what was asked for, it fails.
func (a *app) previewRestore(ctx context.Context, req repair.RestoreRequest, dryRun bool) error {
	runner, err := a.runnerByHand(toRead)
	if err != nil {
		return err
	}
	preview, err := runner.PreviewRestore(ctx, req)
	if err != nil {
		return err
	}
	shown := display.DescribeRestore(repair.RestoreResult{Preview: preview})
	a.print(shown, func() { a.screen.RestorePlan(shown) })
	if !dryRun {
		return errors.New("nothing was done, as there is nobody to ask: add --yes")
	}
	return nil
}

func (a *app) restore(ctx context.Context, req repair.RestoreRequest, yes bool) error {
	runner, err := a.runnerByHand(toAct)
	if err != nil {
		return err
	}
	result, err := runner.Restore(ctx, req, func(preview repair.Preview) bool {
		if !a.json {
			a.screen.RestorePlan(display.DescribeRestore(repair.RestoreResult{Preview: preview}))
		}
		return preview.Plan == nil || yes || prompt.Consent(ctx, a.screen, "Go ahead?")
	})
	if result.Plan == nil && result.Report == nil {
		return err
	}
	shown := display.DescribeRestore(result)
	if shown.Done {
		shown.Summary = runner.In.Redact(result.Plan.Summary())
		shown.Advice = display.List(result.Plan.Advice(runner.In))
	}
	a.print(shown, func() { a.screen.RestoreResult(shown) })
	switch {
	case err != nil:
		return err
	case req.Undo && shown.Done:
		return nil
	case result.Report == nil, result.Report.Status() != check.Pass, result.CodeCommand != "":
		return exitCode(1)
	}
	return nil
}
