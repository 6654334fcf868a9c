//go:build unix

package opencode

import (
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func granted(g agent.Grant, env ...string) (agent.Launch, error) {
	return Driver{}.Launch(agent.Turn{Grant: &g, Env: env})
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
		l := must(granted(agent.Grant{StateDir: tt.dir}, configEnv+"="+tt.existing))
		if got := osutil.Env(l.Env).Get(configEnv); got != tt.want {
			t.Errorf("got  %s\nwant %s", got, tt.want)
		}
	}
}

func TestOpenCodeGrantIsRefusedRatherThanWidened(t *testing.T) {
	for _, tt := range []struct{ existing, dir, want string }{
		{"", "/home/*", "no literal"},
		{"{broken", "/s", configEnv},
		{`"text"`, "/s", configEnv},
		{`{"permission":[]}`, "/s", configEnv},
	} {
		if _, err := granted(agent.Grant{StateDir: tt.dir}, configEnv+"="+tt.existing); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%+v: %v", tt, err)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
