package redact_test

import (
	"fmt"

	"github.com/clawtriage/clawtriage/redact"
)

func Example() {
	r := redact.New(redact.Options{
		Secrets: []string{"open sesame"},
		Paths:   []redact.Path{{Dir: "/home/u", Name: "~"}},
	})
	fmt.Println(r.Text("left-pad@1.3.0: GET https://example.com/?q=open+sesame failed; see /home/u/npm.log"))

	doc, err := r.JSON([]byte(`{"apiKey": "made up", "maxTokens": 4096}`))
	fmt.Println(string(doc), err)

	fmt.Println(r.Excerpt(redact.Plain("\x1b[31merror\x1b[0m: the disk is full (ENOSPC)"), 20))
	// Output:
	// left-pad@1.3.0: GET https://example.com/?q=[redacted] failed; see ~/npm.log
	// {"apiKey": "[redacted]", "maxTokens": 4096} <nil>
	// error: th…(ENOSPC)
}
