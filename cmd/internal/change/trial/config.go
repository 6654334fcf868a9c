package trial

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/redact"
)

// An object is a part of a config, whose keys differ from release to release.
type object map[string]any

// at returns the object under a path of keys, and makes it if it is not there.
func (o object) at(path ...string) object {
	for _, key := range path {
		inner, isObject := o[key].(map[string]any)
		if !isObject {
			inner = map[string]any{}
			o[key] = inner
		}
		o = inner
	}
	return o
}

func (o object) drop(keys ...string) {
	for _, key := range keys {
		delete(o, key)
	}
}

func (o object) disable(plugins []string) {
	for _, id := range plugins {
		o.at("plugins", "entries").drop(id)
		o.at("channels").drop(id)
	}
}

// agents lists the agents that the config names, by id. Older releases keep them in a list.
func (o object) agents() map[string]object {
	all := map[string]object{}
	entries, _ := o.at("agents")["entries"].(map[string]any)
	for id := range entries {
		all[id] = object(entries).at(id)
	}
	list, _ := o.at("agents")["list"].([]any)
	for _, item := range list {
		if agent, isObject := item.(map[string]any); isObject {
			all[fmt.Sprint(agent["id"])] = agent
		}
	}
	return all
}

// copyConfig changes no more than it must, so that Doctor finds in it what it will find in the real one.
func (c *copied) copyConfig(context.Context) error {
	config := object(c.live.Config().Flat())
	config.drop("secrets")
	c.value("", map[string]any(config), false)
	port, err := freePort()
	config.at("gateway")["port"] = port
	config.at("logging")["file"] = filepath.Join(c.root, "logs", "trial.log")
	if err != nil {
		return err
	}
	return c.writeConfig(config)
}

func (c *copied) editConfig(edit func(object)) error {
	c.in = c.in.Reload()
	if err := c.in.Config().Err; err != nil {
		return faultf("its Doctor left a config that cannot be read: %v", err)
	}
	config := object(c.in.Config().Flat())
	edit(config)
	return c.writeConfig(config)
}

func (c *copied) writeConfig(config object) error {
	text, err := json.MarshalIndent(config, "", "  ")
	if err != nil {
		return err
	}
	c.in = c.in.Reload()
	// What the user escaped must not be expanded a second time.
	return os.WriteFile(c.in.ConfigPath, []byte(strings.ReplaceAll(string(text), "${", "$${")), 0o600)
}

// stubOnly has the Gateway listen to us alone, start nothing of its own, and know no model but the stub.
func (o object) stubOnly(t *turn) {
	o.drop("mcp", "hooks", "diagnostics", "transcripts", "proxy")
	o.at("discovery", "mdns")["mode"], o.at("cron")["enabled"] = "off", false
	o["gateway"] = map[string]any{
		"mode": "local", "bind": "loopback", "port": t.GatewayPort, "auth": object{"mode": "token", "token": t.Token},
		"controlUi": object{"enabled": false}, "http": object{"endpoints": object{"chatCompletions": object{"enabled": true}}},
	}
	o.at("models", "providers")["trial"] = object{
		"baseUrl": fmt.Sprintf("http://127.0.0.1:%d/v1", t.ModelPort), "apiKey": rand.Text(), "api": "openai-completions",
		"models": []object{{"id": "stub", "name": "stub", "contextWindow": 1000000, "maxTokens": 4096}},
	}
	agents, defaults := o.agents(), o.at("agents", "defaults")
	for _, agent := range append(slices.Collect(maps.Values(agents)), defaults, o) {
		agent.drop("model", "modelPolicy", "utilityModel", "runtime", "agentRuntime", "sandbox", "memorySearch", "heartbeat")
		if memory, has := agent["memory"].(map[string]any); has {
			delete(memory, "search")
		}
	}
	for _, agent := range append(slices.Collect(maps.Values(agents)), defaults) {
		agent.drop("models")
	}
	defaults["model"], defaults["heartbeat"] = object{"primary": "trial/stub"}, object{"every": "0m"}
	t.Agent = "main"
	if len(agents) > 0 && agents["main"] == nil {
		t.Agent = slices.Min(slices.Collect(maps.Keys(agents)))
	}
}

func freePort() (int, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, err
	}
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port, nil
}

// hostVariables begin the names that lead to the live Gateway, its service manager or the user's keys.
var hostVariables = []string{
	"OPENCLAW_", "CLAWDBOT_", "DBUS_", "XDG_", "SSH_AUTH", "INVOCATION_ID", "JOURNAL_STREAM", "SYSTEMD_", "NOTIFY_SOCKET",
	"LAUNCH_JOB", "XPC_SERVICE", "NODE_COMPILE_CACHE",
}

// environment is the Gateway's, disguised. OpenClaw's Doctor keeps within the copy only if the rest is exactly this.
func (c *copied) environment() (env osutil.Env) {
	for _, entry := range c.live.Config().Environment() {
		name, value, _ := strings.Cut(entry, "=")
		switch upper := strings.ToUpper(name); {
		case slices.ContainsFunc(hostVariables, func(start string) bool { return strings.HasPrefix(upper, start) }):
		case strings.HasSuffix(upper, "PATH"), strings.HasPrefix(upper, "NODE_") && !redact.SecretKey(name):
			env = env.With(name, value)
		default:
			env = env.With(name, c.text(name, value, false))
		}
	}
	for _, name := range []string{"HOME", "USERPROFILE", "TMPDIR", "TMP", "TEMP", "OPENCLAW_HOME", "OPENCLAW_STATE_DIR"} {
		env = env.With(name, c.root)
	}
	for _, kind := range []string{"config", "cache", "data", "state"} {
		env = env.With("XDG_"+strings.ToUpper(kind)+"_HOME", filepath.Join(c.root, kind))
	}
	for _, part := range strings.Fields("CHANNELS PROVIDERS CRON GMAIL_WATCHER CANVAS_HOST BROWSER_CONTROL_SERVER STARTUP_MODEL_PREWARM") {
		env = env.With("OPENCLAW_SKIP_"+part, "1")
	}
	return append(env, "XDG_RUNTIME_DIR="+c.root, "NODE_DISABLE_COMPILE_CACHE=1",
		"OPENCLAW_NO_AUTO_UPDATE=1", "OPENCLAW_NO_RESPAWN=1", "OPENCLAW_DISABLE_BONJOUR=1",
		"OPENCLAW_SERVICE_REPAIR_POLICY=external", "OPENCLAW_UPDATE_DEFER_CONFIGURED_PLUGIN_INSTALL_REPAIR=1",
		"OPENCLAW_UPDATE_PARENT_ALLOWS_GATEWAY_SERVICE_REPAIR=0", "OPENCLAW_UPDATE_PARENT_ALLOWS_GATEWAY_ACTIVATION=0")
}
