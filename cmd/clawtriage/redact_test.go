//go:build unix

package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
)

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	e2etest.Must(w.Write([]byte(text)))
	e2etest.Must(0, w.Close())
	return b.String()
}

func TestRedactUnpacksGzipAndRefusesOtherBinaryInput(t *testing.T) {
	t.Parallel()
	const text, clean = "{\"token\": \"letters\"}\n", "{\"token\": \"[redacted]\"}\n"
	w := e2etest.New(t)
	redact := func(input string, exit int, flags ...string) string {
		e2etest.Write(w.Home("input"), input)
		return w.Start(append([]string{"redact", w.Home("input")}, flags...)...).Wait(exit)
	}
	for _, got := range []string{redact(gzipped(text), 0), redact(gzipped(text), 0, "--json")} {
		if got != clean {
			t.Errorf("gzip gave %q", got)
		}
	}
	for _, odd := range []string{strings.Repeat("\x00", 5000), "caf\xe9 au lait\n", strings.Repeat("\x1b[1m\b\r", 99)} {
		e2etest.WantText(t, redact(odd+text, 0), clean)
	}
	e2etest.WantText(t, redact(gzipped(text)[:20], 1), "unexpected EOF")

	noise := make([]byte, 500)
	e2etest.Must(rand.NewChaCha8([32]byte{}).Read(noise))
	var archive bytes.Buffer
	e2etest.Must(0, tar.NewWriter(&archive).WriteHeader(&tar.Header{Name: "log"}))
	for _, binary := range []string{
		string(noise), gzipped(archive.String()), gzipped(gzipped(text)), strings.Repeat("a line\n", 9000) + gzipped(text),
		strings.Join(strings.Split(text, ""), "\x00"), // UTF-16 with no mark
	} {
		got := redact(binary, 1)
		if e2etest.WantText(t, got, "input: ", "is not text"); strings.ContainsAny(got, "\x00\uFFFD") {
			t.Errorf("garbage was printed: %.80q", got)
		}
	}
}
