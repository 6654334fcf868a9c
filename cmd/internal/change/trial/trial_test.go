package trial

import (
	"slices"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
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

func TestALoginThatDoctorRewritesIsAChange(t *testing.T) {
	root := t.TempDir()
	in, err := openclaw.Select(openclaw.Selector{StateDir: root}, osutil.Env{"HOME=" + root})
	if err != nil {
		t.Fatal(err)
	}
	c := &copied{in: in, root: root}
	surveyWith := func(key, value string) survey {
		openclawtest.WriteState(t, root, "CREATE TABLE IF NOT EXISTS config_machine_state (state_key PRIMARY KEY, value_json TEXT)",
			"REPLACE INTO config_machine_state VALUES ('"+key+"', '"+value+"')")
		return c.survey(t.Context())
	}
	before := surveyWith("authProfiles.store", `{"profiles":{"acme:default":{"type":"token"}}}`)
	if changes := before.changesTo(surveyWith("doctor.lastRun", "1"), in); len(changes) > 0 {
		t.Errorf("Doctor's bookkeeping counts: %q", changes)
	}
	after := surveyWith("authProfiles.store", `{"profiles":{"acme:default":{"type":"api_key"}}}`)
	if changes := before.changesTo(after, in); !slices.Equal(changes, []string{"stored rows: logins"}) {
		t.Errorf("got %q", changes)
	}
}
