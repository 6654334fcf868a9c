package openclaw

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

func TestMain(m *testing.M) {
	SharedTemp = ""
	keeper.Main()
	os.Exit(m.Run())
}

// files maps paths under a home to their text, in which @ is that home. Text
// that starts with "-> " makes a symlink.
type files map[string]string

func (f files) write(t *testing.T) (home string) {
	t.Helper()
	home = osutil.Resolve(t.TempDir())
	for name, text := range f {
		path := filepath.Join(home, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(at(home, text)), 0o700))
		}
	}
	return home
}

func at(home, text string) string { return strings.ReplaceAll(text, "@/", home+"/") }

// short is the reverse of at.
func short(home string, texts ...string) string {
	return filepath.ToSlash(strings.ReplaceAll(strings.Join(texts, " "), home, "@"))
}

func (f files) install(t *testing.T, sel Selector, env ...string) *Installation {
	t.Helper()
	home := f.write(t)
	all := osutil.Env{"HOME=" + home}
	for _, entry := range env {
		all = append(all, at(home, entry))
	}
	in, err := Select(sel, all)
	must(t, err)
	return in
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// fault checks that err mentions want, or is nil if want is "".
func fault(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
		t.Errorf("%s: got error %v, want %q", what, err, want)
	}
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return string(data)
}

func TestSelect(t *testing.T) {
	const work = "OPENCLAW_STATE_DIR=~/.openclaw-work OPENCLAW_CONFIG_PATH=~/c.json OPENCLAW_PROFILE=work"
	for name, tt := range map[string]struct {
		files files
		sel   Selector
		env   string
		want  string // state, config and profile
	}{
		"nothing yet":       {want: "@/.openclaw @/.openclaw/openclaw.json -"},
		"legacy":            {files: files{".clawdbot/clawdbot.json": ""}, want: "@/.clawdbot @/.clawdbot/clawdbot.json -"},
		"legacy config":     {files: files{".clawdbot/clawdbot.json": "", ".openclaw/x": ""}, want: "@/.openclaw @/.clawdbot/clawdbot.json -"},
		"new beats legacy":  {files: files{".clawdbot/clawdbot.json": "", ".openclaw/openclaw.json": ""}, want: "@/.openclaw @/.openclaw/openclaw.json -"},
		"OpenClaw's home":   {env: "OPENCLAW_HOME=~/h", want: "@/h/.openclaw @/h/.openclaw/openclaw.json -"},
		"variables":         {env: work, want: "@/.openclaw-work @/c.json work"},
		"profile variable":  {env: "OPENCLAW_PROFILE=work", want: "@/.openclaw @/.openclaw/openclaw.json work"},
		"profile flag":      {sel: Selector{Profile: "b"}, env: work, want: "@/.openclaw-b @/.openclaw-b/openclaw.json b"},
		"default profile":   {sel: Selector{Profile: "Default"}, env: work, want: "@/.openclaw @/.openclaw/openclaw.json -"},
		"state flag":        {sel: Selector{StateDir: "~/s"}, env: work, want: "@/s @/s/openclaw.json -"},
		"flag agrees":       {sel: Selector{StateDir: "~/.openclaw-work/"}, env: work, want: "@/.openclaw-work @/c.json work"},
		"profile by folder": {sel: Selector{StateDir: "~/.openclaw-b"}, want: "@/.openclaw-b @/.openclaw-b/openclaw.json b"},
		"symlink":           {files: files{"disk/x": "", ".openclaw": "-> disk"}, want: "@/disk @/disk/openclaw.json -"},
	} {
		in := tt.files.install(t, tt.sel, strings.Fields(tt.env)...)
		equal(t, name, short(in.Home, in.StateDir, in.ConfigPath, cmp.Or(in.Profile, "-")), tt.want)
	}
	_, err := Select(Selector{Profile: "../x"}, osutil.Env{"HOME=" + t.TempDir()})
	fault(t, "bad profile", err, "invalid profile")
}

func TestARedactedCommandStillSelectsItsInstallation(t *testing.T) {
	outside := filepath.Join(osutil.Resolve(t.TempDir()), "state")
	for _, dir := range []string{"~/other", "~/a b", outside} {
		in := files{}.install(t, Selector{StateDir: dir})
		for _, dialect := range []shell.Dialect{shell.POSIX, shell.PowerShell} {
			at := in.Address()
			at.Shell = dialect
			for _, line := range []string{at.Command("restore"), at.OpenClaw("doctor")} {
				want := strings.Replace(line, in.StateDir, filepath.FromSlash(dir), 1)
				equal(t, "redacted twice", in.Redact(in.Redact(line)), want)
			}
		}
		equal(t, "any other mention", in.Redact("in "+in.StateDir), "in $OPENCLAW_STATE_DIR")
	}
}

func TestCompareVersions(t *testing.T) {
	ascending := []string{"2026.8.2", "2026.9.6-beta.2", "2026.9.6-beta.10", "2026.9.6", "2026.9.6-1", "2026.9.6-10", "v2026.9.7", "2026.10.1"}
	for i, a := range ascending {
		for j, b := range ascending {
			if order, ok := CompareVersions(a, b); !ok || order != cmp.Compare(i, j) {
				t.Errorf("CompareVersions(%s, %s) = %d, %v", a, b, order, ok)
			}
		}
	}
	for _, bad := range []string{"", "latest", "unknown"} {
		_, ok := CompareVersions(bad, "2026.9.6")
		equal(t, bad, ok, false)
	}
}
