package redact

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf8"
)

func TestKnownSecrets(t *testing.T) {
	odd, token := `p@ss/w"rd <é>?~ (x)\!`, fake(40)
	r := New(Options{Secrets: []string{odd, token + "\n", "", "abc", "redact"}})
	escaped, _ := json.Marshal(odd)
	for _, form := range []string{
		odd, url.QueryEscape(odd), url.PathEscape(odd), strings.ToLower(url.QueryEscape(odd)), string(escaped[1 : len(escaped)-1]),
		`p@ss/w\"rd <\u00e9>?~ (x)\\!`, jsonEscape(jsonEscape(odd)), token, token[:20], token[20:],
	} {
		check(t, r, "abc "+form+" def", "abc "+mark+" def")
	}
	for _, enc := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, before := range []string{"", "a", "ab", "user:name:"} {
			for _, after := range []string{"", "y", "yz"} {
				check(t, r, "x="+enc.EncodeToString([]byte(before+odd+after))+" y", "x="+mark+" y")
			}
		}
	}
	wrapped := base64.StdEncoding.EncodeToString([]byte("user:" + token))
	check(t, r, wrapped[:32]+"\n"+wrapped[32:], mark+"\n"+mark)
}

func TestPaths(t *testing.T) {
	r := New(Options{Paths: []Path{{"/home/u", "~"}, {"/home/u/.app/", "$STATE"}, {"/", "ROOT"}, {"", "NONE"}, {`C:\Users\Jo Ann`, "~"}}})
	for in, want := range map[string]string{
		"/home/u/.app/logs /home/u/.app2 /home/u.": "$STATE/logs ~/.app2 ~.",
		"PATH=/home/u/bin:/home/u\n/home/u/x":      "PATH=~/bin:~\n~/x",
		"at file:///home/u/a.js -I/home/u/include": "at file://~/a.js -I~/include",
		`c:\users\jo ann\a C:/Users/Jo%20Ann/a`:    `~\a ~/a`,
		"/home/user /home/u.old /mnt/home/u /":     "/home/user /home/u.old /mnt/home/u /",
		"/home/u/home/u /home/ué":                  "~/home/u /home/ué",
		"token=/home/u/x":                          "token=" + mark,
	} {
		checkNested(t, r, in, want)
	}
	check(t, r, `"\/home\/u\/a"`, `"~\/a"`)
}

func TestSecretsAcrossWindows(t *testing.T) {
	begin, body, end := pem(50)
	r := New(Options{Secrets: []string{"open, sesame\nplease"}})
	in := "password = \"a, b c\" " + begin + body + end + " ghp_" + fake(36) + " open, sesame\nplease "
	want := `password = "` + mark + `" ` + mark + " " + mark + " " + mark + " "
	for _, filler := range []string{"a line\n", "words, ", "......."} {
		for _, edge := range []int{windowSize - lookahead, windowSize} {
			for _, before := range []int{7, 21, 1000, len(in) - 40, len(in) - 7} {
				pad := strings.Repeat(filler, (edge-before)/len(filler)) + " "
				tail := strings.Repeat(".", 2*lookahead)
				var got strings.Builder
				if err := r.Copy(&got, iotest.HalfReader(strings.NewReader(pad+in+tail))); err != nil || got.String() != pad+want+tail {
					t.Fatalf("%q, %d before %d: %v, %q", filler, before, edge, err, Clip(strings.Trim(got.String(), filler+"."), 200))
				}
			}
		}
	}
}

func TestSecretsLongerThanAWindow(t *testing.T) {
	begin, body, end := pem(1)
	huge := fake(3 * windowSize)
	for _, c := range [][2]string{
		{"a § b", "ghp_" + huge}, {`a token="§" b`, strings.Repeat(`x \" `, windowSize)}, {"a token=§ b", huge},
		{"a § b", begin + strings.Repeat(body[:65], windowSize/20) + body + end},
	} {
		check(t, builtin, strings.Replace(c[0], "§", c[1], 1), strings.Replace(c[0], "§", mark, 1))
	}
	check(t, builtin, huge, huge)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// When input pauses, no more than a window waits for the rest.
func TestCopyStreams(t *testing.T) {
	paused, resume := io.Pipe()
	out, dst := io.Pipe()
	go func() {
		dst.CloseWithError(builtin.Copy(dst, io.MultiReader(strings.NewReader(strings.Repeat("x", 5*windowSize)), paused)))
	}()
	if _, err := io.CopyN(io.Discard, out, 4*windowSize); err != nil {
		t.Fatal(err)
	}
	resume.Close()
	if n, err := io.Copy(io.Discard, out); err != nil || n != windowSize {
		t.Errorf("the last %d bytes came with %v", n, err)
	}
}

func TestCopyErrors(t *testing.T) {
	broken := errors.New("broken")
	var got strings.Builder
	err := builtin.Copy(&got, io.MultiReader(strings.NewReader("token=abc"), iotest.ErrReader(broken)))
	if !errors.Is(err, broken) || got.String() != "token="+mark {
		t.Errorf("got %q, %v", got.String(), err)
	}
	if err := builtin.Copy(writerFunc(func([]byte) (int, error) { return 0, broken }), strings.NewReader("a")); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestConcurrentFirstUse(t *testing.T) {
	r := New(Options{Secrets: []string{"open sesame"}, Paths: []Path{{"/a", "~"}}})
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() { check(t, r, "/a open sesame", "~ "+mark) })
	}
	wg.Wait()
}

