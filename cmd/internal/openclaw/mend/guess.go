package mend

import (
	"fmt"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
)

// A Guess reverses one edit of a config that is valid.
type Guess struct {
	Key []string
	Mend
}

// Guesses lists the edits since the earlier copy that may safely be reversed, each by itself.
func (m Mender) Guesses() (all []Guess) {
	for _, d := range m.begin().differences() {
		s := m.begin()
		if s.reverse(d); s.guarded() == "" {
			all = append(all, Guess{d.key(), s.result()})
		}
	}
	return all
}

// Carry returns an older config with what the user has chosen since in a newer one, for when a version goes back.
// That is each changed value, and each safeguard or credential that came or went, unless a migration only moved it.
func Carry(older, newer []byte) []byte {
	first := compareTexts("", nil, older, newer)
	came, went := map[string]bool{}, map[string]bool{}
	for _, d := range first {
		for n, seen := range map[*json5.Node]map[string]bool{d.now: went, d.was: came} {
			for _, leaf := range leaves(n) {
				seen[leaf] = true
			}
		}
	}
	isChoice := func(d difference) bool {
		if d.now != nil && d.was != nil {
			return d.now.Key == d.was.Key && fmt.Sprintf("%T", d.now.Value) == fmt.Sprintf("%T", d.was.Value)
		}
		stayed := func(leaf string) bool { return came[leaf] && went[leaf] }
		isMoved := slices.ContainsFunc(append(leaves(d.now), leaves(d.was)...), stayed)
		return !isMoved && (guardedKey(d.path, d.now, nil) != nil || guardedKey(d.path, d.was, nil) != nil)
	}
	for range first {
		left := compareTexts("", nil, older, newer) // each splice moves the places
		if i := slices.IndexFunc(left, isChoice); i >= 0 {
			older = left[i].reversed(older, newer)
		}
	}
	return older
}

// leaves lists the texts and numbers in a value. Booleans are too few to show that a setting has moved.
func leaves(n *json5.Node) (all []string) {
	if n != nil {
		walk(n, nil, func(_ []string, n *json5.Node) {
			switch n.Value.(type) {
			case string, float64:
				all = append(all, fmt.Sprint(n.Value))
			}
		})
	}
	return all
}
