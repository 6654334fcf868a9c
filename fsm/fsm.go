// Package fsm is a small generic state machine: a table of
// (state, event) -> state. It is pure, with no I/O and no clock, so the caller
// keeps the current state and decides when to store it.
package fsm

import (
	"fmt"
	"slices"
	"strings"
)

// A Rule says that event On moves each of the From states to To.
type Rule[S, E ~string] struct {
	From []S
	On   E
	To   S
}

// A Table is an immutable set of rules. It is safe for concurrent use.
type Table[S, E ~string] struct {
	initial S
	edges   []edge[S, E] // in the order declared, which keeps diagrams stable
}

type edge[S, E ~string] struct {
	from S
	on   E
	to   S
}

// New builds a table. It panics if two rules cover the same state and event,
// since tables are declared in source and that is a programming error.
func New[S, E ~string](initial S, rules ...Rule[S, E]) *Table[S, E] {
	t := &Table[S, E]{initial: initial}
	for _, r := range rules {
		for _, from := range r.From {
			if _, err := t.Next(from, r.On); err == nil {
				panic(fmt.Sprintf("fsm: two rules for event %q in state %q", r.On, from))
			}
			t.edges = append(t.edges, edge[S, E]{from, r.On, r.To})
		}
	}
	return t
}

// Next returns the state that follows from on event. If the table has no such
// rule it returns from unchanged and a *RefusedError.
func (t *Table[S, E]) Next(from S, event E) (S, error) {
	for _, e := range t.edges {
		if e.from == from && e.on == event {
			return e.to, nil
		}
	}
	return from, &RefusedError{State: string(from), Event: string(event)}
}

// States lists every state, the initial one first and the rest as declared.
func (t *Table[S, E]) States() []S {
	states := []S{t.initial}
	for _, e := range t.edges {
		for _, s := range []S{e.from, e.to} {
			if !slices.Contains(states, s) {
				states = append(states, s)
			}
		}
	}
	return states
}

// Mermaid renders the table as a Mermaid state diagram.
func (t *Table[S, E]) Mermaid() string {
	var b strings.Builder
	b.WriteString("stateDiagram-v2\n")
	ids := map[S]string{}
	for i, s := range t.States() {
		ids[s] = string(s)
		// Mermaid ids cannot hold hyphens or spaces, so those states get an alias.
		if s == "" || strings.ContainsFunc(string(s), notLetter) {
			ids[s] = fmt.Sprintf("s%d", i)
			fmt.Fprintf(&b, "    state %q as %s\n", string(s), ids[s])
		}
	}
	fmt.Fprintf(&b, "    [*] --> %s\n", ids[t.initial])
	for _, e := range t.edges {
		fmt.Fprintf(&b, "    %s --> %s: %s\n", ids[e.from], ids[e.to], e.on)
	}
	return b.String()
}

func notLetter(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }

// A RefusedError reports an event that the table does not allow in a state.
type RefusedError struct {
	State, Event string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("event %q is not allowed in state %q", e.Event, e.State)
}
