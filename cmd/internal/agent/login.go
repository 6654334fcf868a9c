package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// A login is how an agent is asked whether it has credentials, without calling a model.
type login struct {
	ask []string
	// yes matches the output when it has, for an agent that exits 0 either way.
	yes *lazyregexp.Regexp
	fix string
}

var logins = map[Name]login{
	Claude: {ask: []string{"auth", "status"}, fix: "claude auth login"},
	Codex:  {ask: []string{"login", "status"}, fix: "codex login"},
	OpenCode: {ask: []string{"auth", "list"},
		yes: lazyregexp.MustCompile(`\b[1-9]\d* (credential|environment variable)`), fix: "opencode auth login"},
	Pi: {ask: []string{"--list-models"}, yes: lazyregexp.MustCompile(`(?m)^provider\s+model\b`), fix: "pi, then /login"},
}

// LoginCommand is what a person runs to log the agent in.
func (n Name) LoginCommand() string { return logins[n].fix }

// LoggedIn reports whether the agent says that it has credentials under env.
// It spends nothing, so it cannot tell whether the provider still accepts them.
func (a Agent) LoggedIn(ctx context.Context, env []string) (bool, error) {
	l, ok := logins[a.Name]
	if !ok {
		return false, fmt.Errorf("%s has no login", a.Name.Title())
	}
	ctx, cancel := context.WithTimeout(ctx, helpTimeout)
	defer cancel()
	out, exit, err := a.query(ctx, env, l.ask...)
	asked := string(a.Name) + " " + strings.Join(l.ask, " ")
	switch {
	case ctx.Err() != nil:
		return false, fmt.Errorf("%s did not answer: %w", asked, ctx.Err())
	case err != nil:
		return false, fmt.Errorf("%s: %w", asked, err)
	case exit.ExitCode == 0:
		return l.yes == nil || l.yes.MatchString(out), nil
	case exit.ExitCode == 1 && l.yes == nil:
		return false, nil
	}
	return false, fmt.Errorf("%s failed (%s)", asked, describeExit(exit))
}
