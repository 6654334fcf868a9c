package redact

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

var builtin *Redactor

// fake returns n made-up letters and digits, the same on every run.
func fake(n int) string {
	const chars = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	rng, b := rand.New(rand.NewPCG(1, uint64(n))), make([]byte, n)
	for i := range b {
		b[i] = chars[rng.IntN(len(chars))]
	}
	return string(b)
}

func check(t *testing.T, r *Redactor, in, want string) {
	t.Helper()
	got := r.Text(in)
	if got != want {
		t.Errorf("%q\n got %q\nwant %q", Clip(in, 300), Clip(got, 300), Clip(want, 300))
	}
	if again := r.Text(got); again != got {
		t.Errorf("%q changed again, to %q", Clip(got, 300), Clip(again, 300))
	}
}

// checkNested checks a text as it is, and as a JSON string one and two deep.
func checkNested(t *testing.T, r *Redactor, in, want string) {
	t.Helper()
	for range 3 {
		check(t, r, in, want)
		in, want = `{"msg":"`+jsonEscape(in)+`","n":1}`, `{"msg":"`+jsonEscape(want)+`","n":1}`
	}
}

func pem(lines int) (begin, body, end string) {
	data := fake(64*lines + 22)
	for ; len(data) > 64; data = data[64:] {
		body += data[:64] + "\n"
	}
	return "-----BEGIN RSA " + "PRIVATE KEY-----\n", body + data + "==", "\n-----END RSA " + "PRIVATE KEY-----"
}

func tokens() []string {
	begin, body, end := pem(3)
	all := []string{
		"AKIA" + strings.ToUpper(fake(16)), "1234567890:" + "AA" + fake(33), "pypi-" + "AgE" + fake(60),
		"eyJ" + fake(20) + ".eyJ" + fake(40) + "." + fake(43), "M" + fake(23) + "." + fake(6) + "." + fake(38),
		"xoxb-" + "1234-5678-" + fake(24), "tskey-" + "auth-" + fake(12) + "-" + fake(32), "SG." + fake(22) + "." + fake(43),
		"sk-" + strings.Repeat("a", 40), begin + body + end,
		"first.last+tag@mail.example.co.uk", "zoë@exämple.de", "o'hara@example.org", "a%40example.com", "15555550123@s.whatsapp.net",
		"+15555550123", "+44 20 7946 0958", "+1 (555) 555-0123", "(555) 555-0123", "555-555-0123",
		"sntrys_" + "eyJ" + fake(40) + "=_" + fake(20) + "/" + fake(22), "ops_" + "eyJ" + fake(40) + "+" + fake(40), "glc_" + fake(30) + "/" + fake(30),
		// Cut off by another program.
		"sk-ant-" + "api03-" + fake(5), "ghp_" + fake(7), "eyJ" + fake(30), fake(9) + ".eyJ" + fake(40) + "." + fake(43),
		fake(12) + "T3Blbk" + "FJ" + fake(20), "890:" + "AA" + fake(33), begin + body, begin + body[:70], body[10:] + end,
	}
	for prefix := range strings.FieldsSeq("sk-ant-api03- sk-proj- sk-or-v1- sk- gsk_ xai- pplx- hf_ AIza ya29. ghp_ ghs_ " +
		"github_pat_ glpat- glrtr- glft- rk_prod_ shpca_ xoxo- npm_ dckr_pat_ sk_live_ dop_v1_ xapp- hvs. AGE-SECRET-KEY-1") {
		all = append(all, prefix+fake(36))
	}
	return all
}

func TestShapes(t *testing.T) {
	for _, token := range tokens() {
		for _, around := range []string{"§", "saw § in the log", "(§).", "first\n§\n\nlast line", "x=§, y", "«§»", "'§'"} {
			checkNested(t, builtin, strings.Replace(around, "§", token, 1), strings.Replace(around, "§", mark, 1))
		}
	}
	check(t, builtin, "\x1b[31mghp_"+fake(36)+"\x1b[0m", "\x1b[31m"+mark+"\x1b[0m")
	check(t, builtin, "https://api.telegram.org/bot1234567890:"+"AA"+fake(33)+"/getMe", "https://api.telegram.org/bot"+mark+"/getMe")
}

func TestPEMInALog(t *testing.T) {
	begin, body, end := pem(3)
	for _, text := range []string{begin + body + end, begin + body[:194], begin + "Proc-Type: 4,ENCRYPTED\n\n" + body[:194]} {
		for _, lineBreak := range []string{"\r\n", " ", "\n2026-09-06T10:00:00Z [gateway] "} {
			check(t, builtin, "key "+strings.ReplaceAll(text, "\n", lineBreak)+"\nexit code 1", "key "+mark+"\nexit code 1")
		}
	}
}

