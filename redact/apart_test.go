package redact

import (
	"runtime"
	"strings"
	"testing"
)

// In each form, § is a secret that stands apart from its label.
var apartForms = []string{
	"token:\n§", "bad token: \r\n\r\n§\nexit 1", "BOT_TOKEN=\n§", "the password:\n\t§", "\"token\":\n\"§\"", "API key:\n'§'",
	"Authorization: Bearer\n§", "Authorization: Bearer \n  §", "Authorization:\nBasic §", "Authorization:\nBearer\n§", "sent Bearer\n§",
	"run --token\n§", "npm error token:\nnpm error §", "10:00:01 [gateway] bad token:\n10:00:02 [gateway] §", "see token:\n- §",
	`"--token" "§"`, `argv "run" "--api-key" "§" "x"`, `'--password' '§'`, `['x-api-key', '§']`, "[\n  'x-api-key',\n  '§'\n]",
	`set("Authorization", "Bearer §")`, `"Authorization:" "Bearer" "§"`, `["Authorization: Bearer", "§"]`, `["token:","§"]`,
	`"config" "set" "gateway.auth.token" "§"`, `"-u" "admin:§"`, `["token:\n", "§"]`, `"--token=" "§"`,
	`token\u003d§`, `token\u003A §`, `token\x3d§`, `token%3A§`, `token%253D§`, `token&#61;§`, `token&#x3D;§`, `--token\t§`,
	`{\u0022apiKey\u0022:\u0022§\u0022}`, `%7B%22apiKey%22%3A%22§%22%7D`, `{&quot;apiKey&quot;:&quot;§&quot;}`,
	`Bearer\u0020§`, `\u0074oken=§ x`, `--token\u000a§`, "token\\u003d\n§", `a?x\u003d1\u0026token\u003d§\u0026y\u003d2`,
}

func TestLabelsApartFromTheirValues(t *testing.T) {
	for _, form := range apartForms {
		for _, secret := range []string{"hunter" + "2", fake(40), fake(300), fake(20) + "/+" + fake(9) + "="} {
			checkNested(t, builtin, strings.ReplaceAll(form, "§", secret), strings.ReplaceAll(form, "§", mark))
		}
	}
	for _, c := range [][2]string{
		{"token:\n§ was refused", fake(24)}, {"password:\n§", "Letters"}, {"token:\n§", "dXNlcjpwdw=="},
		{"token:\n§", "MY_OWN_VALUE"}, {`"--token" "§"`, "abc"}, {`"--token" §`, fake(24)},
		{"Cookie:\n§\nHost: a", "a=1; b=2"}, {`['Cookie', '§']`, "a=1; b=2"}, {"token:\n§", "0b9f6c1e-5551-4234-8123-555555501234"},
	} {
		checkNested(t, builtin, strings.Replace(c[0], "§", c[1], 1), strings.Replace(c[0], "§", mark, 1))
	}
	check(t, builtin, "run --token \\\n  "+fake(24)+" \\\n  -v", "run --token \\\n  "+mark+" \\\n  -v")
}

func TestWhatFollowsAnEmptyLabelSurvives(t *testing.T) {
	for _, next := range []string{
		"The request was refused", "could not reach the registry", "port: 18789", "PORT=1", "OTHER=", "other:", "Killed", "failed",
		"TypeError: x is not a function", "ECONNREFUSED", "E401 Unauthorized", "ERR_MODULE_NOT_FOUND", "[gateway] ready", "# note",
		"2026-09-06T10:00:00Z ready", "openclaw@2026.9.6 is installed", "/srv/app2/index.js", "https://example.com/v1", "v24.1.0",
		`"port": 1`, `{"level":"info"}`, "}", "Token expired", "OpenClawConfigError: bad", "AWS_S3_BUCKET2=x", "Refused.",
		"ConfigValidationError was thrown", "key: 1", "--port 1", "",
	} {
		for _, label := range []string{"invalid token:\n", "TOKEN=\n", "Enter password: \n", "run --token\n"} {
			checkNested(t, builtin, label+next, label+next)
		}
	}
	for _, text := range []string{
		`["token", "password", "none"]`, `Unrecognized keys: "botToken", "staleOption"`, `['OPENAI_API_KEY', 'S3_BUCKET']`,
		`{"mode":"token","sha256":"a"}`, `{"flag":"--token","n":1}`, `option '--token' argument missing`, `"--token" "--port"`,
		"`userToken`, `userTokenReadOnly`", `<a id="password" href=page2.html>`,
		`["authorization", "content-type"]`, `Unexpected token \u0027\u003c\u0027`, `maxTokens\u003d4096`, "npm error token:\nnpm error code E401",
	} {
		checkNested(t, builtin, text, text)
	}
}

func TestJSONItemsAreRedactedTogether(t *testing.T) {
	begin, body, end := pem(3)
	key := `["` + strings.ReplaceAll(begin+body+end, "\n", `","`) + `"]`
	for in, want := range map[string]string{
		key: `["§","§","§","§","§","§"]`,
		`[["x-api-key", "§"], ["Host", "a1.example"], ["Authorization","Bearer","§"]]`: "",
		`["bad token:", "§", "", "x", 1, "sent Bearer", "§ to it"]`:                    "",
		`["token", "password", "token:", "It was refused", "--token", "§", {}]`:        "",
	} {
		if want == "" {
			want = in
		}
		got, err := builtin.JSON([]byte(strings.ReplaceAll(in, "§", fake(24))))
		if err != nil || string(got) != strings.ReplaceAll(want, "§", mark) {
			t.Errorf("%s\n got %s, %v", in, got, err)
		}
	}
}

func TestLabelsApartAcrossWindows(t *testing.T) {
	in := "npm error token:\nnpm error §\n['x-api-key',\n'§']\ntoken\\u003d\n§\n"
	for shift := 0; shift < len(in)+3*24; shift += 9 {
		text := strings.Repeat("\n", windowSize-lookahead-shift) + in + strings.Repeat("\n", 2*lookahead)
		if got := builtin.Text(strings.ReplaceAll(text, "§", fake(24))); got != strings.ReplaceAll(text, "§", mark) {
			t.Errorf("shifted by %d: %q", shift, strings.TrimSpace(got))
		}
	}
}

func TestJSONItemsAcrossWindows(t *testing.T) {
	const unit = `"mysql","-p§","bad token:","§","x-api-key","§","filler",`
	in := "[" + strings.Repeat(unit, 3*windowSize/len(unit)) + `"end"]`
	got, err := builtin.JSON([]byte(strings.ReplaceAll(in, "§", fake(9))))
	if err != nil || string(got) != strings.ReplaceAll(in, "§", mark) {
		t.Errorf("%d secrets are left, %v", strings.Count(string(got), fake(9)), err)
	}
}

// An array costs its copy and the result, and nothing for each item.
func TestJSONArrayTakesLittleMemory(t *testing.T) {
	data := []byte("[" + strings.Repeat(`"a",`, 1<<19) + `1]`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := builtin.JSON(data)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err != nil || used > 20*uint64(len(data)) {
		t.Errorf("%d bytes took %d, %v", len(data), used, err)
	}
}
