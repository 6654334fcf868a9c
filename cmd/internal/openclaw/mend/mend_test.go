package mend

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const served = `// my assistant
{
  gateway: {
    mode: "local", // here
    port: 18789,
    bind: "loopback",
    auth: { token: "first" },
  },
  agents: { defaults: { model: "a/b.c", timeout: 60 } },
  logging: {
    level: "info"
  },
  channels: {
    telegram: {
      dmPolicy: "pairing",
      allowFrom: [
        "1001",
      ],
    },
  },
  sandbox: { mode: "all" },
}
`

// validate refuses as OpenClaw does, and in its words.
func validate(config *openclaw.Config) (findings []openclaw.Finding, _ error) {
	known := strings.Fields("gateway mode port bind auth token agents defaults model timeout logging level file " +
		"channels telegram dmPolicy allowFrom sandbox cron hours")
	allowed := map[string]string{"level": "info debug", "bind": "loopback lan", "dmPolicy": "pairing open disabled", "mode": "local all off"}
	var visit func(path string, node any)
	visit = func(path string, node any) {
		object, _ := node.(map[string]any)
		for key, value := range object {
			at := strings.TrimPrefix(path+"."+key, "<root>.")
			_, isNumber := value.(float64)
			switch {
			case !slices.Contains(known, key):
				findings = append(findings, openclaw.Finding{Path: path, Message: fmt.Sprintf("Unrecognized key: %q", key)})
			case allowed[key] != "" && !slices.Contains(strings.Fields(allowed[key]), fmt.Sprint(value)):
				findings = append(findings, openclaw.Finding{Path: at, Message: "Invalid input"})
			case (key == "port" || key == "timeout" || key == "hours") && !isNumber:
				findings = append(findings, openclaw.Finding{Path: at, Message: "Invalid input: expected number, received string"})
			case key == "cron" && value.(map[string]any)["hours"] == nil:
				findings = append(findings, openclaw.Finding{Path: at + ".hours", Message: "Invalid input"})
				fallthrough
			default:
				visit(at, value)
			}
		}
	}
	var tree any
	config.Decode(&tree)
	visit("<root>", tree)
	return findings, nil
}