// In each form, § is a secret.
var labelledForms = []string{
	"Authorization: Bearer §", "authorization: Basic §\nHost: a", "Proxy-Authorization: §", "x-api-key: §", "PRIVATE-TOKEN: §",
	`curl -H "Authorization: Bot §" -v`, "curl -u admin:§ https://a", "sent Bearer § to it", "Set-Cookie: §",
	"OPENAI_API_KEY=§ node x", "export DB_PASS='§'", "GROQ_KEY=§", "API_KEY_2=§", "PGPASSWORD=§", "SECRET_KEY_BASE=§",
	`$env:BOT_TOKEN = "§"`, `env["MY_SECRET"] = "§"`, `Environment="GATEWAY_TOKEN=§"`, "aws_secret_access_key = §", "PrivateKey = §",
	"  botToken: §\n  port: 1", "password: § # old", "Incorrect API key: §", "the password is §", "login me password §",
	`{"apiKey":"§","n":1}`, `{ token: '§', mode: "token" }`, `{ token: §, port: 1 }`, `{'client_secret': '§'}`, `'token' => '§'`,
	`{"apiKeys": ["§", "§"], "a": "b"}`, `{"credentials": {"type": "basic", "x": "§"}}`, `{"name": "API_KEY", "value": "§"}`,
	"run --token § --port 1", "run --api-key=§ x", `run --password "§"`, `["run","--token","§"]`, "app config set gateway.auth.token §",
	"https://me:§@example.com/a", "redis://:§@db:6379", "https://a/b?access_token=§&page=2", "https://a/b?key=§#top",
	"https://a/?next=%2Fb%3Ftoken%3D§%26a%3D1", "Server=a;Password=§;Port=1", "//registry.npmjs.org/:_authToken=§", "_auth=§",
	"<password>§</password>", "<key>GATEWAY_TOKEN</key> <string>§</string>", "(token=§)",
}

func TestLabels(t *testing.T) {
	for _, form := range labelledForms {
		for _, secret := range []string{"hunter" + "2", fake(40)} {
			checkNested(t, builtin, strings.ReplaceAll(form, "§", secret), strings.ReplaceAll(form, "§", mark))
		}
	}
	for _, c := range [][2]string{
		{`password="§" next`, `two words, and \"quotes\"`}, {"password: §\nport: 1", "correct horse battery"},
		{`a password='§' b`, "it''s"}, {"x password=§ y", "p&ss;w,rd$!"}, {`"token": "§`, "cut off"},
		{"Cookie: §\nHost: a", `a=1; sid="b c"; d=2`}, {"postgres://me:§@db/x", "p@ss"}, {"postgres://me:§@db/x", "pa/ss#w"},
		{"https://§@github.com/o/r", fake(40)}, {"https://hooks.slack.com/§", "services/T01/B02/" + fake(24)},
		{"https://discord.com/api/webhooks/§", "123456/" + fake(60)}, {`{"auth": "§"}`, fake(24)}, {"https://a/b?sv=1&sig=§", fake(20) + "%3D"},
		{`webhookUrl: "§"`, "https://a/hook/" + fake(20)}, {"phone: §, ok", "020 7946 0958"}, {"token=§", "letters"},
	} {
		checkNested(t, builtin, strings.Replace(c[0], "§", c[1], 1), strings.Replace(c[0], "§", mark, 1))
	}
	for _, c := range [][2]string{
		{"a:\n  secret: |\n    §\n  port: 1", "one two\n\n    three"}, {"apiKeys:\r\n- §\r\n- §\r\nport: 1", "abc"},
		{"token:\n  §\nport: 1", "abc"}, {"\uFEFFpassword: §", "two words"}, {"\"token\":\n  \"§\"", "abc"},
	} {
		check(t, builtin, strings.ReplaceAll(c[0], "§", c[1]), strings.ReplaceAll(c[0], "§", mark))
	}
	checkNested(t, builtin, `{"password": 1234, "n": 2}`, `{"password": "`+mark+`", "n": 2}`)
}

