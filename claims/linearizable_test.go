package claims

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

const contenders = 4

// holdings is the whole store, as a model sees it: what each contender holds.
type holdings [contenders]struct {
	Resources string // a letter each
	Attempts  int
}

// A call is one operation of a contender.
type call struct {
	who             int
	verb, resources string
}

// contend is an actor's part in the operations that only contenders make.
func contend(s *Store, lease **Lease, verb, arg string) []byte {
	switch verb {
	case "take":
		who, resources, _ := strings.Cut(arg, " ")
		taken, err := s.Acquire(ctx, Request{Subject: who, Resources: strings.Split(resources, "")})
		if _, refused := errors.AsType[*ConflictError](err); refused {
			return []byte("refused")
		}
		*lease = must(taken, err)
	case "release":
		ok((*lease).Release(ctx, "done"))
	case "list":
		var all holdings
		for _, c := range must(s.List(ctx, time.Now().Add(time.Hour))) {
			if c.Owner.Liveness == "alive" {
				held := &all[must(strconv.Atoi(c.Subject))]
				held.Resources, held.Attempts = held.Resources+strings.Join(c.Resources, ""), c.Attempts
			}
		}
		return must(json.Marshal(all))
	}
	return nil
}

// sequential is a store that does one thing at a time.
var sequential = porcupine.Model{
	Init: func() any { return holdings{} },
	Step: func(state, input, output any) (bool, any) {
		all, c := state.(holdings), input.(call)
		switch c.verb {
		case "take":
			for _, held := range all {
				if strings.ContainsAny(held.Resources, c.resources) {
					return output == "refused", all
				}
			}
			all[c.who].Resources = c.resources
		case "count":
			all[c.who].Attempts++
		case "release", "die":
			all[c.who].Resources, all[c.who].Attempts = "", 0
		case "list":
			return output == string(must(json.Marshal(all))), all
		}
		return output == "", all
	},
}

// Invariants 1 and 2: processes that race, one of which is killed again and
// again, see a single order of events in which no two claims overlap.
func TestLinearizableAcrossProcesses(t *testing.T) {
	t.Parallel()
	s := Open(t.TempDir(), Options{})
	var (
		clock     atomic.Int64
		histories [contenders][]porcupine.Operation
		wg        sync.WaitGroup
	)
	for who := range contenders {
		wg.Go(func() {
			a, random, holds := newActor(t, s), rand.New(rand.NewPCG(1, uint64(who))), false
			pick := func(from ...string) string { return from[random.IntN(len(from))] }
			for range 30 {
				c := call{who, pick("take", "take", "take", "list"), pick("a", "b", "c", "ab", "bc")}
				if holds {
					c.verb = pick("release", "release", "count", "list")
				}
				// Only one dies, since a listing does not judge two owners at the same instant.
				if who == 0 && c.verb == "release" {
					c.verb = "die"
				}
				op := porcupine.Operation{ClientId: who, Input: c, Output: "", Call: clock.Add(1)}
				if c.verb == "die" {
					a.kill()
				} else {
					op.Output = a.do(fmt.Sprint(c.verb, " ", who, " ", c.resources))
				}
				op.Return = clock.Add(1)
				histories[who] = append(histories[who], op)
				switch c.verb {
				case "take":
					holds = op.Output == ""
				case "release":
					holds = false
				case "die":
					a, holds = newActor(t, s), false
				}
			}
		})
	}
	wg.Wait()
	history := slices.Concat(histories[:]...)
	if !porcupine.CheckOperations(sequential, history) {
		t.Errorf("no order of events explains %+v", history)
	}
	if err := s.Check(ctx); err != nil {
		t.Error(err)
	}
}
