// Package stalls finds the runs that the Gateway's watchdog aborted, in its
// logs, and judges whether each was still making progress.
package stalls

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// A Verdict says what a run was doing when it was aborted.
type Verdict string

// The verdicts.
const (
	Progressing Verdict = "progressing"
	Stalled     Verdict = "stalled"
	Unknown     Verdict = "unknown"
)

const (
	// recent is how close to the abort progress must be for a run to be progressing.
	recent = 120 * time.Second
	// fresh is how close to the abort a warning must be to show a stall: two of the watchdog's rounds.
	fresh = 60 * time.Second
	// together is how far apart the lines of one abort may be, in one log or several.
	together = 10 * time.Second
)

// An Abort is one run that the watchdog ended.
type Abort struct {
	// ID is the same from every log, unless their clocks fall either side of a
	// multiple of ten seconds. The ID of a recorded abort never changes.
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// SessionKey and SessionID address the conversation, so only Shown redacts
	// them. Each is empty if the Gateway did not know it.
	SessionKey string   `json:"sessionKey"`
	SessionID  string   `json:"sessionId"`
	Channel    string   `json:"channel"`
	Kind       string   `json:"kind"`
	Verdict    Verdict  `json:"verdict"`
	Evidence   []string `json:"evidence"`
	// Replied is set by Shown, where the transcript says whether a final reply reached the user.
	Replied *bool `json:"replied,omitempty"`
}

// Shown is a as it may be printed or sent, with what the transcript knows of a reply.
func (a Abort) Shown(ctx context.Context, in *openclaw.Installation) Abort {
	if replied, known := in.AgentDatabase(a.SessionKey).Replied(ctx, a.SessionKey, a.SessionID, a.Time); known {
		a.Replied = &replied
	}
	a.SessionKey, a.SessionID, a.Channel = in.Redact(a.SessionKey), in.Redact(a.SessionID), in.Redact(a.Channel)
	return a
}

// Conversation names the conversation for a person.
func (a Abort) Conversation() string {
	return cmp.Or(a.SessionKey, a.SessionID, "an unnamed conversation")
}

// Reply words Replied, or is empty if that is unknown.
func (a Abort) Reply() string {
	switch {
	case a.Replied == nil:
		return ""
	case *a.Replied:
		return "A final reply reached the user."
	}
	return "No final reply reached the user."
}

// judge makes the abort that end logged. warning is the last one before it, or nil.
func judge(end entry, warning *entry, redact func(string) string) Abort {
	sum := sha256.Sum256(fmt.Append(nil, end.conversation(), " ", end.Time.Truncate(together).Unix()))
	a := Abort{ID: fmt.Sprintf("%x", sum[:6]), Time: end.Time, SessionKey: end.Key, SessionID: end.ID, Verdict: Unknown}
	a.Channel, a.Kind = place(end.Key)
	finding := "no warning in the 120s before the abort tells of its progress"
	if warning != nil && warning.Idle != nil {
		gap := max(0, end.Time.Sub(warning.Time))
		idle := (*warning.Idle + gap).Truncate(time.Second)
		finding = fmt.Sprintf("last progress %.0fs before the abort", idle.Seconds())
		switch {
		case idle <= recent:
			a.Verdict = Progressing
		case gap <= fresh:
			a.Verdict = Stalled
		default:
			finding = fmt.Sprintf("the last warning is %.0fs older than the abort, and progress may have followed it", gap.Seconds())
		}
	}
	a.Evidence = []string{finding}
	if warning != nil {
		a.Evidence = append(a.Evidence, redact(warning.Text))
	}
	a.Evidence = append(a.Evidence, redact(end.Text))
	if end.Guessed {
		a.Evidence = append(a.Evidence, "the line lacks a full date, so the latest possible one is assumed")
	}
	return a
}

// place reads the channel and the kind of conversation from a key such as
// agent:main:telegram:direct:1001, where an account may follow the channel.
func place(key string) (channel, kind string) {
	parts := strings.Split(key, ":")
	if len(parts) > 2 && parts[0] == "agent" {
		parts = parts[2:]
	}
	if slices.Contains([]string{"main", "cron", "subagent", "hook", "acp", "direct"}, parts[0]) {
		return "none", parts[0]
	}
	for _, part := range parts[1:min(3, len(parts))] {
		if slices.Contains([]string{"direct", "dm", "group", "channel", "slash"}, part) {
			return parts[0], strings.Replace(part, "dm", "direct", 1)
		}
	}
	return "none", "other"
}

// A Group counts the aborts of one channel and kind of conversation.
type Group struct {
	Channel     string `json:"channel"`
	Kind        string `json:"kind"`
	Aborts      int    `json:"aborts"`
	Progressing int    `json:"progressing"`
	Stalled     int    `json:"stalled"`
	Unknown     int    `json:"unknown"`
}

// Summarize groups aborts, largest group first.
func Summarize(aborts []Abort) []Group {
	groups := []Group{}
	for _, a := range aborts {
		i := slices.IndexFunc(groups, func(g Group) bool { return g.Channel == a.Channel && g.Kind == a.Kind })
		if i < 0 {
			i, groups = len(groups), append(groups, Group{Channel: a.Channel, Kind: a.Kind})
		}
		g := &groups[i]
		g.Aborts++
		switch a.Verdict {
		case Progressing:
			g.Progressing++
		case Stalled:
			g.Stalled++
		case Unknown:
			g.Unknown++
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return b.Aborts - a.Aborts })
	return groups
}

func newestFirst(a, b Abort) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID)) }
