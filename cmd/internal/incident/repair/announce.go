package repair

import (
	"slices"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

// unannounced are the new incidents that have yet to be told. Each is measured first, so that one cause is told, once.
type unannounced struct {
	mu  sync.Mutex
	all []incident.Incident
}

// hold returns a Tell that keeps the diagnoses back.
func (u *unannounced) hold(tell event.Tell) event.Tell {
	return func(item event.Item) {
		if item.Kind != event.Diagnosed {
			tell(item)
			return
		}
		u.take(item.Incident.ID)
		u.mu.Lock()
		defer u.mu.Unlock()
		u.all = append(u.all, item.Incident)
	}
}

// take removes an incident, and reports whether it was there.
func (u *unannounced) take(id incident.ID) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	before := len(u.all)
	u.all = slices.DeleteFunc(u.all, func(inc incident.Incident) bool { return inc.ID == id })
	return len(u.all) < before
}

// AnnounceRest tells of the incidents that no run came to.
func (r *Runner) AnnounceRest() {
	r.unannounced.mu.Lock()
	rest := r.unannounced.all
	r.unannounced.all = nil
	r.unannounced.mu.Unlock()
	for _, inc := range rest {
		if stored, err := r.store().Get(string(inc.ID)); err == nil {
			inc = stored
		}
		r.Tell(event.Item{Kind: event.Diagnosed, Incident: inc})
	}
}

// announce tells the diagnosis, if that is new or has changed. repairing says that an attempt follows.
func (h *repairRun) announce(repairing bool) (err error) {
	kind := event.Diagnosed
	switch isNew := h.runner.unannounced.take(h.inc.ID); {
	case h.inc.Untold:
		err = h.change(func(inc *incident.Incident) error { inc.Untold = false; return nil })
	case isNew:
	case h.toldCause != h.inc.Diagnosis.Cause:
		kind = event.Refined
	default:
		return nil
	}
	h.toldCause = h.inc.Diagnosis.Cause
	item := event.Item{Kind: kind, Incident: h.inc, Repairing: repairing}
	if repairing && h.options.ByHand {
		h.Tell(item) // someone is waiting for it
	} else {
		h.tellLater(item)
	}
	return err
}
