//go:build real

package realtest

import "testing"

func (s *scores) quickCheck(t *testing.T) {
	h := livedIn(t)
	var took samples
	for range 50 {
		took.time(func() { must(t, h.command(t.Context(), binary, "check", "--quick").Run()) })
	}
	s.add(t, "check --quick, ms", took.median(), under(100), "median of %d", len(took))
}
