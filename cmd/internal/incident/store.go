package incident

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/fsm"
	"github.com/clawtriage/clawtriage/queue"
)

const formatVersion = 1

// A Store is the queue of incidents, for every installation that shares the home.
type Store struct {
	*home.Store[ID, Incident]
	home *home.Home
}

// Open returns the store, which lists the newest first. It does no I/O.
func Open(h *home.Home) *Store {
	return &Store{home: h, Store: home.NewStore[ID](h, home.Kind[Incident]{
		Name: "incident", Folder: "queue", Version: formatVersion,
		Installation: func(inc Incident) string { return inc.Installation },
		Compare:      func(a, b Incident) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.ID, a.ID)) },
	})}
}

// Path names a file in the incident's own folder.
func (s *Store) Path(id ID, name string) string { return s.home.Path("incidents", string(id), name) }

// OpenDir is the folder that changes when an incident is queued.
func (s *Store) OpenDir() string { return s.LaneDir(queue.Open) }

// Unsettled is All for the incidents that are open or still held by a worker.
func (s *Store) Unsettled(installation string) ([]Incident, error) {
	return s.All(installation, queue.Open, queue.Working)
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