func TestClip(t *testing.T) {
	const text = "aé世🙂bé世🙂cé世🙂"
	for limit := -1; limit <= len(text)+1; limit++ {
		got := Clip(text, limit)
		head, tail, _ := strings.Cut(got, "…")
		if len(got) > max(limit, 0) || len(got) < limit-3 || !utf8.ValidString(got) || !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) {
			t.Errorf("limit %d gave %q", limit, got)
		}
	}
	if got := Clip("0123456789", 7); got != "01…89" {
		t.Errorf("got %q", got)
	}
	if got := builtin.Excerpt("failed with ghp_"+fake(36), 30); got != "failed with "+mark {
		t.Errorf("got %q", got)
	}
}

func TestPlain(t *testing.T) {
	for in, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\x1b[?25l\x1b(B\x1bc":           "red",
		"\x1b]0;title\aa\x1b]8;;http://x\x1b\\b\x1bPq\x1b\\": "ab",
		"a\r\nb\rc\td\x00\b\x7f\u009b2J":                     "a\nb\nc\td",
		"\uFEFFa\u202Eb\u2066c 世👩\u200d💻":                    "abc 世👩\u200d💻",
		"a\xffb\x1b":                "a\uFFFDb",
		"\x1b]never closed\nnext\a": "never closed\nnext",
	} {
		if got := Plain(in); got != want {
			t.Errorf("%q gave %q", in, got)
		}
	}
	check(t, builtin, Plain("gh\x1b[1mp_"+fake(10)+"\x1b[0m"+fake(26)), mark)
}

func TestGluedFragments(t *testing.T) {
	secret := fake(24)
	r := New(Options{Secrets: []string{secret}, Paths: []Path{{"/home/u", "~"}}})
	parts := slices.Concat(tokens(), harmless, labelledForms, apartForms, commandForms, []string{secret, mark, "/home/u", "\x1b[1m"})
	glue := []string{"", "", " ", "\n", `"`, `\`, "=", ":", ",", "@"}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var b strings.Builder
		for range 4 {
			part := parts[rng.IntN(len(parts))]
			if part != secret && rng.IntN(3) == 0 {
				part = part[:rng.IntN(len(part))]
			}
			b.WriteString(part + glue[rng.IntN(len(glue))])
		}
		once := r.Text(b.String())
		if twice := r.Text(once); twice != once || strings.Contains(once, secret) {
			t.Fatalf("%q became %q, then %q", b.String(), once, twice)
		}
	}
}

func FuzzRedact(f *testing.F) {
	for _, seed := range append(tokens(), harmless...) {
		f.Add(seed)
	}
	for _, form := range slices.Concat(labelledForms, apartForms, commandForms) {
		f.Add(strings.ReplaceAll(form, "§", fake(12)))
	}
	secret := fake(24)
	r := New(Options{Secrets: []string{secret}, Paths: []Path{{"/home/u", "~"}, {`C:\u`, "~"}}})
	f.Fuzz(func(t *testing.T, s string) {
		once := r.Text(s)
		if twice := r.Text(once); twice != once {
			t.Errorf("%q became %q", once, twice)
		}
		if got := r.Text(s[:len(s)/2] + secret + s[len(s)/2:]); strings.Contains(got, secret[:8]) && !strings.Contains(s, secret[:4]) {
			t.Errorf("the secret is in %q", got)
		}
		if got, err := r.JSON([]byte(s)); err == nil && !json.Valid(got) {
			t.Errorf("invalid JSON %q", got)
		}
		control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if got := Clip(Plain(once), 40); len(got) > 40 || !utf8.ValidString(got) || strings.ContainsFunc(got, control) {
			t.Errorf("not plain: %q", got)
		}
	})
}

func benchmark(b *testing.B, unit string) {
	o := Options{Paths: []Path{{"/tmp", "~"}, {"/home/u", "~"}, {"/home/u/.app", "$STATE"}}}
	for n := range 20 {
		o.Secrets = append(o.Secrets, fake(32+n))
	}
	r, text := New(o), strings.Repeat(unit, 1<<20/len(unit))
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		r.Text(text)
	}
}

func BenchmarkGatewayLog(b *testing.B) {
	log, err := os.ReadFile("testdata/gateway.jsonl")
	if err != nil {
		b.Fatal(err)
	}
	benchmark(b, string(log))
}

// BenchmarkRepeats shows up a rule that rescans: its speed would be near zero.
func BenchmarkRepeats(b *testing.B) {
	for _, unit := range []string{
		"a", "sk-", "eyJ.", "token=", "token:", `key="`, `key=\"`, "key=", "token:[", "token:\n ", "a@", "a.b@", "+1", "://", "://a:", "-", "\\",
		"--token ", "<token>", "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "/home/u", "Cookie: a=b; ", "token:\n", "config set ",
		"mysql ", "docker a ", `mysql "`, "mysql -p", "\x1b[1m", `\e[1`, "token:\x1b[m", `["token",`,
		`"token" `, `"token","`, `token\u003d`, "%25", "%20\n", "&amp;", "a a token:\n", "Bearer\n", `token:\n`,
	} {
		b.Run(unit, func(b *testing.B) { benchmark(b, unit) })
	}
}

// BenchmarkJSONArray shows up work that grows faster than an array: its speed would fall with the size.
func BenchmarkJSONArray(b *testing.B) {
	for name, unit := range map[string]string{
		"lines":   `"2026-09-06T10:00:00Z [gateway] request done in 12 ms, token=abc"`,
		"words":   `"a"`,
		"numbers": `12345`,
		"objects": `{"level":"info","msg":"request done","ms":12,"token":"abc"}`,
	} {
		for _, megabytes := range []int{1, 4, 60} {
			b.Run(fmt.Sprintf("%s/%dMB", name, megabytes), func(b *testing.B) {
				data := []byte("[" + strings.Repeat(unit+",", megabytes*1e6/(len(unit)+1)) + unit + "]")
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := builtin.JSON(data); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
