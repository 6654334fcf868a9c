package claims

import (
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/boot"
)

// observe sets p's liveness and returns the reason. Where its PID cannot be judged,
// as from another container, its lock file decides, if it ran on this boot.
func observe(p *Process, lock string) string {
	var why string
	p.Liveness, why = p.Instance.Liveness()
	if p.Liveness == boot.Unknown && p.SameBoot() {
		p.Liveness = holder(lock)
		if p.Liveness == boot.Dead {
			why = "its lock is free"
		}
	}
	return why
}

func describe(p Process) string {
	if name := p.Name(); name != "" {
		return fmt.Sprintf("pid %d (%s)", p.PID, name)
	}
	return fmt.Sprintf("pid %d on %q", p.PID, p.Hostname)
}

// judge is the reclamation table. It fills in an open record's liveness and
// note, and returns the event that is due, or "" to leave the claim as it is.
func (s *Store) judge(r *record) event {
	if r.State == Malformed {
		return ""
	}
	// The order matters: a dead owner starts no keeper, and a dead keeper
	// writes no receipt, so each finding is final before the next is made.
	ownerWhy, keeperWhy := observe(&r.Owner, s.ownerLock(r.ID)), ""
	if r.Keeper.PID != 0 {
		keeperWhy = observe(&r.Keeper, s.launch(r).lockPath())
	}
	var due event
	switch {
	case r.Owner.Rebooted():
		due, r.Note = onReclaim, "the machine has rebooted"
	case (r.State == Fenced || (r.State == Running && s.prove(r) != nil)) && s.provedByCgroup(r):
		due, r.Note = onReclaim, "the owner and its keeper died, and their cgroup is gone (weak proof)"
		r.Proof = ProofWeak
	case r.State == Fenced:
		r.Note = "fenced until a reboot or an operator's release: " + r.lastReason()
	case r.Owner.Liveness == boot.Alive:
		r.Note = "already owned by " + describe(r.Owner)
	case r.Owner.Liveness == boot.Unknown:
		r.Note = fmt.Sprintf("its owner, pid %d, cannot be verified: %s", r.Owner.PID, ownerWhy)
	case r.State == Reserved:
		due, r.Note = onReclaim, fmt.Sprintf("the owner died (%s) with nothing launched", ownerWhy)
	case r.State == Closing:
		due, r.Note = onReclaim, fmt.Sprintf("the owner died (%s) after the tree was proven empty", ownerWhy)
	case r.Keeper.Liveness == boot.Alive:
		r.Note = fmt.Sprintf("the owner died, and its keeper, %s, is closing the tree", describe(r.Keeper))
	case r.Keeper.Liveness != boot.Dead:
		r.Note = fmt.Sprintf("the owner died, and its keeper, pid %d, cannot be verified: %s", r.Keeper.PID, keeperWhy)
	default:
		if err := s.prove(r); err != nil {
			due, r.Note = onFence, fmt.Sprintf("the owner died (%s) and %v", ownerWhy, err)
		} else {
			due, r.Note = onReclaim, fmt.Sprintf("the owner died (%s) and the tree is empty (%s proof)", ownerWhy, r.Proof)
		}
	}
	return due
}

// reclaim judges every open claim and puts those that change. Judging inside
// the write transaction means that no record can change in between.
func (t *txn) reclaim() (open []record, changed []Claim, err error) {
	records, err := t.openRecords()
	if err != nil {
		return nil, nil, err
	}
	for _, r := range records {
		if due := t.store.judge(&r); due != "" {
			if err := t.takeOver(&r, due, r.Note); err != nil {
				return nil, nil, err
			}
			changed = append(changed, r.Claim)
		}
		if r.State.Open() {
			open = append(open, r)
		}
	}
	return open, changed, nil
}

// takeOver reclaims or fences a claim on behalf of an owner that no longer can.
func (t *txn) takeOver(r *record, on event, reason string) error {
	if on == onReclaim && r.Nonce != "" && r.Emptied.IsZero() && t.store.prove(r) != nil {
		r.Emptied = time.Now().UTC()
	}
	if err := r.apply(on, reason); err != nil {
		return err
	}
	if r.State == Fenced {
		t.store.judge(r) // for its note
	}
	return t.put(*r)
}

// requireIdle returns an error naming a process that forbids an operator's release.
func (s *Store) requireIdle(r *record) error {
	s.judge(r)
	// A long-lived owner that has let go of a fenced claim no longer counts.
	letGo := r.State == Fenced && holder(s.ownerLock(r.ID)) == boot.Dead
	if r.Owner.Liveness == boot.Alive && !letGo {
		return fmt.Errorf("its owner, %s, is alive; stop it first", describe(r.Owner))
	}
	if r.Keeper.Liveness == boot.Alive {
		return fmt.Errorf("its keeper, %s, is alive; wait for it to close the tree", describe(r.Keeper))
	}
	for _, path := range s.files(func(id ID) bool { return id == r.ID }) {
		if isLock(path) && holder(path) == boot.Alive {
			return fmt.Errorf("its owner or keeper is alive and holds %s; stop it first", path)
		}
	}
	pids, err := boot.Carrying(MarkerEnv, string(r.ID))
	if len(pids) > 0 {
		return fmt.Errorf("processes launched under it are alive (pids %v); stop them first", pids)
	}
	return err
}
