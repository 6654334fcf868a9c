package setup

import (
	"context"
	"slices"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/embedded"
)

// repairers lists the agents and model routes. Only what the scheduled repair
// would use can be a problem.
func (s survey) repairers(ctx context.Context) []Finding {
	var found []agent.Name
	for _, name := range agent.Names() {
		if agent.Locate(string(name), s.In.Env) != "" {
			found = append(found, name)
		}
	}
	findings := make([]Finding, len(found))
	var wg sync.WaitGroup
	for i, name := range found {
		wg.Go(func() { findings[i] = s.login(ctx, name) })
	}
	wg.Wait()

	routed := false
	for _, route := range embedded.Routes(s.In) {
		f := Finding{"model " + route.Name, OK, "usable by the embedded agent", ""}
		if route.Skipped != "" {
			f.Status, f.Detail, f.Fix = Note, route.Skipped, "give it an API key in OpenClaw's config or .env, or use a coding agent"
		}
		findings, routed = append(findings, f), routed || route.Skipped == ""
	}

	repair := Finding{Name: "repair", Status: OK}
	grant := slices.Contains(s.job.Flags, "--grant")
	names := agent.ForRepair(agent.Name(s.flag("--agent")), s.Home.Config.Repair.Agent, grant)
	chosen := names[max(0, slices.IndexFunc(names, func(name agent.Name) bool {
		return slices.Contains(found, name) || (name == agent.Embedded && routed)
	}))]
	switch i := slices.Index(found, chosen); {
	case s.job.Binary == "":
		return findings
	case !slices.Contains(s.job.Flags, "--repair"):
		repair.Detail = "off: failures are diagnosed and reported"
	case chosen == agent.Embedded && !grant:
		repair.Status, repair.Detail, repair.Fix = Problem, "the embedded agent needs --grant", "run clawtriage setup --repair --grant"
	case chosen == agent.Embedded && !routed:
		repair.Status, repair.Detail, repair.Fix = Problem, "no model route is usable", "add a model with an API key to OpenClaw's config, or choose another --agent"
	case chosen != agent.Embedded && i < 0:
		repair.Status, repair.Detail, repair.Fix = Problem, string(chosen)+" is not on the scheduled PATH", "install it or choose another --agent, and run clawtriage setup again"
	case i >= 0 && findings[i].Status != OK:
		repair.Status, repair.Detail, repair.Fix = Problem, "it needs "+string(chosen)+": "+findings[i].Detail, findings[i].Fix
	default:
		repair.Detail = "with " + string(chosen)
	}
	return append(findings, repair)
}

func (s survey) login(ctx context.Context, name agent.Name) Finding {
	f := Finding{Name: "agent " + string(name), Status: Note}
	found, err := agent.Find(ctx, []agent.Name{name}, s.In.Env)
	loggedIn := false
	if err == nil {
		loggedIn, err = found.LoggedIn(ctx, s.In.Env)
	}
	switch {
	case err != nil:
		f.Detail, f.Fix = s.In.Excerpt(err.Error(), 400), "update or reinstall "+name.Title()
	case !loggedIn:
		f.Detail, f.Fix = "not logged in (a key in your shell does not reach a scheduled run)", "run "+name.LoginCommand()
	default:
		f.Status, f.Detail = OK, "logged in, at "+found.Path
	}
	return f
}
