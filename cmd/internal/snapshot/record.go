package snapshot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
	"github.com/clawtriage/clawtriage/fsm"
)

// A RestoreID names a restore, and the folder of what it set aside.
type RestoreID string

// A Step is where a restore stands.
type Step string

// The steps of a restore. The installation's files change only while it is swapping.
const (
	Staging   Step = "staging"
	Stopping  Step = "stopping"
	Swapping  Step = "swapping"
	Starting  Step = "starting"
	Done      Step = "done"
	Abandoned Step = "abandoned" // no file was changed
	Failed    Step = "failed"    // some were; another restore then takes them back
)

type event string

const (
	onStaged  event = "verified"
	onStopped event = "stopped"
	onSwapped event = "swapped"
	onStarted event = "started"
	onFault   event = "fault"
)

type rule = fsm.Rule[Step, event]

var table = fsm.New(Staging,
	rule{From: []Step{Staging}, On: onStaged, To: Stopping},
	rule{From: []Step{Stopping}, On: onStopped, To: Swapping},
	rule{From: []Step{Swapping}, On: onSwapped, To: Starting},
	rule{From: []Step{Starting}, On: onStarted, To: Done},
	rule{From: []Step{Staging, Stopping}, On: onFault, To: Abandoned},
	rule{From: []Step{Swapping}, On: onFault, To: Failed},
)

// Mermaid draws a restore's state machine.
func Mermaid() string { return table.Mermaid() }

// A Symptom is what a guess is meant to end.
type Symptom string

// The symptoms.
const (
	Outage         Symptom = "outage"
	FailingChannel Symptom = "failing channel"
)

// An Outcome is what became of the start that follows a restore. It is "" if there was none, or nobody saw it.
type Outcome string

// The outcomes.
const (
	Ready   Outcome = "ready"
	Unready Outcome = "not ready"
	Held    Outcome = "held" // it was left stopped, though it is meant to run
)

// A Hint is a command of openclaw's that the user may want afterwards.
type Hint struct {
	Why  string   `json:"why"`
	Args []string `json:"args"`
}

// A Restore is the record of one change, complete before the change begins: a swap of files, a command or a restart.
type Restore struct {
	ID      RestoreID `json:"id"`
	Step    Step      `json:"step"`
	Started time.Time `json:"started"`
	Claim   claims.ID `json:"claim"`
	Runs    int       `json:"runs"` // that have worked on it

	// The plan that it follows.
	Remedy   string  `json:"remedy,omitempty"`
	Plan     string  `json:"plan,omitempty"`
	Evidence string  `json:"evidence,omitempty"`
	Guess    Symptom `json:"guess,omitempty"`
	Hint     Hint    `json:"hint,omitzero"`

	// Command is run in place of a swap. The moves then hold the files that it changed, as they were.
	Command string `json:"command,omitempty"`
	Fault   string `json:"fault,omitempty"` // how the command or the start failed
	// Settings are the config's keys before the command, until it has ended.
	Settings []string `json:"settings,omitempty"`
	// InUpdate marks a command that only the update's own way back undoes.
	InUpdate bool `json:"inUpdate,omitempty"`

	Snapshot ID          `json:"snapshot,omitempty"`
	Source   string      `json:"source,omitempty"` // the snapshot, in words
	Undoes   []RestoreID `json:"undoes,omitempty"`
	// TakesBack marks the undo of a restore that failed halfway. It cannot be given up.
	TakesBack bool     `json:"takesBack,omitempty"`
	ByHand    bool     `json:"byHand,omitempty"`
	What      []string `json:"what"` // is put back
	// Did says what was done, where no copy went back as a whole.
	Did string `json:"did,omitempty"`
	// Others are the state folders of the profiles whose package it replaces too.
	Others []string `json:"others,omitempty"`
	// Blameless means that the version went back through no fault of its own.
	Blameless bool `json:"blameless,omitempty"`
	// Live says that the Gateway is not stopped first, and Start whether it is started afterwards.
	Live    bool          `json:"live,omitempty"`
	Start   bool          `json:"start,omitempty"`
	Outcome Outcome       `json:"outcome,omitempty"`
	Took    time.Duration `json:"took,omitempty"` // the start, if it ended ready
	// Pin is the command that corrects the package manager's records, if they name another version.
	Pin []string `json:"pin,omitempty"`

	Before  Build    `json:"before"`
	After   Build    `json:"after"`
	Moves   []Move   `json:"moves"`
	Folders []string `json:"folders"` // that hold what is staged and set aside
	// Databases are OpenClaw's own that were there before, if the restore goes back across a migration.
	Databases []string `json:"databases,omitempty"`
}

// A Build is the code on one side of a restore. Its version is "" if the package could not be read.
type Build struct {
	Version string          `json:"version,omitempty"`
	Root    string          `json:"root,omitempty"`
	Reads   statedb.Schemas `json:"reads,omitempty"`
}

