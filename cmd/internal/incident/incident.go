// Package incident is one failure, however many copies of it exist, and what
// was done about it. Everything in an incident is already redacted, apart from
// the paths and commands that the user needs verbatim.
package incident

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// An ID names an incident.
type ID string

// NewID derives an id from what identifies the failure, so that every process
// that sees a copy of it arrives at the same incident.
func NewID(installation, key string) ID {
	return ID(fmt.Sprintf("%.6x", sha256.Sum256([]byte(installation+"\x00"+key))))
}

// maxHistory bounds the timeline. The first entry always stays.
const maxHistory = 100

// An Incident is an item in the queue.
type Incident struct {
	ID           ID     `json:"id"`
	Installation string `json:"installation"`
	State        State  `json:"state"`
	Reason       string `json:"reason"`
	// NextStep is the part of the reason that the user must get whole, however the rest is shortened.
	NextStep string `json:"nextStep,omitempty"`

	Time      time.Time        `json:"time"`    // of the earliest copy
	Failure   openclaw.Failure `json:"failure"` // the fullest copy
	Sources   []Source         `json:"sources"`
	Diagnosis cause.Diagnosis  `json:"diagnosis"`
	// Recorded is what the record says by itself. It is set only when Diagnosis is that of the installation.
	Recorded *cause.Diagnosis `json:"recorded,omitempty"`
	// Target is the version the update intended, and Baseline the one installed before it. Either may be unknown.
	Target   string `json:"target,omitempty"`
	Baseline string `json:"baseline,omitempty"`

	PromptPath string   `json:"promptPath,omitempty"`
	Commands   []string `json:"commands,omitempty"`

	// Down is when the Gateway was first found down, and Up when it was ready again.
	Down time.Time `json:"down,omitzero"`
	Up   time.Time `json:"up,omitzero"`

	Report *check.Report `json:"report,omitempty"` // the latest checks
	Update Completion    `json:"update,omitempty"` // as of Report

	Requested *Request `json:"requested,omitempty"` // only while it is queued or working

	Attempts []Attempt `json:"attempts,omitempty"`
	// Spent is how many attempts had been made at the last retry, which allows one more.
	Spent    int       `json:"spent,omitempty"`
	Reopened time.Time `json:"reopened,omitzero"`  // the last retry
	Declined bool      `json:"declined,omitempty"` // the user said no to a repair, since the last retry
	Refiled  bool      `json:"refiled,omitempty"`  // an earlier record of it may be lost, so only a retry allows an attempt
	Untold   bool      `json:"untold,omitempty"`   // no run of once or watch has printed its diagnosis
	Recheck  Recheck   `json:"recheck,omitzero"`
	History  []Entry   `json:"history"`
}

// A SourceKind says where a failure was seen.
type SourceKind string

// The places where failures are seen.
const (
	FromArtifact SourceKind = "artifact"
	FromLedger   SourceKind = "ledger"
	FromNotice   SourceKind = "notification"
	FromBoots    SourceKind = "boots"
	FromPatrol   SourceKind = "patrol"
	FromUpdate   SourceKind = "update" // our own update command
)

// A Source is one record of the failure.
type Source struct {
	Kind SourceKind `json:"kind"`
	Name string     `json:"name"`
	// Joined marks another failure, one that an attempt on this one caused.
	Joined bool `json:"joined,omitempty"`
}

// Completion says whether the update reached its target. It is a fact apart from health.
type Completion string

// The answers on an update. It is "" for failures of other kinds.
const (
	Complete   Completion = "complete"
	Incomplete Completion = "incomplete"
	Unknown    Completion = "unknown"
)

// An Attempt is one counted try at a repair: its remedies, then perhaps an agent.
type Attempt struct {
	Claim      claims.ID     `json:"claim"`
	Started    time.Time     `json:"started"`
	Ended      time.Time     `json:"ended,omitzero"`
	Version    string        `json:"version,omitempty"` // installed when it began
	Checked    bool          `json:"checked,omitempty"` // the checks ran after it
	Remedies   []Remedy      `json:"remedies,omitempty"`
	Agent      agent.Name    `json:"agent,omitempty"`
	Turn       *agent.Result `json:"turn,omitempty"`
	ConfigCopy string        `json:"configCopy,omitempty"`
	ConfigDiff string        `json:"configDiff,omitempty"`
	Restores   []Restore     `json:"restores,omitempty"` // those that stand, oldest first
	// ConfigChanges stands in for ConfigDiff in what leaves the machine: see [Incident.Public].
	ConfigChanges []string `json:"configChanges,omitempty"`
	// Advice is what the user may want to do after it, in sentences.
	Advice []string `json:"advice,omitempty"`
	// LackedConsent means that only going back with the state was left, and restore.state was off.
	LackedConsent bool `json:"lackedConsent,omitempty"`
}

