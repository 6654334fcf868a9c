//go:build unix

package embedded

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

func filesOf(in *openclaw.Installation) files {
	return files{roots: ForRepair(in, openclaw.Program{}, "").Roots, stores: readConfig(in).stores(), redactor: newRedactor(in)}
}

func TestFileToolsStayInside(t *testing.T) {
	t.Parallel()
	in := install(t, `{secrets: {providers: {f: {source: "file", path: "~/.openclaw/vault"}}}, channels: {telegram: {tokenFile: "~/.openclaw/bot"}}}`)
	f, state := filesOf(in), in.StateDir+"/"
	for link, target := range map[string]string{"out": in.Home, "alias": ".env", "dangling": in.Home + "/absent"} {
		must(0, os.Symlink(target, state+link))
	}
	for _, name := range []string{
		"../private", "out/private", ".env", ".env.bak", "alias", "credentials/a.json", "Credentials/b", "vault", "bot",
		"agents/main/agent/models.json", "state/openclaw.sqlite-wal", "identity/device.json",
	} {
		put(state+name, "kept")
		_, read := f.read(state+name, 0)
		_, write := f.write(state+name, "lost")
		_, edit := f.edit(state+name, "kept", "lost")
		for _, err := range []error{read, write, edit} {
			if _, denied := errors.AsType[denial](err); !denied || get(state+name) != "kept" {
				t.Errorf("%s: %v, and it holds %q", name, err, get(state+name))
			}
		}
	}
	must(f.write(state+".env.example", "KEY="))
	if _, err := f.write(state+"dangling", "lost"); err == nil || get(in.Home+"/absent") != "" {
		t.Errorf("a dangling link: %v", err)
	}
}

func TestConfigElsewhereOpensOnlyItself(t *testing.T) {
	t.Parallel()
	in := install(t, "{}")
	in = in.WithConfig(filepath.Join(in.Home, "claw.json"))
	put(in.ConfigPath, "{a: 1}")
	put(filepath.Join(in.Home, "diary"), "private")
	must(filesOf(in).edit("~/claw.json", "1", "2"))
	if _, err := filesOf(in).read("~/diary", 0); err == nil || get(in.ConfigPath) != "{a: 2}" {
		t.Errorf("its neighbour: %v; the config: %q", err, get(in.ConfigPath))
	}
}

func TestHiddenValuesSurvive(t *testing.T) {
	t.Parallel()
	line := "  token: \"" + rand.Text() + "\",\r\n"
	in := install(t, "")
	put(in.ConfigPath, "\ufeff{\r\n"+line+"  bad: 1,\r\n  dir: \""+in.Home+"/old\",\r\n}\r\n")
	f := filesOf(in)
	shown := must(f.read(in.ConfigPath, 0))
	_, whole := f.write(in.ConfigPath, shown)
	_, without := f.write(in.ConfigPath, "{}")
	_, across := f.edit(in.ConfigPath, `"[redacted]",`+"\n  bad: 1,", `"[redacted]",`)
	_, over := f.edit(in.ConfigPath, "token: ", `token: "[redacted]", was: `)
	_, twice := f.edit(in.ConfigPath, ",", ";")
	for i, err := range []error{whole, without, across, over, twice} {
		if err == nil {
			t.Errorf("change %d was made", i)
		}
	}
	must(f.edit(in.ConfigPath, "  bad: 1,\n", ""))
	must(f.edit(in.ConfigPath, `"~/old"`, `"~/new"`))
	if got, want := get(in.ConfigPath), "\ufeff{\r\n"+line+"  dir: \""+in.Home+"/new\",\r\n}\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if mode := must(os.Stat(in.ConfigPath)).Mode().Perm(); mode != 0o700 {
		t.Errorf("the mode became %v", mode)
	}
}

func TestReadPages(t *testing.T) {
	t.Parallel()
	in := install(t, "{}")
	path := filepath.Join(in.StateDir, "log")
	put(path, strings.Repeat("one line\n", 2000)+"the end\n")
	wantText(t, must(filesOf(in).read(path, 0)), "offset 1810")
	wantText(t, must(filesOf(in).read(path, 1810)), "the end")
	put(path, "\xff\xfeh\x00i\x00")
	wantText(t, must(filesOf(in).read(path, 0)), "hi")
}
