package openclaw

import (
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	configFile = ".openclaw/openclaw.json"
	dotenvFile = ".openclaw/.env"
)

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestConfig(t *testing.T) {
	const plain, decoded = "{\n// note\na: 'é', b: [0x10,], /* c */\n}\n", `{"a":"é","b":[16]}`
	for name, tt := range map[string]struct {
		files          files
		env, want, err string
	}{
		"missing":      {want: "null"},
		"JSON5":        {files: files{configFile: plain}, want: decoded},
		"BOM and CRLF": {files: files{configFile: "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n")}, want: decoded},
		"UTF-16":       {files: files{configFile: utf16(plain)}, want: decoded},
		"Infinity":     {files: files{configFile: "{a: Infinity, b: 1}"}, want: `{"a":null,"b":1}`},
		"any escape":   {files: files{configFile: `{a: "@bot\.x"}`}, want: `{"a":"@bot.x"}`},
		"wide space":   {files: files{configFile: "{a:\u00a01}"}, want: `{"a":1}`},
		"tab":          {files: files{configFile: "{a: 'x\ty'}"}, want: `{"a":"x\ty"}`},
		"other script": {files: files{configFile: "{имя: 1}"}, want: `{"имя":1}`},
		"broken":       {files: files{configFile: "{a: "}, want: "null", err: "parse "},
		"includes": {files: files{
			configFile:        `{$include: ["a", "sub/b"], o: {z: 3}}`,
			".openclaw/a":     `{list: [1], o: {x: 1, z: 1}}`,
			".openclaw/sub/b": `{list: [2], o: {$include: "c"}}`,
			".openclaw/sub/c": `{y: 2}`,
		}, want: `{"list":[1,2],"o":{"x":1,"y":2,"z":3}}`},
		"circular":        {files: files{configFile: `{$include: "openclaw.json", a: 1}`}, want: `{"a":1}`, err: "circular"},
		"include missing": {files: files{configFile: `{$include: "gone", a: 1}`}, want: `{"a":1}`, err: "gone"},
		"include outside": {files: files{configFile: `{$include: "link", a: 1}`, ".openclaw/link": "-> ../x", "x": "{b: 2}"}, want: `{"a":1}`, err: "leaves"},
		"include root":    {files: files{configFile: `{$include: "../r/x"}`, "r/x": "{b: 2}"}, env: "OPENCLAW_INCLUDE_ROOTS=@/r", want: `{"b":2}`},
		"variables": {files: files{
			configFile:                     `{a: "${A} ${B} ${C} ${D} $${A} ${NONE} ${a}", env: {C: "config", vars: {D: "config"}}}`,
			dotenvFile:                     utf16("A=state\r\nB=state\r\n"),
			".config/openclaw/gateway.env": "B=global\nC=global",
		}, env: "A=process", want: `{"a":"process state global config ${A} ${NONE} ${a}","env":{"C":"config","vars":{"D":"config"}}}`},
		"dotenv syntax": {files: files{
			configFile: `["${A}", "${B}", "${C}", "${D}", "${E}"]`,
			dotenvFile: "not an entry\nexport A = pa$SWORD # note\nB=\"x#$A\" # note\nC='1\n2'\nD=\n#E=1\n",
		}, want: `["pa$SWORD","x#$A","1\n2","${D}","${E}"]`},
	} {
		config := tt.files.install(t, Selector{}, tt.env).Config()
		var tree any
		config.Decode(&tree)
		got, err := json.Marshal(tree)
		must(t, err)
		equal(t, name, string(got), tt.want)
		fault(t, name, config.Err, tt.err)
	}
}

func TestRedactsOwnSecrets(t *testing.T) {
	const secret = "correct$HORSE-battery" // of no known shape
	opaque := strings.Repeat("q7", 12)
	for name, tt := range map[string]struct {
		files      files
		env, value string
	}{
		"config":                    {files: files{configFile: `{channels: {x: {botToken: "` + secret + `"}}}`}},
		"list":                      {files: files{configFile: `{apiKey: ["` + secret + `"]}`}},
		"include":                   {files: files{configFile: `{$include: "a"}`, ".openclaw/a": utf16(`{password: '` + secret + `'}`)}},
		"broken config":             {files: files{configFile: `{{ "token": "` + secret + `", `}},
		"comment":                   {files: files{configFile: "{\n// apiKey: '" + secret + "',\n}"}},
		"header":                    {files: files{configFile: `{headers: {Authorization: "Bearer ` + secret + `"}}`}},
		"variable":                  {files: files{configFile: `{token: "${X}"}`, dotenvFile: "X=" + secret}},
		"reference":                 {files: files{configFile: `{token: {source: "env", provider: "default", id: "X"}}`}, env: "X=" + secret},
		"dotenv":                    {files: files{dotenvFile: "DB_PASSWORD=" + secret + " # note\r\n"}},
		"dotenv, opaque":            {files: files{dotenvFile: "MINE=" + opaque}, value: opaque},
		"token file":                {files: files{configFile: `{channels: {x: {tokenFile: "~/t"}}}`, "t": utf16(secret + "\r\n")}},
		"token file, broken config": {files: files{configFile: `{{ passwordFile: "~/t",`, "t": secret}},
		"account file":              {files: files{configFile: `{serviceAccountFile: "~/t"}`, "t": `{"private_key": "` + secret + `"}`}},
		"single value":              {files: files{configFile: `{secrets: {providers: {f: {source: "file", path: "~/t", mode: "singleValue"}}}}`, "t": secret + "\n"}},
		"file reference": {files: files{
			configFile: `{secrets: {providers: {f: {source: "file", path: "~/t"}}}, apiKey: {source: "file", provider: "f", id: "/a/b~1c"}}`,
			"t":        `{"a": {"b/c": "` + secret + `"}}`,
		}},
		"process": {env: "MY_API_KEY=" + secret},
	} {
		if tt.value == "" {
			tt.value = secret
		}
		equal(t, name, tt.files.install(t, Selector{}, tt.env).Redact("saw "+tt.value+" here"), "saw [redacted] here")
	}

	in := files{
		configFile: `{gateway: {bind: "loopback", auth: {mode: "password"}}, a: {tokenFile: "/run/token", apiKey: {source: "env", provider: "default", id: "MY_NAME"}}}`,
		dotenvFile: "REGION=eu-west-1\nVERSION=2026.9.6",
	}.install(t, Selector{}, "PWD=/srv/project", "OLDPWD=/srv/other", "SSH_AUTH_SOCK=/run/agent")
	const kept = "loopback password /run/token default MY_NAME eu-west-1 2026.9.6 /srv/project /srv/other /run/agent"
	equal(t, "harmless values", in.Redact(kept), kept)
	equal(t, "paths", short(in.Home, in.Redact(in.ConfigPath+" "+in.Home+"/x")), "$OPENCLAW_STATE_DIR/openclaw.json ~/x")
}