func newMender(t testing.TB, now, earlier map[string]string) Mender {
	dir := t.TempDir()
	for name, text := range now {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	in, err := openclaw.Select(openclaw.Selector{StateDir: dir}, osutil.Env{"HOME=" + dir})
	if err != nil {
		t.Fatal(err)
	}
	return Mender{In: in, Validate: validate, Earlier: func(path string) []byte {
		if text := earlier[filepath.Base(path)]; text != "" {
			return []byte(text)
		}
		return nil
	}}
}

func single(text string) map[string]string { return map[string]string{"openclaw.json": text} }

func judge(t testing.TB, m Mender) Verdict {
	v, err := m.Judge()
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func edited(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

// wanted has an edit, a comment and a new token, which every mend must keep.
var wanted = edited(served, `"info"`, `"debug" // for now`, "first", "second")

func TestOnlyTheFaultGoesBack(t *testing.T) {
	for name, tc := range map[string]struct{ from, to, says string }{
		"a wrong type":               {"18789", `"high"`, "line 5: put back gateway.port"},
		"an unknown key":             {"  logging", "  retired: true,\n  logging", "line 10: took out retired"},
		"a misspelt key":             {`model: "a/b.c"`, `modle: "x/y"`, "line 9: put back agents.defaults.model"},
		"a misspelt section":         {"logging:", "loging:", "line 10: put back logging"},
		"a lost comma":               {"18789,", "18789", "line 5: added a comma"},
		"a lost quote":               {`"pairing"`, `"pairing`, "line 15: put back its punctuation"},
		"curly quotes":               {`"pairing"`, `“pairing”`, "line 15: put back its punctuation"},
		"a lost bracket":             {"      ],\n", "", "line 18: put back its punctuation"},
		"a stray bracket":            {"  sandbox", "  },\n  sandbox", "put back its punctuation"},
		"a bare word":                {"18789", "high", "line 5: put back gateway.port"},
		"a line that is no setting":  {"    port", "    :wq\n    port", "line 5: took out what was added in gateway"},
		"a block that lacks a key":   {"  logging", "  cron: {\n  },\n  logging", "took out cron"},
		"the strictest, mistyped":    {`"loopback"`, `"lann"`, "put back gateway.bind"},
		"the strictest, unquoted":    {`"all"`, "off", "put back sandbox.mode"},
		"a safeguard's name alone":   {"dmPolicy", "dmPolcy", "put back channels.telegram.dmPolicy"},
		"a file that was cut short":  {wanted[strings.Index(wanted, "gram"):], "", "line 14: put back the rest of the file"},
		"one cut at a line's end":    {wanted[strings.Index(wanted, "  sandbox"):], "", "line 21: put back the rest of the file"},
		"one that ends in zeros":     {wanted[strings.Index(wanted, "allowFrom"):], "\x00\x00\x00", "the rest of the file"},
		"two faults, of either kind": {"18789,\n    bind: \"loopback\",", "\"high\",\n    bind: \"loopback\"", "comma; openclaw.json, line 5"},
		"two faults of syntax":       {"18789,\n    bind: \"loopback\",", "18789\n    bind: \"loopback,", "line 6"},
	} {
		for _, end := range []string{"\n", "\r\n"} {
			lines := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", end) }
			v := judge(t, newMender(t, single(lines(edited(wanted, tc.from, tc.to))), single(lines(served))))
			if len(v.Mend.Drafts) != 1 || string(v.Mend.Drafts[0].Text) != lines(wanted) || !strings.Contains(v.Mend.String(), tc.says) {
				t.Errorf("%s: got %q", name, v)
			}
		}
	}
}

// Invariant 11.
func TestNoMendLoosensOrBringsBackACredential(t *testing.T) {
	for name, tc := range map[string]struct{ from, to, guarded string }{
		"a mistyped value":        {`"pairing"`, `"disabld"`, "channels.telegram.dmPolicy"},
		"an unquoted value":       {`"pairing"`, `disabled`, "channels.telegram.dmPolicy"},
		"a mistyped key":          {`dmPolicy: "pairing"`, `dmPolcy: "disabled"`, "channels.telegram.dmPolicy"},
		"a new mistyped key":      {"  logging", "  toosl: { dney: [] },\n  logging", "toosl.dney"},
		"a new broken line":       {"  logging", "  aprovals { x: 1 },\n  logging", "aprovals"},
		"a key under a safeguard": {`mode: "all"`, `mode: "all", netwrk: 1`, "sandbox.netwrk"},
		"a broken list":           {`"1001",`, `1002",`, "channels.telegram.allowFrom.0"},
		"a removed entry":         {"        \"1001\",\n      ],\n", "", ""},
		"a token with no quote":   {`"second"`, `"second`, "gateway.auth.token"},
		"a token's key":           {`token: "second"`, `tokn: "second"`, "gateway.auth.token"},
		"a token cut short":       {wanted[strings.Index(wanted, "cond"):], "", "gateway.auth.token"},
	} {
		v := judge(t, newMender(t, single(edited(wanted, tc.from, tc.to)), single(served)))
		if v.Fault == "" || v.Guarded != tc.guarded || (len(v.Mend.Drafts) > 0) != (tc.guarded == "") {
			t.Errorf("%s: got %q", name, v)
		}
		for _, d := range v.Mend.Drafts {
			if strings.Contains(string(d.Text), "1001") {
				t.Errorf("%s: the entry is back in %s", name, d.Text)
			}
		}
	}
}

func TestWithNoCopy(t *testing.T) {
	const strict = "{\n  \"gateway\": {\"mode\": \"local\", \"port\": \"high\"}\n}"
	for text, want := range map[string]string{
		strict: "{\n  \"gateway\": {\"mode\": \"local\" }\n}",
		edited(wanted, "  log", "  x: 1,\n  log"):  wanted,
		edited(wanted, "  log", "x: 1, y: 2, log"): "",
		edited(wanted, "pairing", "disabld"):       "",
		wanted[:100]:                               "",
	} {
		v := judge(t, newMender(t, single(text), nil))
		if got := append(v.Mend.Drafts, Draft{})[0].Text; string(got) != want || !strings.Contains(v.Fault, "openclaw.json, line") {
			t.Errorf("%s: got %q", text, v)
		}
	}
}

func TestIncludesCount(t *testing.T) {
	const main, part = `{gateway: {mode: "local"}, logging: {$include: "log.json5"}}`, "{\n  level: 'info',\n  file: 'a',\n}\n"
	for _, fault := range []string{"'lod',", "'info'"} {
		now := map[string]string{"openclaw.json": main, "log.json5": edited(part, "'info',", fault, "'a'", "'b'")}
		v := judge(t, newMender(t, now, map[string]string{"openclaw.json": main, "log.json5": part}))
		if len(v.Mend.Drafts) != 1 || string(v.Mend.Drafts[0].Text) != edited(part, "'a'", "'b'") || !strings.HasPrefix(v.Mend.String(), "log.json5, line 2") {
			t.Errorf("%s: got %q", fault, v)
		}
	}
}

func TestWhatAVersionOutdatedIsLeftToDoctor(t *testing.T) {
	old := edited(served, "  logging", "  retired: 1,\n  logging")
	m := newMender(t, single(edited(old, "18789", `"high"`, "60", "90")), single(old))
	if v := judge(t, m); len(v.Mend.Drafts) > 0 {
		t.Errorf("a key that has served is taken out: %q", v)
	}
	m.Outdated = true
	if v := judge(t, m); len(v.Mend.Drafts) != 1 || string(v.Mend.Drafts[0].Text) != edited(old, "60", "90") {
		t.Errorf("got %q", v)
	}
}

func TestGuessesAreOneKeyEachAndSafe(t *testing.T) {
	now := edited(wanted, "    mode: \"local\", // here\n", "", "pairing", "disabled")
	var keys []string
	for _, g := range newMender(t, single(now), single(served)).Guesses() {
		keys = append(keys, strings.Join(g.Key, "."))
		if _, err := json5.Parse(g.Drafts[0].Text); err != nil || !strings.Contains(string(g.Drafts[0].Text), "second") {
			t.Errorf("%v in %s", err, g.Drafts[0].Text)
		}
	}
	if !slices.Equal(keys, []string{"gateway.mode", "logging.level"}) {
		t.Errorf("got %q", keys)
	}
}

func TestAnOlderConfigKeepsNewerChoices(t *testing.T) {
	const older = `{meta: {v: 1}, dm: {policy: "open"}, auth: {token: "first"}, allowFrom: ["1", "2"], tools: {allow: ["x"]}}`
	const newer = `{meta: {v: 2}, dmPolicy: "open", auth: {token: "second"}, allowFrom: ["1"], tools: {deny: ["y"]}, fresh: 1}`
	const want = `{meta: {v: 1}, dm: {policy: "open"}, auth: {token: "second"}, allowFrom: ["1"], tools: {deny: ["y"]}}`
	if got := Carry([]byte(older), []byte(newer)); string(got) != want {
		t.Errorf("got %s", got)
	}
}

// Whatever was typed, a mend is valid, and never holds the token that was replaced unless the file lost its own.
func FuzzMend(f *testing.F) {
	f.Add(uint16(60), uint8(1), "")
	f.Add(uint16(100), uint8(0), "x: [1,\n")
	f.Add(uint16(200), uint8(200), "}")
	in := newMender(f, nil, single(served))
	f.Fuzz(func(t *testing.T, at uint16, length uint8, typed string) {
		from := int(at) % len(wanted)
		text := wanted[:from] + typed + wanted[min(from+int(length), len(wanted)):]
		if err := os.WriteFile(in.In.ConfigPath, []byte(text), 0o600); err != nil || strings.Contains(text, "cron") {
			t.Skip()
		}
		for _, d := range judge(t, in).Mend.Drafts {
			config := in.In.WithDrafts(map[string][]byte{d.Path: d.Text}).Config()
			if findings, _ := validate(config); config.Err != nil || len(findings) > 0 {
				t.Errorf("%v, %v in %s", config.Err, findings, d.Text)
			}
			if strings.Contains(string(d.Text), "first") && strings.Contains(text, "second") && !strings.Contains(typed, "first") {
				t.Errorf("the older token is back:\n%s\nfrom:\n%s", d.Text, text)
			}
		}
	})
}
