//go:build unix

package agent

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// installScripts puts a shell script on a new PATH under each name.
func installScripts(t *testing.T, script string, programs ...string) (env []string) {
	dir := t.TempDir()
	for _, name := range programs {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return []string{"PATH=" + dir}
}

func TestManualCommandsRunInSh(t *testing.T) {
	const text = "Répare «ça» $HOME\n"
	path := filepath.Join(t.TempDir(), `it's "Zoë" $HOME.md`)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[Name]string{
		"claude": "-p|" + text, "codex": "exec|--skip-git-repo-check|-|" + text, "opencode": "run|" + text, "pi": "--print|" + text,
		"muse": "exec|--prompt-file|" + path + "|", "grok": "--prompt-file|" + path + "|", "cursor": "--print|" + text,
		"kimi": "--prompt|" + pointTo(path) + "|", "qwen": text,
	} {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", ManualCommand(name, []string{"STATE=" + path}, path).POSIX())
		cmd.Env = []string{installScripts(t, `printf '%s|' "$STATE" "$@"; cat`, name.program())[0] + ":/usr/bin:/bin"}
		if got, err := cmd.CombinedOutput(); err != nil || string(got) != path+"|"+want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if got := ManualCommand(Codex, nil, "").POSIX(); got != "codex" {
		t.Errorf("with no saved prompt: %s", got)
	}
}

func TestFind(t *testing.T) {
	env := installScripts(t, "echo --verbose", "qwen", "cursor-agent", "pi", "claude")
	if got := DetectInteractive(env); !slices.Equal(got, []Name{"claude", "pi", "cursor", "qwen"}) {
		t.Errorf("detected %q", got)
	}
	if a, err := FindInteractive(t.Context(), []Name{"codex", "cursor", "pi"}, env); err != nil || filepath.Base(a.Path) != "cursor-agent" {
		t.Errorf("got %+v, %v", a, err)
	}
	if a, err := FindInteractive(t.Context(), Names(), env); a.Name != Claude || err == nil || !strings.Contains(err.Error(), "--safe-mode") {
		t.Errorf("an old Claude: got %+v, %v", a, err)
	}
	if a, err := FindInteractive(t.Context(), []Name{"kimi"}, env); a.Name != "" || !errors.Is(err, ErrNotFound) {
		t.Errorf("a missing agent: got %+v, %v", a, err)
	}
}

func TestParse(t *testing.T) {
	for typed, want := range map[string]Name{" Claude": "claude", "cursor-agent": "cursor", "qwen": "qwen", "vim": "", "": ""} {
		if got, err := ParseInteractive(typed); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", typed, got, err)
		}
	}
}

func TestRunPassesThePrompt(t *testing.T) {
	long := strings.Repeat("x", 200<<10)
	for _, c := range []struct {
		name         Name
		prompt, want string
	}{
		{"pi", "it's\n$x", "it's\n$x|"},
		{"opencode", "P", "--prompt|P|"},
		{"kimi", "P", "--prompt|P|"},
		{"qwen", "P", "--prompt-interactive|P|"},
		{"codex", long, pointTo("/saved") + "|"},
	} {
		env, dir := installScripts(t, `printf '%s|' "$@" >got; kill -KILL $$`, string(c.name)), t.TempDir()
		a, _ := FindInteractive(t.Context(), []Name{c.name}, env)
		code, err := RunInteractive(t.Context(), nil, Session{Agent: a, Prompt: c.prompt, PromptPath: "/saved", Dir: dir, Env: env})
		if got, _ := os.ReadFile(filepath.Join(dir, "got")); code != 137 || err != nil || string(got) != c.want {
			t.Errorf("%s: exit %d, %v, given %.80q", c.name, code, err, got)
		}
	}
}
