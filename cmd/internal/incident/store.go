package incident

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/fsm"
	"github.com/clawtriage/clawtriage/queue"
)

const formatVersion = 1

// A Store is the queue of incidents, for every installation that shares the home.
type Store struct {
	*queue.Queue[Incident]
	home *home.Home
}

// Open does no I/O.
func Open(h *home.Home) *Store {
	return &Store{Queue: queue.New[Incident](h.Path("queue"), formatVersion), home: h}
}

// Path names a file in the incident's own folder.
func (s *Store) Path(id ID, name string) string { return s.home.Path("incidents", string(id), name) }

// OpenDir is the folder that changes when an incident is queued.
func (s *Store) OpenDir() string { return filepath.Join(s.home.Path("queue"), string(queue.Open)) }

// All lists an installation's incidents, newest first; "" means every
// installation. Beside an error it still returns those it could read.
func (s *Store) All(installation string) ([]Incident, error) {
	return s.list(installation, queue.Open, queue.Working, queue.Settled)
}

// Unsettled is All for the incidents that are open or still in a worker's hands.
func (s *Store) Unsettled(installation string) ([]Incident, error) {
	return s.list(installation, queue.Open, queue.Working)
}

func (s *Store) list(installation string, lanes ...queue.Lane) ([]Incident, error) {
	all, err := s.List(lanes...)
	all = slices.DeleteFunc(all, func(inc Incident) bool { return installation != "" && inc.Installation != installation })
	slices.SortFunc(all, func(a, b Incident) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID)) })
	return all, err
}

// Find returns the incident whose id starts with prefix.
func (s *Store) Find(prefix string) (Incident, error) {
	ids, err := s.IDs(queue.Open, queue.Working, queue.Settled)
	if err != nil {
		return Incident{}, err
	}
	id, err := home.Match("incident", prefix, ids)
	if err != nil {
		return Incident{}, fmt.Errorf("%w; clawtriage status lists them", err)
	}
	return s.Get(id)
}

// Change updates an existing incident atomically.
func (s *Store) Change(id ID, fn func(*Incident) error) (Incident, error) {
	return s.Update(string(id), func(inc *Incident, exists bool) error {
		if !exists {
			return fmt.Errorf("incident %s is gone", id)
		}
		return fn(inc)
	})
}

// Steer applies the operator's Retry or Dismiss.
func (s *Store) Steer(id ID, event Event, reason string) (Incident, error) {
	return s.steer(id, event, func(inc *Incident) error {
		if (event == Retry && inc.State == Queued) || (event == Dismiss && inc.State == Dismissed) {
			return nil
		}
		return inc.Apply(event, reason)
	})
}

// steer is Change, with a refusal of event put into words.
func (s *Store) steer(id ID, event Event, fn func(*Incident) error) (Incident, error) {
	inc, err := s.Change(id, fn)
	if refused, ok := errors.AsType[*fsm.RefusedError](err); ok {
		advice := ""
		if State(refused.State) == Working {
			advice = "; wait for that to end"
		}
		return inc, fmt.Errorf("cannot %s incident %s: it is %s%s", event, id, refused.State, advice)
	}
	return inc, err
}
