package stalls

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Invariant 7: no log crashes the scan, or gets a part of a secret into an abort.
// Each § in the log becomes padding and a secret.
func FuzzLog(f *testing.F) {
	for _, name := range []string{"console.txt", "file.jsonl"} {
		for line := range strings.Lines(string(must(os.ReadFile("testdata/" + name)))) {
			f.Add(line+recovery(1, "k"), uint16(0))
		}
	}
	for pad := uint16(380); pad < maxField; pad += 11 {
		f.Add(warning(0, "§", "lastProgress=§ activeTool=§")+recovery(1, "§"), pad)
	}
	in := must(openclaw.Select(openclaw.Selector{}, osutil.Env{"HOME=" + f.TempDir()}))
	secret := "gh" + "p_" + strings.Repeat("Zq7x", 9)
	f.Fuzz(func(t *testing.T, log string, pad uint16) {
		var s Scanner
		text := strings.Replace(log, "§", "x/"+strings.Repeat(".", int(pad%1000))+secret+"/", 8)
		for line := range strings.Lines(text) {
			if e, err := parse([]byte(line), noon); err == nil && (len(e.Text) > maxField || e.Time.IsZero()) {
				t.Errorf("read %+v", e)
			} else if err != nil && !errors.Is(err, errOther) && !errors.Is(err, errUnreadable) {
				t.Error(err)
			}
		}
		_ = s.Read(t.Context(), strings.NewReader(text), noon) // it may pass for gzip
		for _, a := range s.Aborts(in.Redact) {
			if got := fmt.Sprint(a.Shown(t.Context(), in)); strings.Contains(got, "Zq7x") && !strings.Contains(log, "Zq") {
				t.Errorf("a secret is in %s", got)
			}
		}
	})
}

// Invariant 7: a line past the limit is passed over, and hides nothing after it.
func TestALineOverTheLimit(t *testing.T) {
	t.Parallel()
	s := scan(t, strings.Repeat("x", 2*maxLine)+recovery(0, "unread")+recovery(1, "k"))
	if got := s.Aborts(asIs); len(got) != 1 || got[0].SessionKey != "k" {
		t.Errorf("got %+v", got)
	}
}
