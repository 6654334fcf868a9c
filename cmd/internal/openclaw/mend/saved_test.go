package mend

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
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

// Invariant 11.
func TestWhatDecidesAccessIsGuardedUnderAnyName(t *testing.T) {
	for key, tc := range map[string]struct{ was, now any }{
		"plugins.entries.codex.config.appServer.mode": {"yolo", "guardain"},
		"plugins.entries.acme.config.level":           {"unrestricted", "tigth"},
		"channels.matrix.autoJoin":                    {"always", "of"},
		"gateway.nodes.browser.mode":                  {"auto", "of"},
		"nodeHost.workerRuns.isolation":               {"none", "containr"},
		"discovery.mdns.mode":                         {"full", "minmal"},
		"skills.workshop.autonomous.mode":             {"auto", "propse"},
		"channels.irc.sslVerify":                      {false, "ture"},
	} {
		path := strings.Split(key, ".")
		leaf := func(value any) *json5.Node { return &json5.Node{Key: path[len(path)-1], Value: value} }
		if guardedKey(path, leaf(tc.now), leaf(tc.was)) == nil {
			t.Errorf("%s may go back to %v", key, tc.was)
		}
	}
}

func TestACredentialIsKnownByItsValue(t *testing.T) {
	config := func(quote string) map[string]string {
		return single("{\n  model: 'https://me:" + rand.Text() + "@example.invalid/" + quote + ",\n}\n")
	}
	if guesses := newMender(t, config("'"), config("'")).Guesses(); len(guesses) > 0 {
		t.Errorf("got %q", guesses)
	}
	if v := judge(t, newMender(t, config(""), config("'"))); v.Guarded != "model" {
		t.Errorf("got %q", v)
	}
}

func TestATypoInAListThatGrewLosesNoItem(t *testing.T) {
	const grown = "{models: [{id: 'a', size: 2}, {id: 'b', sise: 3}]}"
	m := newMender(t, single(grown), single("{models: [{id: 'a', size: 1}]}"))
	m.Validate = func(config *openclaw.Config) ([]openclaw.Finding, error) {
		var tree any
		if config.Decode(&tree); !strings.Contains(fmt.Sprint(tree), "sise") {
			return nil, nil
		}
		return []openclaw.Finding{{Path: "models.1", Message: `Unrecognized key: "sise"`}}, nil
	}
	wantMended(t, m, edited(grown, ", sise: 3", " "))
}

func TestNewLineEndsOrIndentsAreNoEdits(t *testing.T) {
	broken := edited(wanted, `"local",`, `"local"`, "18789,", "18789", `"loopback",`, `"loopback"`)
	for _, layout := range [][]string{{"\n", "\r\n"}, {"  ", "\t"}} {
		v := judge(t, newMender(t, single(edited(broken, layout...)), single(served)))
		if len(v.Mend.Edits) != 3 || string(v.Mend.Drafts[0].Text) != edited(wanted, layout...) {
			t.Errorf("%q: got %q", layout, v)
		}
	}
}

func TestAReturnedLineKeepsItsComment(t *testing.T) {
	commented := edited(wanted, "18789,", "18789, // as the proxy expects")
	wantMended(t, newMender(t, single(edited(commented, "18789,", "18789")), single(served)), commented)
	const inText = "{\n  model: 'a',\n  file: 'b',\n}\n"
	wantMended(t, newMender(t, single(edited(inText, "'a',", "'a // c'")), single(inText)), edited(inText, "'a',", "'a // c',"))
}

func TestALostCommaCostsNoEditAndNeedsNoCopy(t *testing.T) {
	const added = "{\n  \"allowFrom\": [1], // one\n\n  // and\n  \"logging\": {},\n  \"file\": \"http://d\"\n}\n"
	wantMended(t, newMender(t, single(edited(added, "[1],", "[1]", "{},", "{}")), nil), added)
}

func TestAMendNeverLetsASecondSectionHideASafeguard(t *testing.T) {
	const first = "{\n  agents: { defaults: { sandbox: { mode: 'all' } } }\n"
	if v := judge(t, newMender(t, single(first+"  agents: {},\n}\n"), single(first+"}\n"))); v.Guarded == "" {
		t.Errorf("got %q", v)
	}
}
