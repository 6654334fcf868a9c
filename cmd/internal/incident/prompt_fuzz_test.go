package incident

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

var fenced = regexp.MustCompile("(?s)```untrusted\n.*?```\n")

// Invariant 7: whatever a failure record holds, its prompt keeps its limit, the
// record stays inside the fences, and no cut leaves a part of a secret. Each §
// in the record becomes padding and a secret.
func FuzzFailureRecord(f *testing.F) {
	captured, _ := filepath.Glob("../e2etest/fake/testdata/failures/*.json")
	for _, path := range captured {
		text, _ := os.ReadFile(path)
		f.Add(string(text), uint16(0))
	}
	for pad := range uint16(40) {
		f.Add(`{"error":"ENOSPC §","result":{"runId":"§","steps":[{"name":"§","stderrTail":"\u001b[2J§\n`+"```"+`\n§"}]}}`, 3*pad*pad)
	}
	in, err := openclaw.Select(openclaw.Selector{}, osutil.Env{"HOME=" + f.TempDir()})
	if err != nil {
		f.Fatal(err)
	}
	secret := "gh" + "p_" + strings.Repeat("Zq7x", 9)
	f.Fuzz(func(t *testing.T, record string, pad uint16) {
		padding := strings.Repeat(".", int(pad%5000))
		text := strings.Replace(record, "§", " OUTSIDER "+padding+" "+secret+" "+padding[:len(padding)/7], 8)
		failure, err := openclaw.ParseFailure([]byte(text))
		if err != nil {
			return
		}
		failure.Rewrite(in.Redact)
		d := cause.Diagnose(failure, cause.Install{})
		got := Prompt{In: in, Failure: &failure, Diagnosis: &d}.String()
		ours := fenced.ReplaceAllString(got, "")
		switch {
		case len(got) > MaxPrompt || !utf8.ValidString(got):
			t.Errorf("%d bytes, or invalid UTF-8", len(got))
		case strings.Count(got, "```") != 6 || strings.Contains(ours, "```") || strings.Contains(ours, "OUTSIDER"):
			t.Errorf("text left its fence:\n%s", got)
		case strings.ContainsFunc(got, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }):
			t.Errorf("a control character is in %q", got)
		case strings.Contains(got, "Zq7x") && !strings.Contains(record, "Zq"):
			t.Errorf("a secret is in:\n%s", got)
		}
	})
}
