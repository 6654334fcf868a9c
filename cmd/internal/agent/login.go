package agent

import (
	"context"
	"fmt"
	"strings"
)

// LoginCommand is what a person runs to log the agent in.
func (n Name) LoginCommand() string { return n.profile().login }

// LoggedIn reports whether the agent says that it has credentials under env.
// It spends nothing, so it cannot tell whether the provider still accepts them.
func (a Agent) LoggedIn(ctx context.Context, env []string) (bool, error) {
	p := a.Name.profile()
	if p.askLogin == nil {
		return false, fmt.Errorf("%s has no login", a.Name.Title())
	}
	ctx, cancel := context.WithTimeout(ctx, helpTimeout)
	defer cancel()
	out, exit, err := a.query(ctx, env, p.askLogin...)
	asked := string(a.Name) + " " + strings.Join(p.askLogin, " ")
	switch {
	case ctx.Err() != nil:
		return false, fmt.Errorf("%s did not answer: %w", asked, ctx.Err())
	case err != nil:
		return false, fmt.Errorf("%s: %w", asked, err)
	case exit.ExitCode == 0:
		return p.loggedIn == nil || p.loggedIn.MatchString(out), nil
	case exit.ExitCode == 1 && p.loggedIn == nil:
		return false, nil
	}
	return false, fmt.Errorf("%s failed (%s)", asked, describeExit(exit))
}
