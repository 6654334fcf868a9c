package redact

import (
	"strings"
	"testing"
)

// In each form § is a secret and ^ is ESC, as Node, jq, grep --color and tput print them.
var colouredForms = []string{
	"{\n  token: ^[32m'§'^[39m,\n  port: ^[33m1^[39m\n}",
	"[ ^[32m'x-api-key'^[39m, ^[32m'§'^[39m ]",
	"Map(1) { ^[32m'x-api-key'^[39m => ^[32m'§'^[39m }",
	"^[1;39m{\n  ^[0m^[34;1m\"token\"^[0m^[1;39m: ^[0m^[0;32m\"§\"^[0m^[1;39m\n^[1;39m}^[0m",
	"^[32m^[K1^[m^[K^[36m^[K:^[m^[Kmy_^[01;31m^[Ktok^[m^[Ken=§",
	"^[1mpassword^(B^[m=§", "^[38;5;208mmysql^[0m -p§",
}

func TestColouredOutput(t *testing.T) {
	r := New(Options{Secrets: []string{"open sesame"}, Paths: []Path{{"/home/u", "~"}}})
	cases := map[string]string{
		"token=hun^[01;31m^[Kter^[m^[K2 x":                 "token=" + mark + " x",
		"say open ^[01;31m^[Kses^[m^[Kame in /^[1mhome/u/": "say " + mark + " in ~/",
		"gh^[1mp_" + fake(10) + "^[0m" + fake(26):          mark,
		"key^[31mghp_" + fake(36) + "^[0m":                 "key^[31m" + mark + "^[0m",
	}
	for _, form := range colouredForms {
		cases[strings.ReplaceAll(form, "§", "letters")] = strings.ReplaceAll(form, "§", mark)
	}
	for _, same := range []string{"{ token: ^[1mnull^[22m, maxTokens: ^[33m4096^[39m }", "token: ^[31mmissing^[0m"} {
		cases[same] = same
	}
	for _, esc := range []string{"\x1b", `\u001B`, `\x1B`, `\033`, `\e`, "^[", "#033"} {
		for in, want := range cases {
			checkNested(t, r, strings.ReplaceAll(in, "^", esc), strings.ReplaceAll(want, "^", esc))
		}
	}
}
