package trial

import (
	"slices"
	"testing"
)

func TestOnlyALoginThatTheUserWouldMissIsLost(t *testing.T) {
	for _, tc := range []struct{ before, after, want []string }{
		{[]string{"acme:default"}, nil, []string{"acme:default"}},
		{[]string{"openai-codex:default"}, []string{"openai:default"}, nil},
		{[]string{"anthropic:claude-cli"}, nil, nil},
	} {
		if got := lostLogins(tc.before, tc.after); !slices.Equal(got, tc.want) {
			t.Errorf("from %q to %q it lost %q", tc.before, tc.after, got)
		}
	}
}
