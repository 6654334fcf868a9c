// Package task is a goal that is pursued over many turns, and its store. All
// text in a Task is redacted, apart from its folders.
package task

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
)

// An ID names a task.
type ID string

// Limits on what a task's record keeps. Its totals count everything.
const (
	maxHistory = 100
	maxTurns   = 100
)

// A Task is an item in the queue.
type Task struct {
	ID           ID        `json:"id"`
	Installation string    `json:"installation"`
	State        State     `json:"state"`
	Reason       string    `json:"reason"`
	Created      time.Time `json:"created"`
	Spec         Spec      `json:"spec"`
	// Attendant runs the task in the foreground. While it lives, once and watch leave the task alone.
	Attendant boot.Instance `json:"attendant,omitzero"`

	Turns     int           `json:"turns"` // begun, the plan's aside
	ToolCalls int           `json:"toolCalls"`
	Usage     agent.Usage   `json:"usage"`
	Elapsed   time.Duration `json:"elapsed"`            // at work or waiting by schedule
	Failures  int           `json:"failures,omitempty"` // failed turns in a row
	Recent    []Turn        `json:"recent,omitempty"`

	Thread   Thread    `json:"thread,omitzero"`
	Plan     *Plan     `json:"plan,omitempty"`
	Due      time.Time `json:"due,omitzero"` // of the next turn, when waiting
	Question *Question `json:"question,omitempty"`
	Asked    int       `json:"asked,omitempty"` // questions so far
	// Feedback is what the next turn must be told.
	Feedback string `json:"feedback,omitempty"`
	// Claimed is the agent's summary while its completion awaits verification.
	Claimed *string `json:"claimed,omitempty"`
	// Notes are the operator's, for the next turn.
	Notes []string `json:"notes,omitempty"`
	// Denied are the latest commands that the guard denied, and Approved is the hash of one that may run once.
	Denied   []Command `json:"denied,omitempty"`
	Approved string    `json:"approved,omitempty"`

	Files   Files   `json:"files,omitzero"`
	Check   Check   `json:"check,omitzero"`
	Repeats Repeats `json:"repeats,omitzero"`
	// Uncounted says that a turn was cut before its agent told what it had cost.
	Uncounted bool `json:"uncounted,omitempty"`
	// Reopened counts the times that it went on after a cap. Earlier is the last follow-up that it started before.
	Reopened int `json:"reopened,omitempty"`
	Earlier  ID  `json:"earlier,omitempty"`

	// Closed says that nothing is left to tidy up or follow up after the end.
	Closed  bool    `json:"closed,omitempty"`
	Next    ID      `json:"next,omitempty"` // the task that --on-done or --on-fail started
	History []Entry `json:"history"`
}

// A Thread is a line of work: the task's own, or a worker's.
type Thread struct {
	Agent        agent.Name  `json:"agent,omitempty"` // who last took a turn
	Conversation string      `json:"conversation,omitempty"`
	Usage        agent.Usage `json:"usage,omitzero"` // of that conversation
	Reply        string      `json:"reply,omitempty"`
	// Open says that a turn began, and was cut before its end was recorded.
	Open bool `json:"open,omitempty"`
	// Unbilled says that the agent has worked since it last told its usage.
	Unbilled bool `json:"unbilled,omitempty"`
}

// Repeats follows a series of turns that gave the same reply and changed nothing.
type Repeats struct {
	Turns int    `json:"turns"`
	Stamp string `json:"stamp"` // of the folder
}

// A Command is one that the guard denied.
type Command struct {
	Text string `json:"text"`
	Hash string `json:"hash"` // of the text before it was redacted
	Turn int    `json:"turn"`
}

// A Turn records how one agent fared in one turn.
type Turn struct {
	Number   int           `json:"number"` // 0 is the plan
	Worker   string        `json:"worker,omitempty"`
	Agent    agent.Name    `json:"agent"`
	Ended    time.Time     `json:"ended"`
	Outcome  agent.Outcome `json:"outcome"`
	Class    agent.Class   `json:"class,omitempty"`
	Replied  bool          `json:"replied"`
	Evidence []string      `json:"evidence"`
	Probes   int           `json:"probes,omitempty"` // post-mortems
	Usage    agent.Usage   `json:"usage"`
}

