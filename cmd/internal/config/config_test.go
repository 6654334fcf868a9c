package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func readText(t *testing.T, text string) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.json5")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestConfig(t *testing.T) {
	for text, grace := range map[string]Seconds{
		"": 30, "// nothing yet": 30, "/* nothing */\n": 30, "{repair: null}": 30,
		"\ufeff{\r\n repair: {graceSec: .5,}, // short\r\n}\r\n": 0.5,
	} {
		c, err := readText(t, text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if r := c.Repair; r.Grace != grace || r.Timeout != 600 || !r.Remedies || r.Reinstall {
			t.Errorf("%q: got %+v", text, r)
		}
	}
}

func TestConfigErrorsNameTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"{\nrepair: {}\nchecks: {}\n}":     "line 3",
		"{repair: {":                       "ends too early",
		"{repair: {agent: 'codex}}":        "ends too early",
		"[]":                               "one object",
		"{}, {}":                           "the end of the text",
		"{repair: {timeoutsec: 1}}":        `unknown key "repair.timeoutsec"; did you mean "repair.timeoutSec"?`,
		"{repair: {colour: 1}}":            `unknown key "repair.colour"; the keys here are agent,`,
		"{retension: {}, maxTurns: 0}":     "did you mean \"retention\"?\nmaxTurns must be",
		"{repair: {remedies: 'no'}}":       "repair.remedies cannot be a JSON string",
		"{repair: true}":                   "repair cannot be a JSON bool",
		"{deniedBashPatterns: [\"(\"]}":    "deniedBashPatterns: \"(\" is not a regular expression",
		"{maxTurns: \"9\"}":                ": maxTurns cannot be a JSON string",
		"{repair: {timeoutSec: 601}}":      "repair.timeoutSec must be more than 0 and at most 600",
		"{checks: {outageSec: 0}}":         "checks.outageSec must be more than 0",
		"{checks: {timeoutSec: Infinity}}": "checks.timeoutSec must be a finite number",
		"{repair: {agent: 'nobody'}}":      "repair.agent: ",
	} {
		if _, err := readText(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "config.json5") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAFaultyConfigKeepsWhatIsUnderstood(t *testing.T) {
	const command = "notify: {command: ['tell']}"
	for text, wantNotifier := range map[string]bool{
		"{retension: {days: 9}, " + command + "}":                           true,
		"{checks: {timeoutSec: NaN}, retention: 4, " + command + "}":        true,
		"{notify: {command: ['tell'], telegram: {}, slak: {}}}":             true,
		"{maxTurns: 3 // it's few\n" + command + "}":                        true,
		"{repair: {agent: 'codex},\r\n\"notify\" : {command: ['tell']},\n}": true,
		"{" + command:                           true,
		"{maxTurns 3,\n// " + command + "\n}":   false,
		"{maxTurns 3, /*\n" + command + "*/}":   false,
		"{maxTurns 3, a: \"" + command + "\"}":  false,
		"{maxTurns 3, old_" + command + "}":     false,
		"{notify: {command: ['tell' 'twice']}}": false,
	} {
		c, err := readText(t, text)
		if err == nil || c.validate() != nil || (len(c.Notify.Command) == 1) != wantNotifier {
			t.Errorf("%q: got %+v, %v; valid: %v", text, c.Notify, err, c.validate())
		}
	}
	c, _ := readText(t, "{checks: {timeoutSec: -1, outageSec: 7}, notify: {telegram: {chat: 1, silent: true}}}")
	if c.Checks.Timeout != 120 || c.Checks.Outage != 7 || c.Notify.Telegram == nil {
		t.Errorf("got %+v and %+v", c.Checks, c.Notify)
	}
}

// Invariants 7 and 8: a token that was meant for another server does not go to the default one.
func TestANotifierWithAMistypedServerIsLeftOut(t *testing.T) {
	c, err := readText(t, "{notify: {slack: {channel: 'C1', token: 'ours', baseURL: 'http://localhost'}}}")
	if err == nil || c.Notify.Slack != nil || !slices.Contains(c.Secrets("", nil), "ours") {
		t.Errorf("got %+v, %q, %v", c.Notify.Slack, c.Secrets("", nil), err)
	}
}
