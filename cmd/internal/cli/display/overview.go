package display

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

// An Overview is the answer to "is it up?", with which status begins.
type Overview struct {
	Installation string        `json:"installation"`
	Version      string        `json:"version"`
	Gateway      GatewayNow    `json:"gateway"`
	Protection   Protection    `json:"protection"`
	LastUpdate   *LastUpdate   `json:"lastUpdate"`
	Skipped      []update.Skip `json:"skipped"`
	Schedule     ScheduleInfo  `json:"schedule"`
}

// A GatewayState is how the Gateway is, in one word.
type GatewayState string

// The states of a Gateway.
const (
	GatewayUp       GatewayState = "up"
	GatewayDegraded GatewayState = "degraded" // it serves, and a channel or its turns fail
	GatewayDown     GatewayState = "down"
	GatewayStopped  GatewayState = "stopped" // it is not meant to run
	GatewayRemote   GatewayState = "remote"
)

// GatewayNow is the Gateway as one probe finds it.
type GatewayNow struct {
	State  GatewayState `json:"state"`
	Since  time.Time    `json:"since,omitzero"`
	Detail string       `json:"detail"`
	// Answered is when it last answered a turn, if that is known.
	Answered time.Time `json:"answered,omitzero"`
}

// Protection says what happens when OpenClaw fails.
type Protection struct {
	Restore   bool          `json:"restore"`
	Notifiers []notify.Name `json:"notifiers"`
}

func (p Protection) text(snap *Snapshot, isRunning bool) string {
	verdict, restore, copied, told := "Not protected", "restore is off", "there is no snapshot", "no notifier is set"
	if p.Restore {
		restore = "restore is on"
	}
	if p.Restore && !isRunning {
		restore += ", but nothing runs clawtriage"
	}
	if snap != nil {
		copied = "the snapshot is " + age(snap.Taken) + " old"
	}
	if len(p.Notifiers) > 0 {
		told = "alerts go to " + join(p.Notifiers, ", ")
	}
	if p.Restore && isRunning && snap != nil {
		verdict = "Protected"
	}
	return fmt.Sprintf("%s: %s; %s; %s.", verdict, restore, copied, told)
}

// A LastUpdate is the newest update, ours or OpenClaw's own.
type LastUpdate struct {
	Outcome string    `json:"outcome"`
	To      string    `json:"to"`
	Time    time.Time `json:"time"`
	Reason  string    `json:"reason"`
}

// ScheduleInfo says whether anything runs clawtriage.
type ScheduleInfo struct {
	Running   bool      `json:"running"`
	Watching  bool      `json:"watching"`
	Scheduler string    `json:"scheduler"` // the one that setup used
	LastRun   time.Time `json:"lastRun,omitzero"`
}

// Overview prints the version, the Gateway, the last update, the snapshots and the schedule.
func (s *Screen) Overview(o Overview, r Recovery, at openclaw.Address) {
	gateway := "the Gateway is " + string(o.Gateway.State)
	if since := o.Gateway.Since; !since.IsZero() {
		gateway += " since " + Time(since)
	}
	if o.Gateway.Detail != "" {
		gateway += " (" + o.Gateway.Detail + ")"
	}
	if answered := o.Gateway.Answered; !answered.IsZero() {
		gateway += ". It last answered " + humanize.Time(answered)
	}
	s.Say("OpenClaw %s: %s.", cmp.Or(o.Version, "of unknown version"), gateway)
	s.Say("%s", o.Protection.text(r.Snapshot, o.Schedule.Running))
	if o.Gateway.State == GatewayDown || o.Gateway.State == GatewayDegraded {
		s.Say("Find out why with: %s", at.Command("check"))
	}
	if u := o.LastUpdate; u != nil {
		s.Say("Last update%s: %s, at %s%s.", prefixed(", to ", u.To), u.Outcome, Time(u.Time), prefixed(": ", u.Reason))
	}
	for _, skip := range o.Skipped {
		s.Say("%s", skip.Reason)
	}
	s.Recovery(r, at)
	s.Say("%s\n", o.Schedule.text(at))
}

func (i ScheduleInfo) text(at openclaw.Address) string {
	switch {
	case i.Watching:
		return "Scheduled: watch is running."
	case i.Running:
		return fmt.Sprintf("Scheduled%s: it last ran %s.", prefixed(" by ", i.Scheduler), humanize.Time(i.LastRun))
	case i.Scheduler != "":
		return fmt.Sprintf("Scheduled by %s, but not running. See: %s", i.Scheduler, at.Command("setup", "check"))
	}
	return "Not scheduled. To have it looked after: " + at.Command("setup", "--restore")
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
