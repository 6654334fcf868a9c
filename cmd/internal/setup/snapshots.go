package setup

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// packedPercent is about how much of its size the package keeps in a snapshot.
const packedPercent = 30

// SnapshotSize estimates the disk that a snapshot takes. It is 0 if no package was found.
func (t Target) SnapshotSize() (bytes int64) {
	program := Locate(t.Home, t.In)
	if program.Package().Version == "" {
		return 0
	}
	for _, path := range append(program.Dependencies(), program.Root) {
		bytes += osutil.SizeOf(path) * packedPercent / 100
	}
	databases, _, _ := t.In.StateFiles(t.Home.Dir, program.Root) // it is only an estimate
	for _, db := range databases {
		bytes += osutil.SizeOf(db.Path)
	}
	return bytes
}

// snapshots says whether there is one to restore from, and if not, why. CheckHome finds the damaged ones.
func (c checker) snapshots() Finding {
	const name = "snapshot"
	store := snapshot.Open(c.Home, c.In)
	newest, err := store.Find("")
	upkeep, _, _ := store.Upkeep() // a run reports a record that it cannot read
	detail := "there is none"
	if err == nil {
		detail = fmt.Sprintf("%s of %s, taken %s", newest.ID, newest.Version, humanize.Time(newest.Taken))
	}
	switch {
	case !c.Home.Config.Restore.Enabled && !c.job.Restores(store):
		return Finding{name, Note, detail + "; without --restore, none is taken or put back unattended",
			"run " + c.In.Command("setup", "--restore") + ", with any other flags that you use"}
	case upkeep.Delay.NeedsUser():
		return Finding{name, Problem, detail + "; the last try failed: " + upkeep.Detail,
			"put that right, and run " + c.In.Command("snapshot")}
	case err != nil:
		return Finding{name, Note, detail + " yet: " + cmp.Or(upkeep.Detail, "no run has come to it"),
			"wait, or run " + c.In.Command("snapshot") + " while OpenClaw works"}
	}
	return Finding{name, OK, detail, ""}
}

// Restores reports whether the job has --restore. The flags of one that setup did not install
// are unknown, so the snapshots that it keeps must show them.
func (j Job) Restores(store *snapshot.Store) bool {
	if j.Binary != "" {
		return slices.Contains(j.Flags, "--restore")
	}
	newest, err := store.Find("")
	upkeep, _, _ := store.Upkeep() // a run reports a record that it cannot read
	return upkeep.Delay != "" || (err == nil && !newest.ByHand)
}