// A Restore is what an attempt put back from a snapshot.
type Restore struct {
	ID       string   `json:"id"`
	Snapshot string   `json:"snapshot,omitempty"` // "" for OpenClaw's own copies
	Summary  string   `json:"summary"`
	SetAside []string `json:"setAside,omitempty"`
	// From and To are set if the version went back.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// WentBack returns the restore of the last attempt that took the version back, or nil.
func (inc Incident) WentBack() *Restore {
	if last := inc.LastAttempt(); last != nil {
		if i := slices.IndexFunc(last.Restores, func(r Restore) bool { return r.From != "" }); i >= 0 {
			return &last.Restores[i]
		}
	}
	return nil
}

// Advice is that of the last attempt, while the incident stands as that left it.
func (inc Incident) Advice() []string {
	if last := inc.LastAttempt(); last != nil && (inc.State == Repaired || inc.State == Unrepaired) {
		return last.Advice
	}
	return nil
}

// A Remedy is one safe command that an attempt ran.
type Remedy struct {
	Command string `json:"command"`
	Fault   string `json:"fault,omitempty"` // "" if it exited 0
}

// Recheck says when an open incident is worth looking at again.
type Recheck struct {
	InstallStamp string    `json:"basis,omitempty"`   // the version, config and ledger that were checked
	Terms        string    `json:"terms,omitempty"`   // the repair options it was last offered
	Blocker      claims.ID `json:"blocker,omitempty"` // the fence or unverifiable claim in its way
	Last         time.Time `json:"last,omitzero"`
	Count        int       `json:"count,omitempty"`       // checks in a row on the same stamp
	HostCleared  bool      `json:"hostCleared,omitempty"` // the port was free, or the disk had room
}

// An Entry is one line of the timeline.
type Entry struct {
	Time  time.Time `json:"time"`
	State State     `json:"state"`
	Text  string    `json:"text"`
}

// New returns a queued incident.
func New(id ID, installation string, failed time.Time) Incident {
	return Incident{ID: id, Installation: installation, State: Queued, Time: failed.UTC()}
}

// Settled files the incident in the queue.
func (inc Incident) Settled() bool { return !inc.State.Open() }

// Validate lets the queue tell a damaged file.
func (inc Incident) Validate(id string) error {
	return home.ValidateItem(id, string(inc.ID), inc.Installation, inc.State, table.States())
}

// Apply is the only way an incident changes state. A refusal is an *fsm.RefusedError.
func (inc *Incident) Apply(event Event, reason string) error {
	next, err := table.Next(inc.State, event)
	if err != nil {
		return err
	}
	if event == Retry {
		inc.Spent, inc.Reopened, inc.Declined, inc.Refiled = len(inc.Attempts), time.Now().UTC(), false, false
	}
	if next != Queued && next != Working {
		inc.Requested = nil
	}
	inc.State, inc.Reason, inc.NextStep = next, reason, ""
	inc.Note(reason)
	return nil
}

// Recover records a repair that was made and proven before the incident was filed.
func (inc *Incident) Recover(reason string) error {
	for _, event := range []Event{Requeue, Start} {
		if next, err := table.Next(inc.State, event); err == nil {
			inc.State = next
		}
	}
	return inc.Apply(Pass, reason)
}

// SetReason changes the reason without changing the state.
func (inc *Incident) SetReason(reason string) {
	if inc.Reason != reason {
		inc.Reason, inc.NextStep = reason, ""
		inc.Note(reason)
	}
}

// Note adds to the timeline.
func (inc *Incident) Note(text string) {
	if len(inc.History) >= maxHistory {
		inc.History = slices.Delete(inc.History, 1, 2)
	}
	inc.History = append(inc.History, Entry{Time: time.Now().UTC(), State: inc.State, Text: text})
}

// MayAttempt reports whether the incident has an attempt left: one, and one more for each retry.
func (inc Incident) MayAttempt() bool { return len(inc.Attempts) <= inc.Spent }

// LastAttempt returns the newest attempt, or nil.
func (inc Incident) LastAttempt() *Attempt {
	if len(inc.Attempts) == 0 {
		return nil
	}
	return &inc.Attempts[len(inc.Attempts)-1]
}

// IsOwnUpdate reports the failure of an update that clawtriage ran.
func (inc Incident) IsOwnUpdate() bool {
	return slices.ContainsFunc(inc.Sources, func(s Source) bool { return s.Kind == FromUpdate })
}

// Copies counts the failure's artifacts. One known only from another source has one copy.
func (inc Incident) Copies() int {
	n := 0
	for _, s := range inc.Sources {
		if s.Kind == FromArtifact && !s.Joined {
			n++
		}
	}
	return max(n, 1)
}

// DownSince is when the outage began, as far as is known.
func (inc Incident) DownSince() time.Time { return cmp.Or(inc.Down, inc.Time) }

// Downtime is how long an outage lasted that has ended, or 0.
func (inc Incident) Downtime() time.Duration {
	if inc.Down.IsZero() || inc.Up.IsZero() {
		return 0
	}
	return max(time.Second, inc.Up.Sub(inc.Down).Round(time.Second))
}

// Changed is when the timeline last grew.
func (inc Incident) Changed() time.Time {
	if len(inc.History) == 0 {
		return inc.Time
	}
	return inc.History[len(inc.History)-1].Time
}

// HealthSummary states health and the update's completion, as two facts. It is "" before the first checks.
func (inc Incident) HealthSummary() string {
	if inc.Report == nil {
		return ""
	}
	update, complete := "the update", "OpenClaw has been updated since the failure"
	if inc.Target != "" {
		update, complete = update+" to "+inc.Target, inc.Target+" or a later version is installed"
	}
	health := inc.Report.Summary()
	switch inc.Update {
	case Complete:
		return health + "; " + complete
	case Incomplete:
		return health + "; " + update + " did not complete"
	case Unknown:
		return health + "; whether " + update + " completed is unknown"
	}
	return health
}
