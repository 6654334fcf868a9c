//go:build unix

package agent

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func granted(name Name, g Grant, env ...string) (launch, error) {
	return drivers[name].launch(Turn{Grant: &g, Env: env})
}

func TestClaudeGrantKeepsPathsLiteral(t *testing.T) {
	l := must(granted(Claude, Grant{StateDir: `/a b,"c"/[x]*`, Writable: []string{"", "/p (1)/", "/p (1)"}}))
	flags := l.args[len(l.args)-4:]
	var settings struct{ Permissions struct{ Allow []string } }
	must(0, json.Unmarshal([]byte(flags[3]), &settings))
	want := []string{"Bash(openclaw *)", `Edit(//a b,"c"/\\[x\\]\\*/**)`, `Edit(//p \(1\)/**)`}
	if !slices.Equal(flags[:3], []string{"--permission-mode", "dontAsk", "--settings"}) || !slices.Equal(settings.Permissions.Allow, want) {
		t.Errorf("flags = %q", flags)
	}
	if _, err := granted(Claude, Grant{StateDir: "/a?b"}); err == nil || !strings.Contains(err.Error(), "no literal ?") {
		t.Errorf("a question mark: %v", err)
	}
}

func TestCodexGrantCreatesItsFoldersAndPrecedesResume(t *testing.T) {
	state, cache := filepath.Join(t.TempDir(), `a b,"c"*`), filepath.Join(t.TempDir(), "cache", "openclaw")
	l := must(codex{}.launch(Turn{Grant: &Grant{StateDir: state, Writable: []string{cache}}, Resume: "c1"}))
	want := []string{
		"--sandbox", "workspace-write", "--config", "sandbox_workspace_write.network_access=true", "--config", `approval_policy="never"`,
		"--add-dir", state, "--add-dir", cache, "resume", "c1", "-",
	}
	if !slices.Equal(l.args[len(l.args)-len(want):], want) {
		t.Errorf("args = %q", l.args)
	}
	if _, err := os.Stat(cache); err != nil {
		t.Error(err)
	}
}

func TestOpenCodeGrantFollowsTheUsersRules(t *testing.T) {
	for _, tt := range []struct{ existing, dir, want string }{
		{"", `/a b,"c"[x]`, `{"permission":{"external_directory":{"/a b,\"c\"[x]/*":"allow"}}}`},
		{"", "/{env:HOME}", `{"permission":{"external_directory":{"/\u007benv:HOME}/*":"allow"}}}`},
		{`{"permission":"ask"}`, "/s", `{"permission":{"*":"ask","external_directory":{"/s/*":"allow"}}}`},
		{
			` { "permission": {"external_directory":{"/s/*":"deny","*":"ask"}, "bash":{"z*":"deny","*":"ask"}}, "model":"{env:M}" }`, "/s",
			`{"model":"{env:M}","permission":{"bash":{"z*":"deny","*":"ask"},"external_directory":{"*":"ask","/s/*":"allow"}}}`,
		},
	} {
		l := must(granted(OpenCode, Grant{StateDir: tt.dir}, openCodeConfigEnv+"="+tt.existing))
		if got := envValue(l.env, openCodeConfigEnv); got != tt.want {
			t.Errorf("got  %s\nwant %s", got, tt.want)
		}
	}
}

func TestOpenCodeGrantIsRefusedRatherThanWidened(t *testing.T) {
	for _, tt := range []struct{ existing, dir, want string }{
		{"", "/home/*", "no literal"},
		{"{broken", "/s", openCodeConfigEnv},
		{`"text"`, "/s", openCodeConfigEnv},
		{`{"permission":[]}`, "/s", openCodeConfigEnv},
	} {
		if _, err := granted(OpenCode, Grant{StateDir: tt.dir}, openCodeConfigEnv+"="+tt.existing); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%+v: %v", tt, err)
		}
	}
}
