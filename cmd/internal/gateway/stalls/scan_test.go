package stalls

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

var noon = time.Date(2026, 5, 20, 12, 0, 0, 0, time.UTC)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func asIs(text string) string { return text }

func line(second int, message string) string {
	return noon.Add(time.Duration(second)*time.Second).Format(time.RFC3339) + " [diagnostic] " + message + "\n"
}

func warning(second int, key, fields string) string {
	return line(second, "stalled session: sessionId=s sessionKey="+key+" state=processing age=400s queueDepth=1 "+fields+" recovery=checking")
}

func recovery(second int, key string) string {
	return line(second, "stuck session recovery: sessionId=s sessionKey="+key+" age=400s action=abort_embedded_run aborted=true drained=true released=0")
}

func outcome(second int, key string) string {
	return line(second, "stuck session recovery outcome: status=aborted action=abort_embedded_run sessionId=s sessionKey="+key)
}

func scan(t *testing.T, logs ...string) *Scanner {
	t.Helper()
	var s Scanner
	for _, log := range logs {
		if err := s.Read(t.Context(), strings.NewReader(log), time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)); err != nil {
			t.Fatal(err)
		}
	}
	return &s
}

func TestVerdicts(t *testing.T) {
	t.Parallel()
	end, silent := recovery(1, "k")+outcome(1, "k"), warning(0, "k", "lastProgressAge=900s")
	quoted := strings.TrimSpace(recovery(1, "k"))
	for name, c := range map[string]struct{ log, want string }{
		"2026.5":             {warning(0, "k", "reason=queued_behind_terminal_active_work lastProgress=codex_app_server:notification:item/completed lastProgressAge=2s terminalProgressStale=true") + end, "progressing"},
		"at the limit":       {warning(0, "k", "lastProgressAge=119s") + end, "progressing"},
		"past the limit":     {warning(0, "k", "lastProgressAge=120s") + end, "stalled"},
		"last warning":       {warning(-30, "k", "lastProgressAge=900s") + warning(0, "k", "lastProgressAge=1s") + end, "progressing"},
		"no warning":         {end, "unknown"},
		"no age":             {warning(0, "k", "reason=x") + end, "unknown"},
		"old warning":        {warning(-90, "k", "lastProgressAge=900s") + end, "unknown"},
		"other conversation": {warning(0, "j", "lastProgressAge=1s") + end, "unknown"},
		"other session":      {strings.Replace(silent, "sessionId=s", "sessionId=t", 1) + end, "unknown"},
		"warning last":       {end + silent, "stalled"},
		"two aborts":         {silent + end + recovery(31, "k"), "unknown stalled"},
		"outcome alone":      {silent + outcome(1, "k"), "stalled"},
		"warning alone":      {silent, ""},
		"released":           {line(1, `stuck session recovery: sessionKey=k action=release_lane aborted=false stopped="a aborted=true b"`), ""},
		"quoted field":       {warning(0, "k", `cronJob="a \" lastProgressAge=1s sessionKey=j \\" lastProgressAge=900s`) + end, "stalled"},
		"error text":         {line(1, "stuck session recovery outcome: sessionKey=k error=x status=aborted"), ""},
		"quoted line":        {warning(0, "k", `lastAssistant="`+quoted+`"`) + "2026-05-20T12:00:00Z [telegram] bob said: " + quoted, ""},
		"other subsystem":    {`{"time":"2026-05-20T12:00:00Z","subsystem":"chat","message":"stuck session recovery: aborted=true"}`, ""},
		"overlong lines":     {strings.Repeat("x", maxLine) + recovery(99, "k") + silent + strings.TrimSpace(recovery(1, "k")) + ` stopped="` + strings.Repeat("x", 2*maxLine), "stalled"},
	} {
		var got []string
		for _, a := range scan(t, c.log).Aborts(asIs) {
			got = append(got, string(a.Verdict))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestEveryFormGivesTheSameAbort(t *testing.T) {
	t.Parallel()
	console, file := string(must(os.ReadFile("testdata/console.txt"))), string(must(os.ReadFile("testdata/file.jsonl")))
	replace := func(text, pattern, with string) string {
		return regexp.MustCompile(pattern).ReplaceAllString(text, with)
	}
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	must(io.WriteString(z, file))
	must(0, z.Close())
	at := time.Date(2026, 12, 25, 16, 36, 5, 0, time.UTC)
	want := scan(t, console).Aborts(asIs)[0]
	if want.Verdict != Stalled || want.SessionKey != "agent:main:telegram:direct:1006" || want.Channel != "telegram" || want.Kind != "direct" {
		t.Fatalf("got %+v", want)
	}
	for name, logs := range map[string][]string{
		"file":          {file},
		"both":          {console, file, console},
		"gzip":          {zipped.String()},
		"no message":    {replace(file, `(?m),"time":.*$`, "}")},
		"BOM and CRLF":  {"\ufeff" + strings.ReplaceAll(file, "\n", "\r\n")},
		"UTF-16":        {must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(console))},
		"coloured":      {replace(console, `(?m)^(\S+) (\S+) (.*)$`, "\x1b[90m$1\x1b[39m \x1b[35m$2\x1b[39m \x1b[33m$3\x1b[39m")},
		"journal":       {replace(console, `(?m)^2`, "Dec 25 16:36:05 box node[7]: 2")},
		"journal, ISO":  {replace(console, `(?m)^(\S+)\+00:00 `, "$1+0000 box node[7]: 01:02:03 ")},
		"journal alone": {replace(console, `(?m)^2026-12-25T16:36:05\S+`, at.Local().Format(time.Stamp)+" box node[7]:")},
	} {
		got := scan(t, logs...).Aborts(asIs)
		if len(got) != 1 || got[0].ID != want.ID || !got[0].Time.Truncate(time.Second).Equal(at) || !reflect.DeepEqual(got[0].Evidence[:3], want.Evidence) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	if s := scan(t, file[:strings.Index(file, "released=0")], "[diagnostic] stuck session recovery: aborted=true",
		strings.ReplaceAll(console, "\n", "\r"), "["+strings.ReplaceAll(file, "\n", ",")+"]"); s.Unreadable != 4 {
		t.Errorf("%d unreadable lines, want 4", s.Unreadable)
	}
	if err := new(Scanner).Read(t.Context(), bytes.NewReader(zipped.Bytes()[:zipped.Len()-9]), at); err == nil {
		t.Error("a gzip file that is cut short gave no error")
	}
}

func TestTheNewestAbortsAreKept(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	const n = MaxAborts * 3 / 2
	for i := range n {
		log.WriteString(recovery(i, fmt.Sprint("k", i)))
	}
	s := scan(t, log.String())
	got := s.Aborts(asIs)
	if !s.Truncated || len(got) != MaxAborts || got[0].SessionKey != fmt.Sprint("k", n-1) || got[MaxAborts-1].SessionKey != fmt.Sprint("k", n-MaxAborts) {
		t.Errorf("%d aborts, the newest %+v", len(got), got[0])
	}
}

// BenchmarkGigabyte scans 1 GB in which every abort is in a new conversation,
// and reports all the memory that the process has taken from the system.
func BenchmarkGigabyte(b *testing.B) {
	chatter := `{"time":"2026-05-20T12:00:00Z","message":"` + strings.Repeat("message processed ", 30) + "\"}\n"
	for _, between := range []int{1000, 0} {
		b.Run(fmt.Sprint(between, " lines between aborts"), func(b *testing.B) {
			const size = 1e9
			b.SetBytes(size)
			filler := strings.Repeat(chatter, between)
			for b.Loop() {
				r, w := io.Pipe()
				go func() {
					out := bufio.NewWriterSize(w, 64<<10)
					for i, n := 0, 0; n < size; i++ {
						key := fmt.Sprint("agent:main:telegram:direct:", i)
						n += must(out.WriteString(filler))
						n += must(out.WriteString(warning(i, key+"0a", "lastProgressAge=9s") + warning(i, key, "lastProgressAge=900s") + recovery(i, key)))
					}
					w.CloseWithError(out.Flush())
				}()
				var s Scanner
				if err := s.Read(b.Context(), r, noon); err != nil || s.Aborts(asIs)[0].Verdict != Stalled {
					b.Fatal("the last abort was misread: ", err)
				}
			}
			var m runtime.MemStats
			runtime.ReadMemStats(&m)
			b.ReportMetric(float64(m.Sys)/1e6, "peak-MB")
		})
	}
}
