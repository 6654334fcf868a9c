// Package remedy is the table of the steps that need no model, and picks the next one. It is pure.
//
// A remedy is one file and one row of the table. Its plans are data, which package change applies and undoes.
package remedy

import (
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/mend"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// table is in the order of what each remedy loses, least first.
var table = []Remedy{
	{"undo", Restore, undoFailedGuess},
	{"files", Restore, putBackFiles},
	{"reinstall", Restore | Network, reinstallLost},
	{"service", Restore, installService},
	{"lock", Restore, clearLocks},
	{"start", Restore | Repair, start},
	{"version", Restore, takeBackForTurns},
	{"start", Restore | Repair, restartForTurns},
	{"files", Restore, putBackEditedFiles},
	{"config", Restore | Repair, mendConfig},
	{"lint", Restore, askLint},
	{"reinstall", Restore | Network, reinstall},
	{"doctor", Restore | Repair, runDoctor},
	{"plugin", Restore, mendPlugins},
	{"version", Restore, goBack},
	{"version", Restore, installPrevious},
	{"database", State, putBackDatabases},
	{"version with state", State, goBackWithState},
	{"guess", Restore, guess},
	{"undo", Restore, undoAnyFailedGuess},
	{"version", Restore, takeBackUpdate},
	{"update repair", Repair, repairUpdate},
	{"start", Restore | Repair, startWhatWeStopped},
}

// A Name names a row.
type Name string

// A Remedy is one row of the table. Plan is pure, and returns nothing if it cannot help.
type Remedy struct {
	Name  Name
	Needs Consent // any one of them will do
	Plan  func(Situation) []Plan
}

// Consent is a set of things that the user allows.
type Consent uint8

// The kinds of consent.
const (
	Restore Consent = 1 << iota // copies may go back
	Repair                      // OpenClaw's own repair commands may run
	State                       // stored data may go back
	Network                     // the registry may be used
)

// A Plan is one change. It swaps files, runs a command or undoes steps, and with none of those it restarts the Gateway.
type Plan struct {
	Remedy Name
	// What says what it does. A repair follows no plan twice, unless the copy that it comes from is another.
	What     string
	Evidence string // "" if nothing points to it
	// Guess, if set, is the symptom that it is meant to end. It is undone if that stays.
	Guess snapshot.Symptom
	Hint  snapshot.Hint

	// PutBack reverses changes of From. It is undone from what it sets aside.
	PutBack []snapshot.Change
	From    *snapshot.Difference
	// Rewrite gives files of the config new texts, in place of any copy of them.
	Rewrite mend.Mend
	// Install is a version that is staged, from the registry too if Online, and swapped in. Staged is one that is ready.
	Install string
	Online  bool
	Staged  openclaw.Program
	// Run is undone from a copy of the config, made first, and by setting aside the service that it makes.
	Run          Command
	MakesService string
	// Undo takes back steps, given newest first.
	Undo []snapshot.Restore

	// Lint is no change: it asks for the slow checks, which the rows after it need.
	Lint bool
}

// A Command is a command line of openclaw or of a package manager, which is found when it runs.
type Command []string

func (c Command) String() string { return shell.Join(c...) }

// Next returns the first plan that is allowed, can help and has not been tried.
func Next(s Situation) (Plan, bool) {
	for _, remedy := range table {
		if !s.allows(remedy.Needs) {
			continue
		}
		for _, plan := range remedy.Plan(s) {
			plan.Remedy = remedy.Name
			if !s.hasTried(plan) {
				return plan, true
			}
		}
	}
	return Plan{}, false
}

// putBack has no plan if nothing differs.
func (s Situation) putBack(plan Plan, changes ...[]snapshot.Change) []Plan {
	plan.PutBack, plan.From = slices.Concat(changes...), s.Diff
	if len(plan.PutBack) == 0 {
		return nil
	}
	return []Plan{plan}
}

func run(evidence string, command ...string) Plan {
	return Plan{What: "run " + Command(command).String(), Evidence: evidence, Run: command}
}
