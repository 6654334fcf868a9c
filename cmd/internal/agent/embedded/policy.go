package embedded

import (
	"cmp"
	"fmt"
	"path"
	"slices"
)

const deniedByPolicy = "exec-denied-by-policy: "

// A toolPolicy is the config's tools section, or an agent's.
type toolPolicy struct {
	Profile                setting
	Allow, AlsoAllow, Deny words
	ByProvider             map[string]toolPolicy
	Exec                   execPolicy
}

type execPolicy struct{ Mode, Security, Ask, Host setting }

// neededTools are those of OpenClaw whose powers the embedded agent has.
var neededTools = []string{"exec", "read", "write", "edit", "apply_patch"}

// hasTool reports whether a list takes in one of neededTools: by name, pattern, alias or group.
func (w words) hasTool(tool string) bool {
	aliases := []string{"group:fs"}
	if tool == "exec" {
		aliases = []string{"bash", "group:runtime"}
	}
	return slices.ContainsFunc(w, func(pattern string) bool {
		matched, _ := path.Match(fold(pattern), tool) // a malformed pattern matches nothing
		return matched || slices.Contains(aliases, fold(pattern))
	})
}

// refusal says why commands may not run unprompted on this host as agent a, or returns "".
func (c *config) refusal(a agentEntry) string {
	if err := c.in.Config().Err; err != nil {
		return "OpenClaw's config cannot be read in full, so its tool policy is unknown: " + err.Error()
	}
	own, global := a.Tools.Exec, c.Tools.Exec
	mode := cmp.Or(own.Mode, own.Security, global.Mode, global.Security, "full")
	if own.Security == "deny" || own.Mode == "" && own.Security == "" && global.Security == "deny" {
		mode = "deny" // an invalid config may have both keys
	}
	ask, host := cmp.Or(own.Ask, global.Ask), cmp.Or(own.Host, global.Host, "auto")
	sandbox := cmp.Or(a.Sandbox.Mode, c.Agents.Defaults.Sandbox.Mode, "off")
	blocked := blockedTool(c.Tools, a.Tools)
	switch {
	case mode == "deny":
		return deniedByPolicy + "tools.exec denies all commands"
	case blocked != "":
		return blocked
	case mode != "full":
		return deniedByPolicy + fmt.Sprintf("tools.exec is set to %q, and only \"full\" lets any command run unprompted", mode)
	case ask == "always":
		return deniedByPolicy + "tools.exec.ask wants every command approved"
	case sandbox != "off":
		return fmt.Sprintf("sandbox.mode is %q, and it can run commands only on this host, outside any sandbox", sandbox)
	case host != "auto" && host != "gateway":
		return fmt.Sprintf("tools.exec.host is %q, and it can run commands only on this host", host)
	case fold(c.Gateway.Mode) == "remote":
		return `gateway.mode is "remote", and it can run commands only on this host`
	}
	return ""
}

// providerRefusal applies the policies that name a route or its provider.
func (c *config) providerRefusal(a agentEntry, providerID, name string) string {
	pick := func(p toolPolicy) (found toolPolicy) {
		for _, want := range []string{providerID, name} { // the more exact one last
			for key, policy := range p.ByProvider {
				if fold(key) == fold(want) {
					found = policy
				}
			}
		}
		return found
	}
	return blockedTool(pick(c.Tools), pick(a.Tools))
}

// blockedTool names the first needed tool that is taken away. An agent's profile
// replaces the global one, while the allow and deny lists of both apply.
func blockedTool(global, own toolPolicy) string {
	profile, also := cmp.Or(own.Profile, global.Profile, "full"), own.AlsoAllow
	if also == nil {
		also = global.AlsoAllow
	}
	for _, tool := range neededTools {
		granted := func(list words) bool { return list.hasTool(tool) || tool == "apply_patch" && list.hasTool("write") }
		if profile != "full" && profile != "coding" && !granted(also) {
			return deniedByPolicy + fmt.Sprintf("the tool profile %q leaves out %s", profile, tool)
		}
		for _, p := range []toolPolicy{global, own} {
			if p.Deny.hasTool(tool) {
				return deniedByPolicy + "a deny list has " + tool
			}
			if len(p.Allow) > 0 && !granted(p.Allow) && !granted(p.AlsoAllow) {
				return deniedByPolicy + "an allow list leaves out " + tool
			}
		}
	}
	return ""
}
