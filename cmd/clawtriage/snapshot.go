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
		Args: cobra.NoArgs, RunE: a.with(toRecord, call.takeSnapshot),
	}
	clearCmd := &cobra.Command{
		Use: "clear", Short: "Delete what restores have set aside, after which they cannot be undone. The snapshots stay.",
		Args: arguments(0, 0), RunE: a.with(toRecord, call.clearSetAside),
	}
	clearCmd.Flags().Bool("yes", false, "do not ask; needed off a terminal and with --json")
	cmd.AddCommand(&cobra.Command{
		Use: "list", Short: "List the snapshots, newest first",
		Args: arguments(0, 0), RunE: a.with(toRead, call.listSnapshots),
	}, &cobra.Command{
		Use: "remove ID", Short: "Delete a snapshot. What restores set aside stays.",
		Args: arguments(1, 1), ValidArgsFunction: a.completeSnapshot, RunE: a.with(toRecord, call.removeSnapshot),
	}, clearCmd)
	return cmd
}

func describeSnapshot(store *snapshot.Store, snap snapshot.Snapshot) display.Snapshot {
	return display.DescribeSnapshot(snap, store.Stored(snap))
}

func (c call) takeSnapshot() error {
	snap, err := c.byHand(c.home, c.in).Snapshot(c.cmd.Context(), true)
	if snap.ID != "" {
		taken := describeSnapshot(snapshot.Open(c.home, c.in), snap)
		c.screen.JSON(map[string]display.Snapshot{"snapshot": taken})
		c.screen.SnapshotTaken(taken)
	}
	return err
}

func (c call) listSnapshots() error {
	store := snapshot.Open(c.home, c.in)
	all, err := store.List() // what can be read is shown, and the rest is the error
	list := snapshotList{Snapshots: []display.Snapshot{}, StoredBytes: store.Stored(all...), SetAside: readSetAside(store)}
	for _, snap := range all {
		list.Snapshots = append(list.Snapshots, describeSnapshot(store, snap))
	}
	c.screen.JSON(list)
	if len(all) > 0 {
		c.screen.Snapshots(list.Snapshots, list.StoredBytes)
	} else if err == nil {
		c.screen.Say("No snapshots of %s. Take one with: %s", c.in.StateDir, c.in.Command("snapshot"))
	}
	c.screen.SetAside(list.SetAside, c.in.Address())
	return err
}

func (c call) removeSnapshot() error {
	id, err := c.byHand(c.home, c.in).RemoveSnapshot(c.cmd.Context(), c.args[0])
	if err == nil {
		c.screen.JSON(map[string]snapshot.ID{"removed": id})
		c.screen.Say("Removed snapshot %s.", id)
	}
	return err
}

func readSetAside(store *snapshot.Store) display.SetAside {
	folders, bytes := store.SetAside()
	return display.SetAside{Bytes: bytes, Folders: display.List(folders)}
}

func (c call) clearSetAside() error {
	aside := readSetAside(snapshot.Open(c.home, c.in))
	what := humanize.IBytes(uint64(aside.Bytes)) + " that restores had set aside"
	switch {
	case c.isOn("yes"), len(aside.Folders) == 0:
	case !c.canAsk():
		return errors.New("nothing was deleted, as there is nobody to ask: add --yes")
	case !prompt.Consent(c.cmd.Context(), c.screen, "Delete "+what+", in "+strings.Join(aside.Folders, ", ")+"?"):
		return exitCode(1)
	}
	if err := c.byHand(c.home, c.in).ClearSetAside(c.cmd.Context()); err != nil {
		return err
	}
	c.screen.JSON(map[string]display.SetAside{"cleared": aside})
	c.screen.Say("Deleted %s.", what)
	return nil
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