// A Move replaces one file or folder: Target goes to Aside, and Staged to Target.
type Move struct {
	Kind     Kind         `json:"kind"`
	Database statedb.Kind `json:"database,omitempty"`
	Target   string       `json:"target"`
	Staged   string       `json:"staged,omitempty"` // "" if nothing takes its place
	Aside    string       `json:"aside"`
	Whole    bool         `json:"whole,omitempty"` // the item, rather than a path in it
	Kept     bool         `json:"kept,omitempty"`  // there was something to set aside
	Made     bool         `json:"made,omitempty"`  // by the step's command

	// What is staged is a path of a tree, or a text. An undo has none of these.
	Tree tree.ID `json:"tree,omitempty"`
	Path string  `json:"path,omitempty"`
	Text []byte  `json:"text,omitempty"`
	From string  `json:"from,omitempty"` // a folder that was prepared, in place of either
	Link string  `json:"link,omitempty"` // or a symlink's target
	Over string  `json:"over,omitempty"` // the hash of what the text was made from, which must still be there
	// Grafts are staged inside it.
	Grafts []Graft `json:"grafts,omitempty"`
}

// A Graft is a path of a tree, with its place inside a folder that comes from another.
type Graft struct {
	Tree tree.ID `json:"tree"`
	Path string  `json:"path"`
	To   string  `json:"to"`
}

func (r *Restore) apply(on event) (err error) {
	r.Step, err = table.Next(r.Step, on)
	return err
}

// WentBack reports whether the restore replaced the package by an older version.
func (r Restore) WentBack() bool { return isNewer(r.Before.Version, r.After.Version) }

// MayHaveChanged is false of a restart, and of a swap that was given up.
func (r Restore) MayHaveChanged() bool {
	return (r.Step == Done && len(r.Moves) > 0) || (r.Command != "" && r.Step != Abandoned)
}

// Has reports whether the restore touches a part.
func (r Restore) Has(part Part) bool {
	return slices.ContainsFunc(r.Moves, func(m Move) bool { return m.Kind.Part() == part })
}

// SetAside lists the folders that hold what the restore replaced.
func (r Restore) SetAside() []string {
	return slices.DeleteFunc(slices.Clone(r.Folders), func(dir string) bool {
		return !slices.ContainsFunc(r.Moves, func(m Move) bool { return tree.Holds(dir, m.Aside) && (m.Kept || m.keptJournal()) })
	})
}

func (r Restore) whereAside() string {
	if dirs := r.SetAside(); len(dirs) > 0 {
		return "What it replaced is set aside in " + strings.Join(dirs, " and ") + "."
	}
	return "It set nothing aside."
}

// Summary says what was done.
func (r Restore) Summary() string {
	what := strings.Join(r.What, ", ")
	switch {
	case r.Did != "":
		return r.Did
	case len(r.Undoes) > 0 && r.Command != "":
		return fmt.Sprintf("undid what %s changed in %s", r.Command, what)
	case len(r.Undoes) > 0:
		return "undid the restore of " + what
	case r.Command != "" && r.Fault != "":
		return "ran " + r.Command + ", which failed"
	case r.Command != "":
		return "ran " + r.Command
	case len(r.Moves) == 0 && r.Fault != "":
		return "could not restart the Gateway"
	case len(r.Moves) == 0:
		return "restarted the Gateway"
	}
	summary := fmt.Sprintf("put back %s from %s", what, r.Source)
	if r.WentBack() {
		summary = fmt.Sprintf("went back from %s to %s: %s", r.Before.Version, r.After.Version, summary)
	}
	return summary
}

// Advice says what was set aside, how to undo it, and what the user may still have to do.
func (r Restore) Advice(in *openclaw.Installation) (lines []string) {
	if len(r.SetAside()) > 0 {
		lines = append(lines, r.whereAside())
	}
	for _, other := range r.Others {
		line := other + " runs the same package, so its Gateway needs a restart too."
		if r.Start {
			line = other + " runs the same package. A Gateway there that ran the other version is restarted too."
		}
		lines = append(lines, line)
	}
	if len(r.Undoes) > 0 {
		return lines
	}
	lines = append(lines, "To undo it: "+in.Command("restore", "--undo"))
	if r.Hint.Why != "" {
		lines = append(lines, r.Hint.Why+": "+in.Address().OpenClaw(r.Hint.Args...))
	}
	if r.Has(State) {
		lines = append(lines, "Stored data went back: a channel such as WhatsApp may need linking again, "+
			"a queued message may be sent twice, and approvals may be pending again.")
	}
	if r.WentBack() && in.Reload().Config().Updates().Auto.Enabled {
		lines = append(lines, fmt.Sprintf("To keep OpenClaw from installing %s again: %s",
			r.Before.Version, in.Address().OpenClaw("config", "set", "update.auto.enabled", "false")))
	}
	if len(r.Pin) > 0 {
		lines = append(lines, fmt.Sprintf("%s's records still name the other version, and its next install may bring "+
			"that back. To pin %s: %s", r.Pin[0], r.After.Version, shell.Native.Line(r.Pin...)))
	}
	return lines
}
