package task

import (
	"fmt"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

// Files sums up what a task has changed in its folder.
type Files struct {
	Recorded bool     `json:"recorded,omitempty"` // Count and Names hold
	Count    int      `json:"count,omitempty"`
	Names    []string `json:"names,omitempty"`  // the first few
	NoCopy   []string `json:"noCopy,omitempty"` // the first few that undo cannot put back
	Git      bool     `json:"git,omitempty"`    // it changed HEAD, a branch or the index
	Scopes   bool     `json:"scopes,omitempty"` // the --scope folders are recorded too
	// Recording says that the task has worked since.
	Recording bool `json:"recording,omitempty"`
	// NotRecorded says why the folder has no copy.
	NotRecorded string `json:"notRecorded,omitempty"`
}

// String is "" while nothing is known.
func (f Files) String() string {
	switch more := f.Count - len(f.Names); {
	case f.NotRecorded != "":
		return "not known, as the folder has no copy: " + f.NotRecorded
	case !f.Recorded:
		return ""
	case f.Count == 0:
		return "no file"
	case more > 0:
		return fmt.Sprintf("%s and %d more", strings.Join(f.Names, ", "), more)
	}
	return strings.Join(f.Names, ", ")
}

// A Check is what is known of --verify and of the files that it depends on.
type Check struct {
	Prepared    bool   `json:"prepared,omitempty"`    // it was tried, and those files were copied
	CannotStart bool   `json:"cannotStart,omitempty"` // when it was tried
	Last        string `json:"last,omitempty"`        // how it last ended
	Changed     string `json:"changed,omitempty"`     // those files that the task changed or deleted
	Accepted    bool   `json:"accepted,omitempty"`    // the operator agrees to that, until the next turn
}

// IgnoredSuffix ends the name of the folder that has those of a worker's ignored files that conflicted.
const IgnoredSuffix = ".ignored"

// Unapplied says of each worker whose changes conflicted where they are.
func (t Task) Unapplied() (notes []string) {
	if t.Plan == nil {
		return nil
	}
	for _, w := range t.Plan.Workers {
		if strings.HasSuffix(w.Patch, IgnoredSuffix) {
			notes = append(notes, fmt.Sprintf("ignored files of %s conflicted, so its work may be missing: %s", w.Name, w.Patch))
		} else if w.Patch != "" {
			notes = append(notes, fmt.Sprintf("the patch of %s did not apply, so its work may be missing: %s", w.Name, w.Patch))
		}
	}
	return notes
}

// CostUSD is nil if any part of it is unknown.
func (t Task) CostUSD() *float64 {
	if t.Uncounted {
		return nil
	}
	return t.Usage.CostUSD
}

// CostText words the cost.
func (t Task) CostText() string {
	if known := t.Usage.CostUSD; t.Uncounted && known != nil {
		return "unknown, at least " + agent.FormatCost(known)
	}
	return agent.FormatCost(t.CostUSD())
}

// A Row is one labelled line of a task's result.
type Row struct{ Label, Text string }

// Result is what a task that has ended or rests leaves the user to look at. auto is how they type that command.
func (t Task) Result(auto string) (rows []Row) {
	if changed := t.Files.String(); changed != "" && !t.Files.Recording {
		if len(t.Spec.Scope) > 0 && !t.Files.Scopes {
			changed += " (the --scope folders are not recorded)"
		}
		rows = append(rows, Row{"Changed", changed})
		if len(t.Files.NoCopy) > 0 {
			rows = append(rows, Row{"Note", "undo has no copy of " + strings.Join(t.Files.NoCopy, ", ")})
		}
		if t.Files.Git {
			rows = append(rows, Row{"Git", "it changed HEAD or the index"})
		}
	}
	if t.Check.Last != "" {
		rows = append(rows, Row{"Check", "--verify " + t.Check.Last})
	}
	for _, note := range t.Unapplied() {
		if !strings.Contains(t.Reason, note) {
			rows = append(rows, Row{"Note", note})
		}
	}
	if t.Files.Count > 0 || t.Files.Git {
		rows = append(rows, Row{"Review", auto + " diff " + string(t.ID)}, Row{"Undo", auto + " undo " + string(t.ID)})
	}
	return rows
}
