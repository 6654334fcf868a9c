package task

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/queue"
)

// This file goes on with a task whose request, which may hold a secret, was deleted at its end.

const (
	verifyFile = "verify.json"
	hidden     = "[redacted]"
	maxNotes   = 20
)

type keptVerify struct {
	Command string `json:"command"`
}

// saveRequest stores spec unredacted. shown is its command once redacted. If that has only shortened paths,
// the command is also kept apart, since it may not run so.
func (s *Store) saveRequest(id ID, spec Spec, shown string) error {
	err := save(s.Path(id, requestFile), spec)
	if err != nil || spec.Verify == shown || strings.Contains(shown, hidden) {
		return err
	}
	return save(s.Path(id, verifyFile), keptVerify{spec.Verify})
}

func save[T any](path string, v T) error {
	record, err := home.Load(path, formatVersion, new(T))
	if err != nil {
		return err
	}
	return record.Save(v)
}

// Recall returns the request of an open task, or as much of an ended one's as is kept. verify, if set, replaces its command.
func (s *Store) Recall(t Task, verify string) (Spec, error) {
	spec, err := s.Request(t.ID)
	if err != nil {
		kept := keptVerify{t.Spec.Verify}
		if _, err := home.Load(s.Path(t.ID, verifyFile), formatVersion, &kept); err != nil {
			return spec, err
		}
		if spec, spec.Verify = t.Spec, ""; verify == "" && strings.Contains(kept.Command, hidden) {
			return spec, fmt.Errorf("the --verify of task %s held a secret, and was not kept: give it again", t.ID)
		}
		spec.Verify = kept.Command
	}
	spec.Verify = cmp.Or(verify, spec.Verify)
	return spec, nil
}

// copyConversation is for the embedded agent, which keeps its conversations in the task's folder.
func (s *Store) copyConversation(from, to ID, conversation string) error {
	name := filepath.Base(conversation) + ".json"
	text, err := os.ReadFile(s.Path(from, "sessions", name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return queue.WriteFile(s.Path(to, "sessions", name), text)
}

// Recap gives a capped or resting task a request with other caps, and queues one that was capped.
func (s *Store) Recap(id ID, in *openclaw.Installation, spec Spec, by string) (Task, error) {
	return s.Change(id, func(t *Task) error {
		switch {
		case t.State.Active(), t.State == Capped && !t.Closed:
			return fmt.Errorf("task %s is still at work; pause it first, or wait for it to end", id)
		case t.State.Ended() && t.State != Capped:
			return fmt.Errorf("task %s is %s; follow it up with: clawtriage auto continue %[1]s GOAL", id, t.State)
		case t.room(spec) != nil:
			return fmt.Errorf("task %s would be capped again: %w", id, t.room(spec))
		}
		if t.State == Capped && t.Next != "" {
			spec.OnFail = nil // it has run
		}
		err := s.saveRequest(id, spec, in.Redact(spec.Verify))
		t.Spec = *spec.redacted(in.Redact)
		if err != nil || t.State != Capped {
			return err
		}
		t.Closed, t.Reopened, t.Earlier, t.Next = false, t.Reopened+1, cmp.Or(t.Next, t.Earlier), ""
		return t.Apply(Reopen, "resumed by "+by+", with higher caps")
	})
}

// room says which cap the task has already reached. The caps count the whole task.
func (t Task) room(spec Spec) error {
	switch spent := t.Usage.CostUSD; {
	case t.Turns >= spec.MaxTurns && !t.Thread.Open:
		return fmt.Errorf("it has taken %d turns, so give --turns above that", t.Turns)
	case t.Elapsed >= spec.MaxDuration:
		return fmt.Errorf("it has taken %s, so give --duration above that", t.Elapsed.Round(time.Second))
	case spec.MaxCostUSD > 0 && spent != nil && *spent >= spec.MaxCostUSD:
		return fmt.Errorf("it has spent %s, so give --budget above that", agent.FormatCost(spent))
	}
	return nil
}

// Say leaves a redacted note for the task's next turn.
func (s *Store) Say(id ID, note string) (Task, error) {
	return s.Change(id, func(t *Task) error {
		switch {
		case t.State.Ended():
			return fmt.Errorf("task %s is %s; follow it up with: clawtriage auto continue %[1]s GOAL", id, t.State)
		case len(t.Notes) >= maxNotes:
			return fmt.Errorf("task %s has %d notes that it has yet to read; wait for its next turn", id, maxNotes)
		}
		t.Notes = append(t.Notes, note)
		return nil
	})
}
