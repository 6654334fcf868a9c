package update

import (
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change/trial"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/fsm"
)

const formatVersion = 1

// A State is a step of an update or, at its end, its outcome.
type State string

// The steps.
const (
	Looking     State = "looking"
	Trying      State = "trying"    // staging and the trial
	Preparing   State = "preparing" // the snapshot; the installation is still untouched
	Installing  State = "installing"
	Proving     State = "proving"
	GoingBack   State = "going-back"
	ProvingBack State = "proving-old"
)

// The outcomes.
const (
	Updated    State = "updated"
	Current    State = "current"
	Ready      State = "ready"
	Refused    State = "refused"
	RolledBack State = "rolled-back"
	Failed     State = "failed"
)

// Succeeded reports an outcome that exits 0.
func (s State) Succeeded() bool { return s == Updated || s == Current || s == Ready }

// IsOver reports an outcome.
func (s State) IsOver() bool { return s.Succeeded() || s == Refused || s == RolledBack || s == Failed }

// A result is how a step ended.
type result string

const (
	onNothingNew result = "nothing newer"
	onCheckOnly  result = "only a check"
	onDone       result = "done"
	onFault      result = "fault"
	onUntouched  result = "nothing had changed"
	onOvertaken  result = "another version since"
)

type rule = fsm.Rule[State, result]

var table = fsm.New(Looking,
	rule{From: []State{Looking}, On: onNothingNew, To: Current},
	rule{From: []State{Looking}, On: onDone, To: Trying},
	rule{From: []State{Trying}, On: onCheckOnly, To: Ready},
	rule{From: []State{Trying}, On: onDone, To: Preparing},
	rule{From: []State{Preparing}, On: onDone, To: Installing},
	rule{From: []State{Looking, Trying, Preparing}, On: onFault, To: Refused},
	rule{From: []State{Installing}, On: onDone, To: Proving},
	rule{From: []State{Installing}, On: onUntouched, To: Refused},
	rule{From: []State{Installing, Proving, GoingBack, ProvingBack}, On: onOvertaken, To: Refused},
	rule{From: []State{Proving}, On: onDone, To: Updated},
	rule{From: []State{Installing, Proving}, On: onFault, To: GoingBack},
	rule{From: []State{GoingBack}, On: onDone, To: ProvingBack},
	rule{From: []State{ProvingBack}, On: onDone, To: RolledBack},
	rule{From: []State{GoingBack, ProvingBack}, On: onFault, To: Failed},
)

// Mermaid draws an update's state machine.
func Mermaid() string { return table.Mermaid() }

// An Update is one run of the command, stored before each step. Its text is redacted.
type Update struct {
	State   State     `json:"state"`
	Reason  string    `json:"reason,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	From    string    `json:"from,omitempty"`
	To      string    `json:"to,omitempty"`
	Direct  bool      `json:"direct,omitempty"`
	// Then is the version that was wanted, if To is only the way there.
	Then  string       `json:"then,omitempty"`
	Trial trial.Report `json:"trial,omitzero"`
	// Stopped is when the old Gateway was, and Ready when one last became ready after that.
	Stopped time.Time `json:"stopped,omitzero"`
	Ready   time.Time `json:"ready,omitzero"`

	// What the installation was like before.
	Running  bool        `json:"running,omitempty"`
	Working  []string    `json:"working,omitempty"` // plugins and channels
	Boot     string      `json:"boot,omitempty"`
	Stamp    string      `json:"stamp,omitempty"`
	Snapshot snapshot.ID `json:"snapshot,omitempty"`

	Launched time.Time `json:"launched,omitzero"` // when the installing began
	RunID    string    `json:"runId,omitempty"`   // in OpenClaw's ledger
	// Interrupted means that it ended early through no fault of the release.
	Interrupted bool `json:"interrupted,omitempty"`
	// Fault is what went wrong, in the words of whatever failed.
	Fault     string           `json:"fault,omitempty"`
	Diagnosis *cause.Diagnosis `json:"diagnosis,omitempty"`
	Incident  incident.ID      `json:"incident,omitempty"`
	Advice    []string         `json:"advice,omitempty"`

	// Unstored marks a refusal that is worth an alert, but could not be recorded.
	Unstored bool `json:"-"`
}

// IsUpToDate reports that there was nothing newer to install, not even a release that is skipped.
func (u Update) IsUpToDate() bool {
	order, _ := openclaw.CompareVersions(u.To, u.From)
	return u.State == Current && order <= 0
}

// Downtime is zero if the Gateway was not stopped, or has not been seen ready since.
func (u Update) Downtime() time.Duration {
	if u.Stopped.IsZero() || u.Ready.IsZero() {
		return 0
	}
	return u.Ready.Sub(u.Stopped)
}

// isBlameless reports a fault that says nothing against the release, which may be tried again.
func (u Update) isBlameless() bool {
	return u.Interrupted || (u.Diagnosis != nil && u.Diagnosis.Cause.IsOutside())
}

// A History is what is kept of an installation's updates.
type History struct {
	// Last is the newest update that changed something or was refused. It is unfinished if its state is a step.
	Last *Update `json:"last,omitempty"`
	// Skipped are the versions that were rolled back.
	Skipped []string `json:"skipped,omitempty"`
}

// Unfinished reports an update that is running, or was interrupted.
func (h History) Unfinished() bool { return h.Last != nil && !h.Last.State.IsOver() }

// HistoryPath names the record of the installation's updates.
func HistoryPath(h *home.Home, in *openclaw.Installation) string {
	return filepath.Join(h.InstallationDir(in), "updates.json")
}

// LogPath names the file that has what the last update's programs printed.
func LogPath(h *home.Home, in *openclaw.Installation) string {
	return filepath.Join(h.InstallationDir(in), "update.log")
}

// ReadHistory reads the installation's updates. A damaged record counts as none: the snapshot it names is still there.
func ReadHistory(h *home.Home, in *openclaw.Installation) (History, error) {
	history, _, err := loadHistory(h, in, nil)
	return history, err
}

func loadHistory(h *home.Home, in *openclaw.Installation, warn func(string)) (History, *home.Record, error) {
	var history History
	record, err := home.LoadOrRebuild(HistoryPath(h, in), formatVersion, &history, warn)
	return history, record, err
}
