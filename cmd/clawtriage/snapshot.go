package main

import (
	"errors"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/prompt"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

type snapshotList struct {
	Snapshots []display.Snapshot `json:"snapshots"`
	// StoredBytes counts what snapshots share once.
	StoredBytes int64            `json:"storedBytes"`
	SetAside    display.SetAside `json:"setAside"`
}

func (a *app) snapshotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Keep a copy of OpenClaw while it works, to restore from",
		Long: "Run the checks and, if they pass, copy OpenClaw's code, config, service and state.\n" +
			"The Gateway keeps running. A snapshot taken this way is kept until you remove it.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			runner, err := a.runnerByHand(toRecord)
			if err != nil {
				return err
			}
			snap, err := runner.Snapshot(cmd.Context(), true)
			if snap.ID == "" {
				return err
			}
			taken := display.DescribeSnapshot(snap, snapshot.Open(runner.Home, runner.In).Stored(snap))
			a.print(map[string]display.Snapshot{"snapshot": taken}, func() { a.screen.SnapshotTaken(taken) })
			return err
		},
	}
	cmd.AddCommand(a.snapshotListCommand(), a.snapshotRemoveCommand(), a.snapshotClearCommand())
	return cmd
}

func (a *app) snapshotListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the snapshots, newest first",
		Args:  arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			h, in, err := a.open(toRead)
			if err != nil {
				return err
			}
			store := snapshot.Open(h, in)
			all, err := store.List() // what can be read is shown, and the rest is the error
			list := snapshotList{Snapshots: []display.Snapshot{}, StoredBytes: store.Stored(all...), SetAside: readSetAside(store)}
			for _, snap := range all {
				list.Snapshots = append(list.Snapshots, display.DescribeSnapshot(snap, store.Stored(snap)))
			}
			switch {
			case a.json:
				a.screen.JSON(list)
			case len(all) > 0:
				a.screen.Snapshots(list.Snapshots, list.StoredBytes)
			case err == nil:
				a.screen.Say("No snapshots of %s. Take one with: %s", in.StateDir, in.Command("snapshot"))
			}
			if !a.json {
				a.screen.SetAside(list.SetAside, in.Address())
			}
			return err
		},
	}
}

func (a *app) snapshotRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "remove ID",
		Short:             "Delete a snapshot. What restores set aside stays.",
		Args:              arguments(1, 1),
		ValidArgsFunction: a.completeSnapshot,
		RunE: func(cmd *cobra.Command, args []string) error {
			runner, err := a.runnerByHand(toRecord)
			if err != nil {
				return err
			}
			id, err := runner.RemoveSnapshot(cmd.Context(), args[0])
			switch {
			case err != nil:
				return err
			case a.json:
				a.screen.JSON(map[string]snapshot.ID{"removed": id})
			default:
				a.screen.Say("Removed snapshot %s.", id)
			}
			return nil
		},
	}
}

func readSetAside(store *snapshot.Store) display.SetAside {
	folders, bytes := store.SetAside()
	return display.SetAside{Bytes: bytes, Folders: display.List(folders)}
}

func (a *app) snapshotClearCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "clear",
		Short: "Delete what restores have set aside, after which they cannot be undone. The snapshots stay.",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			runner, err := a.runnerByHand(toRecord)
			if err != nil {
				return err
			}
			aside := readSetAside(snapshot.Open(runner.Home, runner.In))
			what := humanize.IBytes(uint64(aside.Bytes)) + " that restores had set aside"
			switch {
			case yes, len(aside.Folders) == 0:
			case a.json || !prompt.Attended(a.screen):
				return errors.New("nothing was deleted, as there is nobody to ask: add --yes")
			case !prompt.Consent(cmd.Context(), a.screen, "Delete "+what+", in "+strings.Join(aside.Folders, ", ")+"?"):
				return exitCode(1)
			}
			if err := runner.ClearSetAside(cmd.Context()); err != nil {
				return err
			}
			a.print(map[string]display.SetAside{"cleared": aside}, func() { a.screen.Say("Deleted %s.", what) })
			return nil
		},
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask; needed off a terminal and with --json")
	return cmd
}

func (a *app) completeSnapshot(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var ids []string
	if h, in, err := a.open(toReport); err == nil && len(args) == 0 {
		all, _ := snapshot.Open(h, in).List() // completion has nowhere to report an error
		for _, snap := range all {
			ids = append(ids, string(snap.ID))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}