// A Plan is the result of turn 0.
type Plan struct {
	Summary    string   `json:"summary"`
	Confidence *float64 `json:"confidence"` // nil if the plan could not be read
	// Workers is empty unless the work is split.
	Workers []Worker `json:"workers,omitempty"`
	// Base is the commit that the workers' worktrees start from, or "" if they take turns in the task's folder.
	Base string `json:"base,omitempty"`
	// Begun says that the choice of Base is made, and Merged that the workers' part is over.
	Begun  bool `json:"begun,omitempty"`
	Merged bool `json:"merged,omitempty"`
}

// A Worker does one part of a plan, in one turn.
type Worker struct {
	Name     string `json:"name"`
	Role     string `json:"role,omitempty"`
	Goal     string `json:"goal"`
	Thread   Thread `json:"thread,omitzero"`
	Finished bool   `json:"finished,omitempty"`
	Report   string `json:"report,omitempty"`
	Patch    string `json:"patch,omitempty"` // the file with its changes, if they did not apply
}

// A Topic says what a question is about.
type Topic string

// The topics.
const (
	AboutPlan     Topic = "plan"
	AboutRequest  Topic = "request"  // the agent escalated
	AboutFailures Topic = "failures" // too many turns failed
	AboutRepeats  Topic = "repeats"  // turns change nothing, and say the same
	AboutVerify   Topic = "verify"   // it cannot start
	AboutCheck    Topic = "check"    // what it depends on was changed
)

// A Question waits for the operator.
type Question struct {
	Number   int       `json:"number"` // tells it from the task's other questions
	Topic    Topic     `json:"topic"`
	Severity string    `json:"severity,omitempty"`
	Text     string    `json:"text"`
	Expires  time.Time `json:"expires"`           // the task is paused then, and can still be answered
	Command  *Command  `json:"command,omitempty"` // that approval allows once
}

// An Entry is one line of the timeline.
type Entry struct {
	Time  time.Time `json:"time"`
	State State     `json:"state"`
	Text  string    `json:"text"`
}

// Settled files the task in the queue.
func (t Task) Settled() bool { return t.State.Ended() && t.Closed }

// Validate lets the queue tell a damaged file.
func (t Task) Validate(id string) error {
	if t.State == Escalated && t.Question == nil {
		return errors.New("it is escalated, but has no question")
	}
	return home.ValidateItem(id, string(t.ID), t.Installation, t.State, table.States())
}

// Apply is the only way a task changes state. A refusal is an *fsm.RefusedError.
func (t *Task) Apply(event Event, reason string) error {
	next, err := table.Next(t.State, event)
	if err != nil {
		return err
	}
	if next.Ended() {
		reason += t.overrun()
	}
	t.State, t.Reason = next, reason
	if next != Escalated && next != Paused {
		t.Question = nil
	}
	if len(t.History) >= maxHistory {
		t.History = slices.Delete(t.History, 1, 2)
	}
	t.History = append(t.History, Entry{Time: time.Now().UTC(), State: next, Text: reason})
	return nil
}

// overrun is what a task's last reason adds if it cost more than its budget, as one request can make it.
func (t Task) overrun() string {
	const rounding = 1e-9
	cost, budget := t.Usage.CostUSD, t.Spec.MaxCostUSD
	if cost == nil || budget <= 0 || *cost < budget+rounding {
		return ""
	}
	return fmt.Sprintf("; it spent %s, over its budget of $%g", agent.FormatCost(cost), budget)
}

// Record adds a finished turn.
func (t *Task) Record(turn Turn) {
	t.Recent = append(t.Recent[max(len(t.Recent)-maxTurns+1, 0):], turn)
}

// Attended reports whether its attendant is known to live. The hold and the claim keep workers apart,
// so one that cannot be verified need not block.
func (t Task) Attended() bool {
	if t.Attendant.PID == 0 {
		return false
	}
	liveness, _ := t.Attendant.Liveness()
	return liveness == boot.Alive
}

// Agent is who last took a turn, or else who will.
func (t Task) Agent() agent.Name { return cmp.Or(t.Thread.Agent, t.Spec.Agent) }

// Reached reports whether a time that was set at the last change of state has come.
func (t Task) Reached(due time.Time) bool { return home.WaitOver(t.Changed(), due, time.Now()) }

// Changed is when the state last changed.
func (t Task) Changed() time.Time {
	if len(t.History) == 0 {
		return t.Created
	}
	return t.History[len(t.History)-1].Time
}
