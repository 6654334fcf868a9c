package incident

import (
	"fmt"
	"time"
)

// A Request is the user's wish for one attempt on one incident, whatever the flags of the run that takes it up.
type Request struct {
	By    string `json:"by"`              // who asked, such as "the operator"
	Grant bool   `json:"grant,omitempty"` // as --grant
	// Revision, if set, is the only revision of the incident that the request applies to.
	Revision string `json:"-"`
}

// NeedsUser reports whether the incident has been left to the user.
func (inc Incident) NeedsUser() bool { return inc.State == HandedOff || inc.State == Unrepaired }

// Revision changes with each attempt and each retry, and never comes back.
func (inc Incident) Revision() string {
	return fmt.Sprint(len(inc.Attempts), " ", inc.Reopened.UTC().Format(time.RFC3339Nano))
}

func (inc Incident) awaits(revision string) error {
	if revision != "" && (!inc.NeedsUser() || revision != inc.Revision()) {
		return fmt.Errorf("incident %s has moved on, and is %s", inc.ID, inc.State)
	}
	return nil
}

// RequestRepair queues an incident for one attempt, as if the next run had
// --repair. Every other gate holds, and the request ends when the incident next comes to rest.
func (s *Store) RequestRepair(id ID, r Request) (Incident, error) {
	return s.steer(id, Retry, func(inc *Incident) error {
		if err := inc.awaits(r.Revision); err != nil {
			return err
		}
		if reason := r.By + " asked for a repair"; inc.State == Queued {
			inc.SetReason(reason)
		} else if err := inc.Apply(Retry, reason); err != nil {
			return err
		}
		inc.Requested = &r
		return nil
	})
}

// DismissRevision closes an incident, unless it has moved on from that revision.
func (s *Store) DismissRevision(id ID, revision, by string) (Incident, error) {
	return s.steer(id, Dismiss, func(inc *Incident) error {
		if err := inc.awaits(revision); err != nil {
			return err
		}
		return inc.Apply(Dismiss, "closed by "+by)
	})
}
