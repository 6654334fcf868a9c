package task

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/fsm"
	"github.com/clawtriage/clawtriage/queue"
)

const (
	formatVersion = 1
	requestFile   = "request.json"
)

// A Store is the queue of tasks, for every installation that shares the home.
type Store struct {
	*home.Store[ID, Task]
	// Echo, if set, is given each line that this process logs. It must be safe for concurrent use.
	Echo func(ID, Line)
	home *home.Home
}

// Open returns the store, which lists the newest first. It does no I/O.
func Open(h *home.Home) *Store {
	return &Store{home: h, Store: home.NewStore[ID](h, home.Kind[Task]{
		Name: "task", Folder: "task-queue", Version: formatVersion, ListCommand: "clawtriage auto status",
		Installation: func(t Task) string { return t.Installation },
		Compare:      func(a, b Task) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.ID, a.ID)) },
	})}
}

// Path names a file in the task's own folder.
func (s *Store) Path(id ID, elem ...string) string {
	return s.home.Path(append([]string{"tasks", string(id)}, elem...)...)
}

// NewID returns an unused id.
func NewID() ID {
	var random [6]byte
	_, _ = rand.Read(random[:]) // cannot fail
	return ID(hex.EncodeToString(random[:]))
}

// Next is the id of the task that follows this one, so that a crash cannot start two.
func (id ID) Next() ID {
	sum := sha256.Sum256([]byte(id))
	return ID(hex.EncodeToString(sum[:6]))
}

// Create queues a task, unless one with that id exists. Unless it is detached, this process attends it.
func (s *Store) Create(id ID, in *openclaw.Installation, spec Spec) (Task, error) {
	if t, err := s.Get(string(id)); !errors.Is(err, fs.ErrNotExist) {
		return t, err
	}
	now := time.Now().UTC()
	fresh := Task{ID: id, Installation: in.Name(), State: Queued, Reason: "created", Created: now, Spec: *spec.redacted(in.Redact)}
	fresh.History = []Entry{{Time: now, State: Queued, Text: fresh.Reason}}
	if spec.Continues != "" {
		earlier, err := s.Get(string(spec.Continues))
		if err != nil {
			return Task{}, err
		}
		if th := earlier.Thread; th.Agent == spec.Agent {
			fresh.Thread = Thread{Agent: th.Agent, Conversation: th.Conversation, Usage: th.Usage}
		}
		fresh.Thread.Reply = earlier.Thread.Reply
		if err := s.copyConversation(earlier.ID, id, fresh.Thread.Conversation); err != nil {
			return Task{}, err
		}
	}
	if !spec.Detached {
		var err error
		if fresh.Attendant, err = boot.Self(); err != nil {
			return Task{}, err
		}
	}
	return s.Update(string(id), func(t *Task, exists bool) error {
		if exists {
			return nil
		}
		*t = fresh
		// The agent and the shell need the user's words as typed. They are saved
		// under the queue's lock, which lets ForgetUnqueued tell that their writer is gone.
		if err := s.ForgetRequest(id); err != nil {
			return err
		}
		return s.saveRequest(id, spec, t.Spec.Verify)
	})
}

// Request returns the task's spec unredacted. It is kept only until ForgetRequest.
func (s *Store) Request(id ID) (spec Spec, err error) {
	path := s.Path(id, requestFile)
	if _, err = home.Load(path, formatVersion, &spec); err == nil && spec.Goal == "" {
		err = fmt.Errorf("the task's request %s is missing", path)
	}
	return spec, err
}

// ForgetRequest deletes the unredacted spec, and any draft of it that a crash left.
func (s *Store) ForgetRequest(id ID) error {
	return errors.Join(os.RemoveAll(s.Path(id, requestFile)), queue.RemoveDrafts(s.Path(id)))
}

