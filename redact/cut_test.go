package redact

import (
	"strings"
	"testing"
)

// Invariant 7: wherever an excerpt is cut, it keeps no part of a secret.
func FuzzExcerpt(f *testing.F) {
	for _, seed := range [][2]string{{"", ""}, {"failed with", "and then é世🙂"}, {`{"token":"`, `"}`}, {"https://u:", "@host/"}} {
		f.Add(seed[0], seed[1])
	}
	known := strings.Repeat("Zq7x", 6)
	r := New(Options{Secrets: []string{known}})
	f.Fuzz(func(t *testing.T, before, after string) {
		if len(before+after) > 200 || strings.Contains(before+after, "Zq") {
			return
		}
		for _, secret := range []string{known, " gh" + "p_" + strings.Repeat("Zq8y", 9) + " "} {
			text := before + secret + after
			for limit := range len(text) + 1 {
				if got := r.Excerpt(text, limit); len(got) > limit || strings.Contains(got, "Zq") {
					t.Fatalf("limit %d gave %q", limit, got)
				}
			}
		}
	})
}
