package mend

import (
	"testing"
)

func wantMended(t *testing.T, m Mender, want string) {
	t.Helper()
	if v := judge(t, m); len(v.Mend.Drafts) != 1 || string(v.Mend.Drafts[0].Text) != want {
		t.Errorf("got %q\nwant %q", v, want)
	}
}

// Invariant 11.
func TestWhatWasBeingCommentedOutStaysOff(t *testing.T) {
	for _, typed := range [][]string{
		{"dmPolicy", "# dmPolicy"},
		{"dmPolicy", "/ dmPolicy"},
		{"telegram", "#telegram"},
		{"telegram", "// telegram"},
		{"    telegram: {\n", ""},
		{"    telegram", "    /*\n    telegram"},
	} {
		if v := judge(t, newMender(t, single(edited(wanted, typed...)), single(served))); v.Guarded == "" {
			t.Errorf("%q: got %q", typed, v)
		}
	}
	wantMended(t, newMender(t, single(edited(wanted, "  channels", "  # a note\n  channels")), single(served)), wanted)
}