// ForgetUnqueued deletes the requests of tasks that a crash kept from reaching the queue.
func (s *Store) ForgetUnqueued() error {
	queued, err := s.IDs()
	if err != nil {
		return err
	}
	folders, _ := os.ReadDir(s.home.Path("tasks")) // missing until the first task
	var errs []error
	for _, folder := range folders {
		id := ID(folder.Name())
		if _, found := slices.BinarySearch(queued, string(id)); found || !folder.IsDir() {
			continue
		}
		_, err := s.Update(string(id), func(_ *Task, exists bool) error {
			if exists {
				return nil
			}
			err := s.ForgetRequest(id)
			_ = os.Remove(s.Path(id)) // only if that emptied it
			return cmp.Or(err, fs.ErrNotExist)
		})
		if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// Change updates an existing task atomically, and logs each change of state.
func (s *Store) Change(id ID, fn func(*Task) error) (Task, error) {
	var before time.Time
	t, err := s.Store.Change(id, func(t *Task) error {
		before = t.Changed()
		return fn(t)
	})
	if err == nil && !t.Changed().Equal(before) {
		s.Log(id, Line{Level: Lifecycle, Text: string(t.State) + ": " + t.Reason})
	}
	return t, err
}

// An Order is the operator's Approve, Deny, Pause, Resume or Stop.
type Order struct {
	Event Event
	By    string // who gave it, such as "the operator"
	Note  string // redacted; passed to the agent with an answer
	// Question, if set, is the only question that the order may answer.
	Question int
}

var pastTense = map[Event]string{Approve: "approved", Deny: "denied", Pause: "paused", Resume: "resumed", Stop: "stopped"}

func (o Order) reason() string { return pastTense[o.Event] + " by " + o.By }

func (o Order) isAnswer() bool { return o.Event == Approve || o.Event == Deny }

// fits reports whether the order may be given while q, which may be nil, is the open question.
func (o Order) fits(q *Question) bool {
	if o.Question != 0 {
		return q != nil && q.Number == o.Question
	}
	return q != nil || !o.isAnswer()
}

// Steer applies an order. A worker that is at work on the task notices, and ends its turn.
func (s *Store) Steer(id ID, o Order) (Task, error) {
	t, err := s.Change(id, func(t *Task) error {
		q := t.Question
		switch {
		case !o.fits(q):
			return fmt.Errorf("cannot %s task %s: it is %s, and is not waiting for that answer", o.Event, id, t.State)
		case o.Event == Resume && q != nil:
			return fmt.Errorf("task %s needs an answer first, with auto approve or auto deny: %s", id, q.Text)
		case o.Event == Resume && t.State == Capped:
			return fmt.Errorf("task %s is capped (%s); to go on, add a higher --turns, --budget or --duration", id, t.Reason)
		case o.isAnswer():
			return t.answer(o, *q)
		case o.Event == Stop && t.State == Stopped, o.Event == Pause && t.State == Paused:
			return nil
		case o.Event == Resume && (t.State == Queued || t.State.Active()):
			return nil
		}
		if t.State == Waiting {
			t.Elapsed -= max(min(time.Until(t.Due), t.Due.Sub(t.Changed())), 0) // the wait was counted in advance
		}
		return t.Apply(o.Event, o.reason())
	})
	if refused, ok := errors.AsType[*fsm.RefusedError](err); ok {
		return t, fmt.Errorf("cannot %s task %s: it is %s", o.Event, id, refused.State)
	}
	return t, err
}

// answer lets the agent look for another way after a denied request or change of the check. Any other denial leaves nothing to do.
func (t *Task) answer(o Order, q Question) error {
	switch {
	case o.Event == Deny && q.Topic == AboutCheck:
		t.Claimed = nil
		t.Feedback = "The operator does not accept your changes to these: " + t.Check.Changed + ". Put them back, and meet the goal without that."
	case q.Topic == AboutCheck:
		t.Check.Accepted = true
	case o.Event == Deny && q.Topic != AboutRequest:
		return t.Apply(Stop, o.reason())
	case o.Event == Deny:
		t.Feedback = "The operator denied your request. Do not do it. Reach the goal another way, or say why you cannot."
	case q.Command != nil:
		t.Approved = q.Command.Hash
		t.Feedback = "The operator approved your request. You may run this command once, exactly as you wrote it:\n" + q.Command.Text
	case q.Topic == AboutRequest:
		t.Feedback = "The operator approved your request."
	}
	t.Failures, t.Repeats, t.Denied = 0, Repeats{}, nil
	if o.Note != "" {
		t.Feedback += "\nThe operator adds: " + o.Note
	}
	return t.Apply(o.Event, o.reason())
}
