package setup

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/embedded"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
)

// agents lists the agents and model routes that a scheduled repair may use. Only the one that it would use can be a problem.
func (c checker) agents(ctx context.Context) []Finding {
	if c.job.Binary == "" {
		return nil
	}
	if !slices.Contains(c.job.Flags, "--repair") {
		if c.Home.Config.Restore.Enabled || slices.Contains(c.job.Flags, "--restore") {
			return []Finding{{"repair", OK, "from snapshots, with no agent", ""}}
		}
		return []Finding{{"repair", OK, "off: failures are diagnosed and reported", ""}}
	}
	chosen := agent.Name(cmp.Or(c.job.flag("--agent"), c.Home.Config.Repair.Agent))
	var found []agent.Name
	for _, name := range agent.Names() {
		if agent.Locate(string(name), c.In.Env) != "" && (chosen == "" || chosen == name) {
			found = append(found, name)
		}
	}
	findings := make([]Finding, len(found))
	var wg sync.WaitGroup
	for i, name := range found {
		wg.Go(func() { findings[i] = c.login(ctx, name) })
	}
	wg.Wait()

	routed := false
	for _, route := range embedded.Routes(c.In) {
		f := Finding{"model " + route.Name, OK, "usable by the embedded agent", ""}
		if route.Skipped != "" {
			f.Status, f.Detail, f.Fix = Note, route.Skipped, "give it an API key in OpenClaw's config or .env, or use a coding agent"
		}
		routed = routed || route.Skipped == ""
		if chosen == agent.Embedded || (chosen == "" && len(found) == 0) {
			findings = append(findings, f)
		}
	}
	return append(findings, c.repair(found, findings, routed))
}

// repair says whether the scheduled repair has an agent to use. logins[i] is the finding
// for found[i], and routed says that the embedded agent has a usable model.
func (c checker) repair(found []agent.Name, logins []Finding, routed bool) Finding {
	grant := slices.Contains(c.job.Flags, "--grant")
	names := agent.ForRepair(agent.Name(c.job.flag("--agent")), c.Home.Config.Repair.Agent, grant)
	available := func(name agent.Name) bool { return slices.Contains(found, name) || (name == agent.Embedded && routed) }
	chosen := names[max(0, slices.IndexFunc(names, available))]

	problem := func(detail, fix string) Finding { return Finding{"repair", Problem, detail, fix} }
	switch i := slices.Index(found, chosen); {
	case chosen == agent.Embedded && !grant:
		return problem("the embedded agent needs --grant", "run "+c.In.Command("setup", "--repair", "--grant"))
	case chosen == agent.Embedded && !routed:
		return problem("no model route is usable",
			"add a model with an API key to OpenClaw's config, or choose another --agent")
	case chosen != agent.Embedded && i < 0:
		return problem(string(chosen)+" is not on the scheduled PATH",
			"install it or choose another --agent, and run "+c.In.Command("setup")+" again")
	case i >= 0 && logins[i].Status != OK:
		return problem("it needs "+string(chosen)+": "+logins[i].Detail, logins[i].Fix)
	}
	return Finding{"repair", OK, "with " + string(chosen), ""}
}

func (c checker) login(ctx context.Context, name agent.Name) Finding {
	f := Finding{Name: "agent " + string(name), Status: Note}
	found, err := registry.Find(ctx, []agent.Name{name}, c.In.Env)
	loggedIn := false
	if err == nil {
		loggedIn, err = found.LoggedIn(ctx, c.In.Env)
	}
	switch {
	case err != nil:
		f.Detail, f.Fix = c.In.Excerpt(err.Error(), 400), "update or reinstall "+name.Title()
	case !loggedIn:
		f.Detail, f.Fix = "not logged in (a key in your shell does not reach a scheduled run)", "run "+name.LoginCommand()
	default:
		f.Status, f.Detail = OK, "logged in, at "+found.Path
	}
	return f
}
