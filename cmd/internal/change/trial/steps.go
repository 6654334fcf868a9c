package trial

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// stepLimit is the least time that a step of a trial gets.
const stepLimit = 15 * time.Minute

func (c *copied) cli() openclaw.CLI {
	return openclaw.CLI{In: c.in, Program: c.program, Node: c.site.CLI.Node}
}

// run has the child carry out an order. The error is a fault if the release's own program failed.
func (c *copied) run(ctx context.Context, what string, o order) (result, error) {
	limit := max(stepLimit, 5*c.site.StartTime())
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not end within %s", limit))
	defer cancel()
	o.Writable = filepath.Dir(c.root)
	o.ReadOnly = slices.Concat([]string{c.live.Home, c.live.StateDir, c.program.Root}, c.live.Workspaces(), c.live.AgentDirs())
	self, err := os.Executable()
	text, _ := json.Marshal(o) // it is plain data
	if err = errors.Join(err, os.RemoveAll(o.resultPath())); err == nil {
		cli := c.cli()
		cli.Extra = o.Env
		err = c.site.RunProgram(ctx, cli, what, []string{self, childArg, string(text)})
	}
	var r result
	if err == nil {
		if text, err = os.ReadFile(o.resultPath()); err == nil {
			err = json.Unmarshal(text, &r)
		}
	}
	if err == nil && r.Fault != "" {
		err = &fault{text: what + ": " + strings.ReplaceAll(r.Fault, c.root, c.live.StateDir), timedOut: r.TimedOut}
	}
	return r, err
}

func (c *copied) migrate(ctx context.Context) error {
	c.site.Say("Migrating a copy of the state...")
	_, err := c.run(ctx, "its Doctor fails", order{
		Argv: c.cli().Argv("doctor", "--fix", "--non-interactive"), Env: openclaw.UpdateDoctorEnv,
	})
	if f, isFault := errors.AsType[*fault](err); isFault {
		f.inDoctor = true
	}
	return err
}

// updatePlugins is the one step that reaches the registry. What it downloads stays in the user's cache, for the
// real update. A plugin that cannot be updated is tried as it is.
func (c *copied) updatePlugins(ctx context.Context, moved []string) (err error) {
	live := c.site.CLI
	for _, id := range moved {
		if argv := live.ManagerArgv("npm", "cache", "add", "@openclaw/"+id+"@"+c.program.Package().Version); argv != nil {
			err = errors.Join(err, c.site.RunProgram(ctx, live, "npm cache add", argv))
		}
	}
	if len(c.in.Plugins()) > 0 && !change.IsUnproven(err) {
		c.site.Say("Downloading the plugins...")
		env := npmSettings(ctx, live)
		_, err = c.run(ctx, "plugins update", order{
			Argv: c.cli().Argv("plugins", "update", "--all"), Env: env, Cache: env.Get("npm_config_cache"), Online: true,
		})
	}
	if change.IsUnproven(err) {
		return err
	}
	return ctx.Err()
}

// npmSettings lead npm to the user's proxy, registry and cache from another home.
func npmSettings(ctx context.Context, live openclaw.CLI) (env osutil.Env) {
	for _, entry := range live.In.Env {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		if strings.HasPrefix(name, "NPM_") || strings.HasSuffix(name, "_PROXY") || name == "NODE_AUTH_TOKEN" {
			env = append(env, entry)
		}
	}
	for _, key := range []string{"cache", "userconfig"} {
		if argv := live.ManagerArgv("npm", "config", "get", key); argv != nil {
			out, _ := live.Exec(ctx, nil, time.Minute, time.Second, argv) // without it npm downloads twice
			env = env.With("npm_config_"+key, strings.TrimSpace(string(out.Stdout)))
		}
	}
	return env
}

// serve starts the Gateway, has it answer a turn, and requires the plugins.
func (c *copied) serve(ctx context.Context, plugins []string) error {
	c.site.Say("Starting " + c.program.Package().Version + " on the copy...")
	t := &turn{Token: rand.Text(), Patience: c.site.StartTime()}
	var gatewayErr, modelErr error
	t.GatewayPort, gatewayErr = freePort()
	t.ModelPort, modelErr = freePort()
	if err := cmp.Or(gatewayErr, modelErr, c.editConfig(func(config object) { config.stubOnly(t) })); err != nil {
		return err
	}
	args := []string{"gateway", "run"}
	if openclaw.HasCanary(c.program.Package().Version) {
		args = append(args, "--update-canary") // it starts no plugin's services, and no scheduled work
	}
	if len(plugins) > 0 {
		t.Health = c.cli().Argv("health", "--json", "--timeout", "120000")
	}
	r, err := c.run(ctx, "its Gateway fails", order{Argv: c.cli().Argv(args...), Env: osutil.Env{"OPENCLAW_UPDATE_IN_PROGRESS=0"}, Turn: t})
	if err != nil || len(plugins) == 0 {
		return err
	}
	var said map[string]json.RawMessage
	if !(openclaw.Output{Stdout: r.Health}).Decode(&said) || said["plugins"] == nil {
		return errors.New("it answers a turn, but does not say which plugins it has loaded")
	}
	health := openclaw.Answer{}
	health.JSON, _ = json.Marshal(said) // it was JSON a moment ago
	loaded := health.Working(c.live)
	lost := slices.DeleteFunc(slices.Clone(plugins), func(name string) bool { return slices.Contains(loaded, name) })
	if len(lost) == 0 {
		return nil
	}
	why, _ := health.PluginFaults() // the names say enough without them
	return faultf("%s loads today, and would not: plugin-errors: %s", strings.Join(lost, ", "), cmp.Or(strings.Join(why, "; "), "none is given"))
}
