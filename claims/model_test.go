package claims

import (
	"errors"
	"flag"
	"testing"

	"pgregory.net/rapid"

	"github.com/clawtriage/clawtriage/boot"
)

// A model is the newest claim of one installation, and the facts around it. It
// follows the manual's account of claims, and shares nothing with the table.
type model struct {
	state                     State
	attempts                  int
	owner, keeper             bool // alive
	receipt, rebooted, gaveUp bool
}

func (m *model) blocks() bool { return m.state != Released && m.state != Reclaimed }

// sweep is what any pass makes of the claim.
func (m *model) sweep() {
	switch {
	case !m.blocks():
	case m.rebooted:
		m.state = Reclaimed
	case m.state == Fenced, m.owner, m.state == Running && m.keeper:
	case m.state == Running && !m.receipt:
		m.state = Fenced
	default:
		m.state = Reclaimed
	}
}

// end is the owner's look at the receipt.
func (m *model) end() {
	if m.state == Running && m.receipt {
		m.state = Closing
	} else if m.state == Running {
		m.state = Fenced
	}
}

// Invariants 1 to 3: whatever owner, keeper, machine and operator do, a claim
// ends only on proof, and blocks others until then.
func TestClaimAgreesWithItsModel(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "8", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	gone := newActor(t, Open(t.TempDir(), Options{}))
	dead := must(boot.Of(gone.cmd.Process.Pid))
	gone.kill()

	rapid.Check(t, func(rt *rapid.T) {
		s := &scene{Store: Open(t.TempDir(), Options{})}
		lease, m := acquire(t, s.Store, main), model{state: Reserved, owner: true}
		rewrite := func(fn func(*record)) {
			ok(s.update(ctx, func(t *txn) error {
				r := must(t.openRecords())[0]
				fn(&r)
				return t.put(r)
			}))
		}
		agree := func(err error, allowed bool) bool {
			if (err == nil) != allowed {
				rt.Fatalf("got %v in %+v", err, m)
			}
			return allowed
		}
		when := func(possible func() bool, act func()) func(*rapid.T) {
			return func(rt *rapid.T) {
				if !possible() {
					rt.SkipNow()
				}
				act()
			}
		}
		owned := func() bool { return m.blocks() && m.owner && !m.gaveUp }
		kept := func() bool { return m.blocks() && m.keeper }
		keeperExits := func(receipt bool) func(*rapid.T) {
			return when(kept, func() {
				if receipt {
					ok(s.ticket.WriteReceipt(ProofStrong))
				}
				rewrite(func(r *record) { r.Keeper.Instance = dead })
				m.keeper, m.receipt = false, receipt
			})
		}
		launch := when(owned, func() {
			ticket, err := lease.NewLaunch()
			if agree(err, m.state == Reserved || m.state == Closing) {
				agree(lease.Begin(ctx, ticket, must(boot.Self())), true)
				s.ticket, m.state, m.keeper, m.receipt = ticket, Running, true, false
			}
		})
		killOwner := when(owned, func() {
			rewrite(func(r *record) { r.Owner.Instance = dead })
			ok(lease.lock.Unlock())
			m.owner = false
		})
		rt.Repeat(map[string]func(*rapid.T){
			"acquire": func(*rapid.T) {
				m.sweep()
				next, err := s.Acquire(ctx, main)
				if agree(err, !m.blocks()) {
					t.Cleanup(func() { _ = next.lock.Unlock() })
					lease, m = next, model{state: Reserved, owner: true}
				} else if _, is := errors.AsType[*ConflictError](err); !is {
					rt.Fatal(err)
				}
			},
			"launch":           launch,
			"keeper finishes":  keeperExits(true),
			"keeper is killed": keeperExits(false),
			"count": when(owned, func() {
				if agree(lease.CountAttempt(ctx), m.state != Fenced) {
					m.attempts++
				}
			}),
			"end": when(owned, func() {
				m.end()
				_, err := lease.End(ctx)
				agree(err, m.state != Fenced)
			}),
			"release": when(owned, func() {
				m.end()
				if m.gaveUp = true; agree(lease.Release(ctx, "done"), m.state != Fenced) {
					m.state = Released
				}
			}),
			"owner is killed": killOwner,
			"crash during a launch": func(rt *rapid.T) {
				if m.state != Running {
					launch(rt)
				}
				if owned() && kept() {
					killOwner(rt)
					keeperExits(rapid.Bool().Draw(rt, "receipt"))(rt)
					m.sweep()
					must(s.Reclaim(ctx))
				}
			},
			"reboot": when(func() bool { return m.blocks() && !m.owner }, func() {
				s.edit(rebooted)
				m.keeper, m.rebooted = false, true
			}),
			"reclaim": func(*rapid.T) {
				m.sweep()
				must(s.Reclaim(ctx))
			},
			"operator": func(*rapid.T) {
				if _, err := s.Release(ctx, lease.ID()); agree(err, m.blocks() && !owned() && !m.keeper) {
					m.state = Reclaimed
				}
			},
			"": func(rt *rapid.T) {
				if c := s.claim(); c.ID != lease.ID() || c.State != m.state || c.Attempts != m.attempts {
					rt.Fatalf("stored %+v, want %+v", c, m)
				}
			},
		})
		agree(s.Check(ctx), true)
	})
}
