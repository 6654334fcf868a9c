//go:build unix

package claude

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

func granted(g agent.Grant, env ...string) (agent.Launch, error) {
	return Driver{}.Launch(agent.Turn{Grant: &g, Env: env})
}

func TestClaudeGrantKeepsPathsLiteral(t *testing.T) {
	l := must(granted(agent.Grant{StateDir: `/a b,"c"/[x]*`, Writable: []string{"", "/p (1)/", "/p (1)"}}))
	flags := l.Args[len(l.Args)-4:]
	var settings struct{ Permissions struct{ Allow []string } }
	must(0, json.Unmarshal([]byte(flags[3]), &settings))
	want := []string{"Bash(openclaw *)", `Edit(//a b,"c"/\\[x\\]\\*/**)`, `Edit(//p \(1\)/**)`}
	if !slices.Equal(flags[:3], []string{"--permission-mode", "dontAsk", "--settings"}) || !slices.Equal(settings.Permissions.Allow, want) {
		t.Errorf("flags = %q", flags)
	}
	if _, err := granted(agent.Grant{StateDir: "/a?b"}); err == nil || !strings.Contains(err.Error(), "no literal ?") {
		t.Errorf("a question mark: %v", err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
