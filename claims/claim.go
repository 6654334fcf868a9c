// Package claims grants one process at a time the right to work on something,
// and takes it back only on proof that the work has stopped, never by age.
//
// [Store.Acquire] returns a [Lease]. Its owner may run process trees under it,
// one after another, each through a keeper: a separate process that outlives
// the owner and writes a receipt once its tree is empty (see [Launch]). When an
// owner dies, [Store.Reclaim] frees its claim if nothing was launched, if the
// receipt is there or if the machine has rebooted, and otherwise fences it.
//
// The store is a bbolt file, opened for each transaction behind a file lock,
// so any number of processes can share it. Keep it on a local filesystem.
package claims

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/fsm"
)

// MarkerEnv is the environment variable that holds the claim's ID in every
// process launched under it.
const MarkerEnv = "CLAWTRIAGE_CLAIM"

// An ID names a claim.
type ID string

// State is where a claim stands.
type State string

// The states of a claim.
const (
	Reserved   State = "reserved"   // held; nothing has been launched
	Running    State = "running"    // a keeper may have a process tree
	Closing    State = "closing"    // held; the last tree is proven gone
	Released   State = "released"   // given up by its owner
	Reclaimed  State = "reclaimed"  // taken back on proof, or by the operator
	Fenced     State = "fenced"     // processes may survive; blocks until a reboot or the operator
	Malformed  State = "malformed"  // an open claim whose record is damaged; blocks every request
	Unreadable State = "unreadable" // a settled claim whose record is damaged; blocks nothing
)

// Open reports whether a claim in this state blocks others. A fence does.
func (s State) Open() bool { return s.held() || s == Fenced || s == Malformed }

func (s State) held() bool { return s == Reserved || s == Running || s == Closing }

type event string

const (
	onLaunch  event = "launch"
	onEmpty   event = "empty"
	onRelease event = "release"
	onReclaim event = "reclaim"
	onFence   event = "fence"
)

type rule = fsm.Rule[State, event]

var table = fsm.New(Reserved,
	rule{From: []State{Reserved, Closing}, On: onLaunch, To: Running},
	rule{From: []State{Running}, On: onEmpty, To: Closing},
	rule{From: []State{Reserved, Closing}, On: onRelease, To: Released},
	rule{From: []State{Reserved, Running, Closing, Fenced, Malformed}, On: onReclaim, To: Reclaimed},
	rule{From: []State{Reserved, Running, Closing}, On: onFence, To: Fenced},
)

// Mermaid renders the claim's state machine as a Mermaid diagram.
func Mermaid() string { return table.Mermaid() }

// Proof grades the evidence that a process tree is gone.
type Proof string

// The grades of proof.
const (
	ProofNone   Proof = ""       // nothing was launched, or nothing was proven
	ProofWeak   Proof = "weak"   // no process could be found, but one may have hidden
	ProofStrong Proof = "strong" // the kernel said the tree is empty
)

// A Process is a claim's owner or keeper.
type Process struct {
	boot.Instance
	// Liveness is judged when an open claim is read. It is empty in a settled
	// claim that came from anywhere but [Store.List], and if there is no process.
	Liveness boot.Liveness `json:"liveness,omitempty"`
}

// A Transition is one change of state. The first has no From.
type Transition struct {
	Time   time.Time `json:"time"`
	From   State     `json:"from,omitempty"`
	To     State     `json:"to"`
	Reason string    `json:"reason"`
}

// A Claim is the right to work on an installation and a set of resources, held
// by one process instance on one boot.
type Claim struct {
	ID           ID       `json:"id"`
	Installation string   `json:"installation"`
	BootID       string   `json:"bootId"`
	Resources    []string `json:"resources"`
	Subject      string   `json:"subject"`
	Attempts     int      `json:"attempts"`
	State        State    `json:"state"`
	Owner        Process  `json:"owner"`
	// Keeper belongs to the latest launch. Its PID is 0 if there was none.
	Keeper  Process   `json:"keeper"`
	Created time.Time `json:"created"`
	// Attempted is when [Lease.CountAttempt] last committed.
	Attempted time.Time `json:"attempted,omitzero"`
	// Emptied is when the latest tree was known to be gone: the time on its
	// receipt or, without one, when the claim was reclaimed.
	Emptied time.Time `json:"emptied,omitzero"`
	Proof   Proof     `json:"proof,omitempty"`
	// History is oldest first: the first transition and the latest 63.
	History []Transition `json:"history"`
	// Note says why an open claim stands as it does. It is not stored.
	Note string `json:"note,omitempty"`
}

const maxHistory = 64

// apply is the only place where a claim changes state.
func (c *Claim) apply(on event, reason string) error {
	next, err := table.Next(c.State, on)
	if err != nil {
		return fmt.Errorf("claim %s: %w", c.ID, err)
	}
	c.History = append(c.History, Transition{time.Now().UTC(), c.State, next, reason})
	if extra := len(c.History) - maxHistory; extra > 0 {
		c.History = slices.Delete(c.History, 1, 1+extra)
	}
	c.State, c.Note = next, ""
	return nil
}

func (c *Claim) lastReason() string {
	if len(c.History) == 0 {
		return ""
	}
	return c.History[len(c.History)-1].Reason
}

var (
	// ErrFenced means a process tree could not be proven gone, so its claim
	// goes on blocking others.
	ErrFenced = errors.New("fenced")
	// ErrDamaged means the store cannot be trusted. It is left as it was found.
	ErrDamaged = errors.New("the claim store is damaged")
	// ErrNewer means the store is in a later format. It is left as it was found.
	ErrNewer = errors.New("the claim store was written by a newer version; upgrade this program")
)

// A ConflictError reports the open claim that stands in the way of a request.
type ConflictError struct {
	Claim Claim
}

// Live reports whether the claim's owner or keeper is verifiably at work, so
// that waiting will end the claim.
func (c Claim) Live() bool {
	return c.State.held() && (c.Owner.Liveness == boot.Alive || c.Keeper.Liveness == boot.Alive)
}

// Live is that of the claim in the way.
func (e *ConflictError) Live() bool { return e.Claim.Live() }

func (e *ConflictError) Error() string {
	return fmt.Sprintf("claim %s: %s", e.Claim.ID, e.Claim.Note)
}