var harmless = []string{
	"@scope/pkg@1.2.3", "openclaw@2026.9.6", "openclaw@2026.9.6-beta.one", "openclaw@latest", "pkg@1.0.0.tgz", "jsonwebtoken@9.0.2",
	"node_modules/.pnpm/a@1.2.3_b@4.5.6/index.js", "v24.1.0+20260906123", "runId=0b9f6c1e-5551-4234-8123-555555501234",
	"commit 9fceb02d0ae598e95dc970b74767f19372d61af8", "sha512-" + fake(86) + "==", "wrote 15555550123 bytes", "+1073741824 bytes",
	"2026-09-06T10:00:00.123+05:30", "Sun Sep 6 10:00:00 2026 +1000", "06/Sep/2026:10:00:00 +1000 200 5123", "+2026-09-06 10 lines",
	"maxTokens=4096 input_tokens: 1200 tokens: 5", `{"totalTokens":123456,"tokenFile":"/run/a","hasToken":true,"token":null}`,
	"sessionKey=agent:main:telegram:direct:1", "user@1000.service", "getty@tty1.service", "git@github.com:o/r.git",
	"ssh://git@github.com/o/r.git", "http://127.0.0.1:18789/@scope/pkg", "https://registry.npmjs.org/@scope%2fpkg", "192.168.100.200",
	"Unexpected token '<'", "Unexpected token: '<'", "invalid token", "missing API key: set OPENAI_API_KEY or log in",
	"gateway.auth.token: Invalid input: expected string", "Fix credentials: openclaw configure", "token: missing", "open /a/token: permission denied",
	"pass --token or --password to log in", "--token <token>", `"token": "${GATEWAY_TOKEN}"`, "TOKEN=$GATEWAY_TOKEN", "TOKEN=${A_B}",
	`"token": ""`, "TOKEN= PORT=1", `{"auth": {"mode": "token"}}`, `"token": {"source": "env", "id": "MY_TOKEN"}`, "PWD=/srv/app",
	"npm_config_registry npm_lifecycle_event", "task-0123456789abcdef0123", "sk-learn-model-selection-v2", "Bearer token is missing",
	"Basic authentication", "if token == other", "expected -----BEGIN PRIVATE KEY----- on the first line", `Unrecognized key: "staleOption"`,
	"secrets:\n  providers:\n    default: env", "Enter password:", "auth=token",
	"--- PASS: TestA (0.01s)", "pass: 12 fail: 0", "secrets: reload failed", `{"credentials":2}`,
}

func TestHarmlessTextSurvives(t *testing.T) {
	for _, text := range harmless {
		checkNested(t, builtin, text, text)
	}
}

func TestSecretKey(t *testing.T) {
	for want, names := range map[bool]string{
		true: "token botToken GITHUB_TOKEN apiKey APIKey api-key apikey apiKeys x-api-key OPENAI_API_KEY_2 db.password clientSecret " +
			"Authorization Cookie _authToken _auth privateKey passphrase credentials AUTHTOKEN FAL_KEY GH_PAT accessTokens",
		false: "maxTokens max_tokens tokenFile sessionKey SESSION_KEY publicKey key auth author tokenizer passwordFile apiKeyEnv " +
			"hasToken PWD OLDPWD bypass compass monkey PATH secretName token_type nextPageToken 1 _",
	} {
		for name := range strings.FieldsSeq(names) {
			if SecretKey(name) != want {
				t.Errorf("SecretKey(%q) is %v", name, !want)
			}
		}
	}
}

func TestJSON(t *testing.T) {
	r := New(Options{Secrets: []string{"open sesame"}, Paths: []Path{{"/home/u", "~"}}})
	for in, want := range map[string]string{
		"\uFEFF{\r\n \"z\": 1.50e3, \"a\" : 12345678901234567890, \"s\": \"\\u00e9\"\r\n}": "{\r\n \"z\": 1.50e3, \"a\" : 12345678901234567890, \"s\": \"\\u00e9\"\r\n}",
		`{"token": "a b", "password":1234, "secret": null, "maxTokens": 5}`:                `{"token": "§", "password":"§", "secret": null, "maxTokens": 5}`,
		`{"credentials":{"type":"x","list":["a",{"b":"c"}]},"auth":{"mode":"token"}}`:      `{"credentials":{"type":"x","list":["§",{"b":"§"}]},"auth":{"mode":"token"}}`,
		`{"/home/u/a":["\u006fpen sesame <b>","{\"apiKey\":\"x\"}"]}`:                      `{"~/a":["§ <b>","{\"apiKey\":\"§\"}"]}`,
		`[["--token","a","b"],{"name":"API_KEY","value":"a"},{"name":"HOST","value":"a"}]`: `[["--token","§","b"],{"name":"API_KEY","value":"§"},{"name":"HOST","value":"a"}]`,
	} {
		if got, err := r.JSON([]byte(in)); err != nil || string(got) != strings.ReplaceAll(want, "§", mark) || !json.Valid(got) {
			t.Errorf("%s\n got %s, %v", in, got, err)
		}
	}
	for _, in := range []string{"", `{"token":"a"`, `{} {}`, strings.Repeat("[", 1<<16)} {
		if got, err := r.JSON([]byte(in)); err == nil || got != nil {
			t.Errorf("%.20s gave %.20s, %v", in, got, err)
		}
	}
}
