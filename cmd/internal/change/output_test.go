package change

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/redact"
)

// Invariant 7: no cut parts a secret from what marks it as one, however the output arrives.
func TestOutputIsRedactedBeforeItIsCut(t *testing.T) {
	secret := rand.Text() + rand.Text()
	filler := func(n int) string { return strings.Repeat("x ", n/2) }
	key := "-----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat(secret+"\n", 20)
	for name, writes := range map[string][]string{
		"a long line":            {filler(maxOutput) + " token=", secret + "\n"},
		"an endless line":        {filler(2<<20) + " token=", secret + "\n"},
		"below an endless line":  {filler(2<<20) + " token:", "\n", secret + "\n"},
		"a label that is pruned": {"bad token:\n", secret + "\n", filler(maxOutput-len(secret)-8) + "\n"},
		"a key, line by line":    slices.Collect(strings.Lines(key)),
	} {
		var shown []string
		o := &output{redact: redact.New(redact.Options{}).Text, onLine: func() {}}
		o.show = func(line string) { shown = append(shown, line) }
		for _, text := range append(writes, "npm warn old\nthe end") {
			_, _ = o.Write([]byte(text))
		}
		tail := o.tail()
		if strings.Contains(tail+strings.Join(shown, ""), secret) {
			t.Errorf("%s: the secret is shown", name)
		}
		if !strings.HasSuffix(tail, "the end") || strings.Contains(tail, "npm warn") || !slices.Contains(shown, "npm warn old") {
			t.Errorf("%s: the output ends %q", name, redact.Clip(tail, 80))
		}
	}
}
