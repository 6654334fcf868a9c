package pasted

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/redact"
)

func zipped(files ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for i := 0; i < len(files); i += 2 {
		f, _ := w.Create(files[i])
		_, _ = io.WriteString(f, files[i+1])
	}
	_ = w.Close()
	return b.String()
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

const result = `{
  "status": "error", "mode": "npm", "reason": "global-install-failed",
  "steps": [{"name": "a", "exitCode": 0, "stderrTail": "ENOSPC"}, {"name": "b", "exitCode": 1, "stderrTail": "EACCES"}]
}`

var inputs = map[string]struct {
	want cause.ID
	text string
}{
	"colours and a spinner": {cause.DiskFull, "wait\r\x1b[31mError: ENO\x1b[0mSPC\r\n"},
	"a bare result":         {cause.PermissionDenied, result},
	"a result in a fence":   {cause.PermissionDenied, "It failed:\n```json\n" + result + "\n```\nWhy?"},
	"curly quotes":          {cause.PermissionDenied, strings.ReplaceAll(result, `"`, "”")},
	"JSON cut short":        {cause.StateLocked, "{\n\"error\": \"database is locked"},
	"JSON log lines": {cause.PortInUse, `{"0":"ENOSPC","_meta":{"logLevelName":"WARN"}}` + "\n" +
		`{"0":"{\"subsystem\":\"gateway\"}","1":{"error":"EADDRINUSE"},"2":"no start","_meta":{"logLevelName":"ERROR"}}`},
	"findings":       {cause.InvalidConfig, `{"findings":[{"severity":"warning","message":"EACCES"},{"severity":"error","message":"Unrecognized key"}]}`},
	"update history": {cause.DiskFull, `{"status":"error","mode":"npm","steps":[{"step":"a","status":"failed","detail":"ENOSPC"}]}`},
	"NULs in a log":  {cause.DiskFull, "The log goes on after a crash, which left a hole in it.\n" + strings.Repeat("\x00", 900) + "ENOSPC"},
	"gzip":           {cause.DiskFull, gzipped("Error: ENOSPC")},
	"OpenClaw's zip": {cause.MissingModule, zipped("config/shape.json", `{"a":"ENOSPC"}`, "a.png", "\x00\x01\x02",
		"stability/latest.json", `{"error":{"message":"Cannot find module 'x'"}}`, "summary.md", "# Summary")},
	"our zip": {cause.StateLocked, zipped("failure.json", `{"kind":"outage","error":"It is down."}`,
		"logs.json", `[{"problems":[{"signs":["state-locked"]}]}]`)},
	"our zip's warnings": {cause.Unknown, zipped("logs.json",
		`[{"file":"a.log","problems":[{"level":"warn","signs":["state-locked"]}]}]`)},
}

func TestRead(t *testing.T) {
	for name, c := range inputs {
		sources, err := Read(strings.NewReader(c.text), nil)
		if got := cause.Explain(sources, cause.Install{}); err != nil || got.Cause != c.want {
			t.Errorf("%s: got %s %q, %v; want %s", name, got.Cause, got.Evidence, err, c.want)
		}
	}
}

func TestNothingToRead(t *testing.T) {
	for text, want := range map[string]error{
		"": ErrEmpty, " \n\x1b[0m\n": ErrEmpty, "\x7fELF\x02\x01\x01\x00\x00": ErrBinary, zipped("a", "b")[:40]: zip.ErrFormat,
	} {
		if _, err := Read(strings.NewReader(text), nil); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
}

func TestALongLogIsReducedAroundItsLastFailure(t *testing.T) {
	filler := strings.Repeat("10:00:00 [gateway] served a request in good time\n", 3*maxTail/48)
	text := "Error: ENOSPC\n" + filler + "Config invalid\n- a.b: too long\n" + filler + "10:00:00 warn Config invalid\n" + filler
	sources, err := Read(strings.NewReader(text), nil)
	if err != nil || len(sources[0].Text) > 3*maxTail {
		t.Fatalf("too much was kept, or %v", err)
	}
	if d := cause.Explain(sources, cause.Install{}); !strings.Contains(strings.Join(d.Evidence, "\n"), "a.b: too long") {
		t.Errorf("got %s %q", d.Cause, d.Evidence)
	}
}

// Invariant 7.
func TestSecretsAreGoneBeforeTextIsCut(t *testing.T) {
	secret := strings.Repeat("Zq7x", 5)
	for _, text := range []string{
		"EACCES " + secret[:9] + "\x1b[1m" + secret[9:],
		strings.Repeat("x", maxPiece-9) + secret,
		`{"level":"error","message":"EACCES \u005a` + secret[1:] + `"}`,
		`{"error":"EACCES ` + secret + `"}`,
		zipped("a.log", secret),
	} {
		sources, err := Read(strings.NewReader(text), redact.New(redact.Options{Secrets: []string{secret}}))
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range sources {
			if s.Failure != nil {
				s.Text = s.Failure.Text()
			}
			if strings.Contains(s.Text, "q7x") {
				t.Errorf("%.40q kept a secret", text)
			}
		}
	}
}

// Whatever is pasted, the answer is plain lines, and each step is one that a shell can read.
func FuzzRead(f *testing.F) {
	for _, c := range inputs {
		f.Add(c.text)
	}
	f.Add("Mar 03 10:00:00 h n[7]: │ EACCES: no, open '/a`b`' │\n- Reason code: dirty\nPlugin \"a\" failed to load")
	f.Fuzz(func(t *testing.T, text string) {
		sources, err := Read(strings.NewReader(text), nil)
		if err != nil {
			return
		}
		d := cause.Explain(sources, cause.Install{})
		for _, line := range append(d.Evidence, d.Next...) {
			if line == "" || !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
				t.Errorf("bad line %q", line)
			}
		}
		for _, line := range d.Next {
			if file, err := syntax.NewParser().Parse(strings.NewReader(line), ""); err != nil || len(file.Stmts) > 1 {
				t.Errorf("bad step %q: %v", line, err)
			}
		}
	})
}
