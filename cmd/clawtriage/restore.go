package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/prompt"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

func (a *app) restoreCommand() *cobra.Command {
	var req repair.RestoreRequest
	var only []string
	var dryRun, yes bool
	cmd := &cobra.Command{
		Use:   "restore [ID]",
		Short: "Put back what differs from a snapshot",
		Long: "Show what differs from a snapshot, the newest unless you name one, and ask. Then stop the Gateway,\n" +
			"put it back, start the Gateway and run the checks. What is replaced is set aside, for --undo.\n" +
			"It exits 0 only if the files are in place and, except for --undo, the checks pass.",
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeSnapshot,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				req.Snapshot = args[0]
				if req.Snapshot == "" {
					return errors.New("the snapshot's id is empty; see: " + a.command("snapshot", "list"))
				}
			}
			if req.Undo && (req.State || len(only) > 0 || len(args) > 0) {
				return errors.New("--undo takes back the whole of the last restore, so it takes no ID, --only or --state")
			}
			for _, name := range only {
				part, err := snapshot.ParsePart(name)
				if err != nil {
					return err
				}
				req.Only = append(req.Only, part)
			}
			if dryRun || (!yes && !a.canAsk()) {
				return a.with(toRead, func(c call) error { return c.previewRestore(req, dryRun) })(cmd, args)
			}
			return a.with(toAct, func(c call) error { return c.restore(req, yes) })(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&only, "only", nil, "put back only this `part`: code, config, service or state")
	flags.BoolVar(&req.State, "state", false, "go back with the state too, setting aside what OpenClaw stored since")
	flags.BoolVar(&req.Undo, "undo", false, "take back the last restore")
	flags.BoolVar(&dryRun, "dry-run", false, "show what would be put back, and change nothing")
	flags.BoolVar(&yes, "yes", false, "do not ask; needed off a terminal and with --json")
	return cmd
}

// previewRestore changes nothing. Unless that is what was asked for, it fails.
func (c call) previewRestore(req repair.RestoreRequest, dryRun bool) error {
	preview, err := c.byHand(c.home, c.in).PreviewRestore(c.cmd.Context(), req)
	if err != nil {
		return err
	}
	shown := display.DescribeRestore(repair.RestoreResult{Preview: preview})
	c.screen.JSON(shown)
	c.screen.RestorePlan(shown)
	if !dryRun {
		return errors.New("nothing was done, as there is nobody to ask: add --yes")
	}
	return nil
}

func (c call) restore(req repair.RestoreRequest, yes bool) error {
	result, err := c.byHand(c.home, c.in).Restore(c.cmd.Context(), req, func(preview repair.Preview) bool {
		c.screen.RestorePlan(display.DescribeRestore(repair.RestoreResult{Preview: preview}))
		return preview.Plan == nil || yes || prompt.Consent(c.cmd.Context(), c.screen, "Go ahead?")
	})
	if result.Plan == nil && result.Report == nil {
		return err
	}
	shown := display.DescribeRestore(result)
	if shown.Done {
		shown.Summary = c.in.Redact(result.Plan.Summary())
		shown.Advice = display.List(result.Plan.Advice(c.in))
	}
	c.screen.JSON(shown)
	c.screen.RestoreResult(shown)
	works := result.Report != nil && result.Report.Status() == check.Pass && result.CodeCommand == ""
	return cmp.Or(err, failUnless(works || (req.Undo && shown.Done)))
}
