package trial

import (
	"slices"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/openclawtest"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func TestATurnThatTimesOutIsTriedTwice(t *testing.T) {
	root := t.TempDir()
	in, err := openclaw.Select(openclaw.Selector{StateDir: root}, osutil.Env{"HOME=" + root})
	if err != nil {
		t.Fatal(err)
	}
	site := &change.Site{CLI: openclaw.CLI{In: in}, Say: func(string) {}}
	slow, broken := &fault{text: "slow", timedOut: true}, &fault{text: "broken"}
	for name, tc := range map[string]struct {
		tries     []error
		installed error
		verdict   Verdict
		timedOut  bool
	}{
		"slow once":           {[]error{slow, nil}, nil, Passed, false},
		"slow twice":          {[]error{slow, slow}, nil, Failed, true},
		"both versions slow":  {[]error{slow, slow}, slow, Unsure, false},
		"slow and then wrong": {[]error{slow, broken}, nil, Failed, false},
		"wrong":               {[]error{broken}, nil, Failed, false},
	} {
		tried := 0
		got, err := judge(t.Context(), site,
			func() (Report, error) { tried++; return Report{}, tc.tries[tried-1] },
			func(bool) error { return tc.installed })
		if err != nil || got.Verdict != tc.verdict || got.TimedOut != tc.timedOut || tried != len(tc.tries) {
			t.Errorf("%s: got %+v and %v after %d tries", name, got, err, tried)
		}
	}
}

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
