package config

import (
	"os"
	"path/filepath"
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
		"{}, {}":                           "one object",
		"{repair: {timeoutsec: 1}}":        `unknown key "repair.timeoutsec"; the keys here are agent,`,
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
