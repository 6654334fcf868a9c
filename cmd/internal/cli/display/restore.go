package display

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// A Restore is a restore by hand, planned or done, as JSON shows it. Of the files' content it holds only a redacted diff.
type Restore struct {
	Snapshot snapshot.ID          `json:"snapshot,omitempty"`
	Undoes   []snapshot.RestoreID `json:"undoes,omitempty"`
	// From and To are the versions before and after, if they differ and are known.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Changes go back, and Left differ and stay.
	Changes       []Change `json:"changes"`
	Left          []Change `json:"left"`
	ConfigDiff    string   `json:"configDiff,omitempty"`
	StateSetAside string   `json:"stateSetAside,omitempty"`
	CodeCommand   string   `json:"codeCommand,omitempty"`
	StartsGateway bool     `json:"startsGateway"`

	// Done means that the restore ran, and that its files are in place.
	Done     bool               `json:"done"`
	ID       snapshot.RestoreID `json:"id,omitempty"`
	Summary  string             `json:"summary,omitempty"`
	SetAside []string           `json:"setAside"`
	Advice   []string           `json:"advice"`
	Report   *check.Report      `json:"report"`

	heading  string
	declined bool
}

// A Change is one thing that differs.
type Change struct {
	Part  snapshot.Part  `json:"part"`
	What  string         `json:"what"`
	Fault snapshot.Fault `json:"fault,omitempty"` // "" for an undo
	Path  string         `json:"path"`
}

// DescribeRestore says what a restore would do, or did. Summary and Advice, which need the installation,
// are left to the caller.
func DescribeRestore(result repair.RestoreResult) Restore {
	r := Restore{
		Changes: []Change{}, Left: []Change{}, SetAside: []string{}, Advice: []string{},
		ConfigDiff: result.ConfigEdits, CodeCommand: result.CodeCommand, Report: result.Report, declined: result.Declined,
	}
	plan := result.Plan
	if d := result.Difference; d != nil {
		r.addDifference(d, result.Changes)
	} else if plan != nil {
		r.addUndo(plan)
	}
	if plan == nil {
		return r
	}
	r.StartsGateway = plan.Start
	if plan.Before.Version != plan.After.Version {
		r.From, r.To = plan.Before.Version, plan.After.Version
	}
	r.Done = plan.Step == snapshot.Done
	if r.Done {
		r.ID, r.SetAside = plan.ID, List(plan.SetAside())
	}
	return r
}

func (r *Restore) addDifference(d *snapshot.Difference, chosen []snapshot.Change) {
	r.Snapshot = d.Snapshot.ID
	r.heading = fmt.Sprintf("Compared with %s (OpenClaw %s):", d.Snapshot.Source(), d.Snapshot.Version)
	var state []snapshot.Change
	for _, c := range d.Changes {
		shown := Change{Part: c.Item.Kind.Part(), What: c.Name(), Fault: c.Fault, Path: c.Item.Path}
		same := func(other snapshot.Change) bool {
			return other.Item.Kind == c.Item.Kind && other.Item.Path == c.Item.Path && other.Fault == c.Fault
		}
		if !slices.ContainsFunc(chosen, same) {
			r.Left = append(r.Left, shown)
			continue
		}
		r.Changes = append(r.Changes, shown)
		if shown.Part == snapshot.State {
			state = append(state, c)
		}
	}
	if len(state) > 0 {
		r.StateSetAside = d.WouldSetAside(state)
	}
}

func (r *Restore) addUndo(plan *snapshot.Restore) {
	r.Undoes, r.heading = plan.Undoes, "To undo the restore of "+strings.Join(plan.What, ", ")+":"
	if plan.Has(snapshot.State) {
		r.StateSetAside = "what OpenClaw stored since the restore"
	}
	for _, m := range plan.Moves {
		if m.Kind == snapshot.Database && m.Staged == "" {
			r.StateSetAside += ", and all of " + m.Target
			continue
		}
		r.Changes = append(r.Changes, Change{Part: m.Kind.Part(), What: string(m.Kind), Path: m.Target})
	}
}

func changeLines(changes []Change) (lines []string) {
	const most = 20
	for _, c := range changes[:min(most, len(changes))] {
		if c.Fault == "" {
			lines = append(lines, fmt.Sprintf("%s: %s", c.Part, c.Path))
		} else {
			lines = append(lines, fmt.Sprintf("%s: %s (%s)", c.Part, c.What, c.Fault))
		}
	}
	if len(changes) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(changes)-most))
	}
	return lines
}

// RestorePlan prints what differs, and what a restore would set aside.
func (s *Screen) RestorePlan(r Restore) {
	var f Fields
	if r.From != "" && r.To != "" {
		f.Add("Version", "from "+r.From+" to "+r.To)
	}
	f.Add("Put back", changeLines(r.Changes)...)
	f.Add("Leave", changeLines(r.Left)...)
	f.Add("Set aside", r.StateSetAside)
	f.Add("In the config", strings.Split(r.ConfigDiff, "\n")...)
	f.Add("Code, by hand", r.CodeCommand)
	switch {
	case r.StartsGateway:
		f.Add("Gateway", "is stopped for this, and then started")
	case len(r.Changes) > 0 || r.StateSetAside != "":
		f.Add("Gateway", "is not started afterwards")
	}
	s.Section(r.heading, f)
	leavesPart := func(c Change) bool { return c.Part != snapshot.State }
	switch {
	case len(r.Changes) > 0 || r.StateSetAside != "":
	case len(r.Left) > 0 && !slices.ContainsFunc(r.Left, leavesPart) && r.CodeCommand == "":
		s.Say("Only the state differs. --state would put it back, and set aside what OpenClaw stored since.")
	case len(r.Left) > 0 || r.CodeCommand != "":
		s.Say("Nothing to put back.")
	default:
		s.Say("Nothing differs.")
	}
}

// RestoreResult prints how a restore ended.
func (s *Screen) RestoreResult(r Restore) {
	if r.declined {
		s.Say("Nothing was changed.")
	}
	if r.Done {
		s.Say("Done: %s.", r.Summary)
	}
	for _, line := range r.Advice {
		s.Say("%s", line)
	}
	if r.Done && r.CodeCommand != "" {
		s.Say("The snapshot could not hold the code. To get it back: %s", r.CodeCommand)
	}
	if r.Report != nil {
		s.Checks(*r.Report)
	}
}

// Checks prints the verdict of the checks, and each of them.
func (s *Screen) Checks(r check.Report) { s.Section("Checks: "+r.Summary(), reportSections(r)[0].rows) }
