package claims

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/boot"
)

// Invariant 2: a claim ends only on proof. Owners and keepers are real
// processes, and they die by SIGKILL.
func TestReclamationTable(t *testing.T) {
	fence := func(s *scene) { s.abandoned(); must(s.Reclaim(ctx)) }
	proven := func(s *scene) { s.abandoned(); ok(s.ticket.WriteReceipt(ProofStrong)) }
	weak := func(s *scene) { s.abandoned(); ok(s.ticket.WriteReceipt(ProofWeak)) }
	for _, tc := range []struct {
		name string
		set  func(*scene)
		want State
		live bool
		says string
	}{
		{"another boot", func(s *scene) { s.abandoned(); s.edit(rebooted) }, Reclaimed, false, "rebooted"},
		{"another boot, fenced", func(s *scene) { fence(s); s.edit(rebooted) }, Reclaimed, false, "rebooted"},
		{"owner alive", func(*scene) {}, Reserved, true, "already owned by pid"},
		{"owner alive, keeper gone", func(s *scene) { s.begin(); s.keeper.kill() }, Running, true, "already owned"},
		{"owner alive, lock file deleted", func(s *scene) { _ = os.Remove(s.ownerLock(s.claim().ID)) }, Reserved, true, "already owned"},
		{"owner alive in a container", func(s *scene) { s.edit(contained) }, Reserved, true, "already owned"},
		{"owner dead in a container", func(s *scene) { s.owner.kill(); s.edit(contained) }, Reclaimed, false, "lock is free"},
		{"owner in a container, lock file deleted", func(s *scene) {
			s.owner.kill()
			s.edit(contained)
			ok(os.Remove(s.ownerLock(s.claim().ID)))
		}, Reserved, false, "PID namespace"},
		{"another machine", func(s *scene) { s.owner.kill(); s.edit(remote) }, Reserved, false, "another machine"},
		{"no boot ID", func(s *scene) { s.owner.kill(); s.edit(func(in *boot.Instance) { in.BootID = "" }) }, Reserved, false, "no boot ID"},
		{"malformed", func(s *scene) { s.owner.kill(); s.garble() }, Malformed, false, "checksum"},
		{"owner dead, nothing launched", func(s *scene) { s.owner.kill() }, Reclaimed, false, "nothing launched"},
		{"owner's PID reused", func(s *scene) {
			s.owner.kill()
			s.edit(func(in *boot.Instance) { in.PID, in.Start = os.Getpid(), "1" })
		}, Reclaimed, false, "another process"},
		{"owner dead, keeper alive", func(s *scene) { s.begin(); s.owner.kill() }, Running, true, "closing the tree"},
		{"keeper alive in a container", func(s *scene) { s.begin(); s.owner.kill(); s.edit(contained) }, Running, true, "closing the tree"},
		{"keeper unverifiable", func(s *scene) { proven(s); s.edit(contained); ok(os.Remove(s.ticket.lockPath())) }, Running, false, "cannot be verified"},
		{"receipt", proven, Reclaimed, false, "strong proof"},
		{"owner dead between launches", func(s *scene) {
			s.begin()
			ok(s.ticket.WriteReceipt(ProofStrong))
			s.keeper.kill()
			s.owner.do("end")
			s.owner.kill()
		}, Reclaimed, false, "proven empty"},
		{"weak receipt", weak, Reclaimed, false, "weak proof"},
		{"weak receipt, proof required", func(s *scene) { weak(s); s.options.RequireProof = true }, Fenced, false, "weak"},
		{"no receipt", (*scene).abandoned, Fenced, false, "no receipt"},
		{"torn receipt", func(s *scene) { proven(s); ok(os.Truncate(s.ticket.receiptPath(), 20)) }, Fenced, false, "cannot be read"},
		{"receipt of no proof", func(s *scene) { s.abandoned(); ok(s.ticket.WriteReceipt(ProofNone)) }, Fenced, false, "proves nothing"},
		{"stale nonce", func(s *scene) {
			s.begin()
			ok(s.ticket.WriteReceipt(ProofStrong))
			stale := must(os.ReadFile(s.ticket.receiptPath()))
			s.keeper.kill()
			s.owner.do("end")
			s.abandoned()
			ok(os.WriteFile(s.ticket.receiptPath(), stale, 0o600))
		}, Fenced, false, "another launch"},
		{"already fenced", fence, Fenced, false, "fenced until a reboot"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			tc.set(s)
			files, before := snapshot(s.dir), s.claim()
			if !maps.Equal(files, snapshot(s.dir)) {
				t.Error("List wrote something")
			}
			changed, got := must(s.Reclaim(ctx)), s.claim()
			if got.State != tc.want || !strings.Contains(got.Note+got.lastReason(), tc.says) {
				t.Fatalf("%s (%s / %s), want %s (%s)", got.State, got.Note, got.lastReason(), tc.want, tc.says)
			}
			if before.State == got.State && (len(changed) > 0 || !maps.Equal(files, snapshot(s.dir))) {
				t.Errorf("a claim that was left was written: %v", changed)
			} else if before.State != got.State && (len(changed) != 1 || changed[0].State != got.State) {
				t.Errorf("Reclaim returned %v", changed)
			}
			if got.State.Open() {
				if c := conflictOf(t, s.Store, main); c.Live() != tc.live || !strings.Contains(c.Error(), tc.says) {
					t.Errorf("conflict %q has Live() = %v", c, c.Live())
				}
				return
			}
			if launched := s.keeper != nil; got.Emptied.IsZero() == launched || s.hasLockFiles() {
				t.Errorf("emptied at %v; lock files remain: %v", got.Emptied, s.hasLockFiles())
			}
			acquire(t, s.Store, main)
			ok(s.Check(ctx))
		})
	}
}

// Invariant 1: of many processes that find no store, or a dead owner, one wins.
func TestContendersYieldOneWinner(t *testing.T) {
	s := Open(t.TempDir(), Options{})
	actors := map[*actor]bool{}
	for range 16 {
		actors[newActor(t, s)] = true
	}
	for range 3 {
		for a := range actors {
			a.say("acquire")
		}
		var winners []*actor
		var refusals []string
		for a := range actors {
			if refusal := a.hear(); refusal == "" {
				winners = append(winners, a)
			} else {
				refusals = append(refusals, refusal)
			}
		}
		if len(winners) != 1 {
			t.Fatalf("%d winners; refusals: %q", len(winners), refusals)
		}
		for _, refusal := range refusals {
			wantError(t, errors.New(refusal), fmt.Sprintf("already owned by pid %d (claims", winners[0].cmd.Process.Pid))
		}
		winners[0].kill()
		delete(actors, winners[0])
	}
	ok(s.Check(ctx))
}

// Invariant 4: a crash does not lose the count.
func TestAttemptSurvivesItsOwner(t *testing.T) {
	s := newScene(t)
	if c := s.claim(); c.Attempts != 0 || !c.Attempted.IsZero() {
		t.Fatalf("before the attempt: %+v", c)
	}
	s.owner.do("count")
	s.owner.kill()
	if c := must(s.Reclaim(ctx))[0]; c.Attempts != 1 || c.Attempted.Before(c.Created) || c.Subject != main.Subject {
		t.Errorf("after the crash: %+v", c)
	}
}

// Invariant 1: not even the operator frees a claim that is being worked on.
func TestOperatorRelease(t *testing.T) {
	s := newScene(t)
	s.begin()
	id := s.claim().ID
	survivor := newActor(t, s.Store, MarkerEnv+"="+string(id))
	survivor.do("wait")
	for _, alive := range []struct {
		*actor
		says string
	}{{s.owner, "its owner"}, {s.keeper, "its keeper"}, {survivor, fmt.Sprint(survivor.cmd.Process.Pid)}} {
		_, err := s.Release(ctx, id)
		wantError(t, err, alive.says)
		alive.kill()
		must(s.Reclaim(ctx))
	}
	for _, unknown := range []ID{"", "nope"} {
		_, err := s.Release(ctx, unknown)
		wantError(t, err, "no open claim")
	}
	must(s.Release(ctx, id[:4]))
	if c := s.claim(); c.State != Reclaimed || c.History[len(c.History)-1].From != Fenced || !strings.Contains(c.lastReason(), "operator") {
		t.Errorf("%+v", c)
	}
	acquire(t, s.Store, main)
}

func TestOperatorReleasesWhatCannotBeVerified(t *testing.T) {
	for _, spoil := range []func(*scene){(*scene).garble, func(s *scene) { s.edit(remote) }} {
		s := newScene(t)
		spoil(s)
		_, err := s.Release(ctx, s.claim().ID)
		wantError(t, err, "is alive and holds")
		s.owner.kill()
		must(s.Release(ctx, s.claim().ID))
		acquire(t, s.Store, main)
		ok(s.Check(ctx))
	}
}
