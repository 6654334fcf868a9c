package cause

import (
	"strings"
	"testing"
)

func TestExplainText(t *testing.T) {
	const journal = "Mar 03 10:00:00 host node[7]: "
	for _, c := range []struct {
		name        string
		want        ID
		quote, text string
	}{
		{"npm", PermissionDenied, "/usr/lib/x", "$ npm i -g openclaw\nnpm warn EBADENGINE x\nnpm error code EACCES\nnpm error path /usr/lib/x"},
		{"past the code", DiskFull, "no space left", "npm error code ENOSPC\nnpm error syscall write\nnpm error nospc ENOSPC: no space left"},
		{"npm's log", VersionUnavailable, "openclaw@9", "7 warn cleanup EPERM\n8 error notarget No matching version found for openclaw@9."},
		{"the item under a heading", InvalidConfig, "a.b: too long", journal + "Config invalid\n" + journal + "Problem:\n" + journal + "  - a.b: too long"},
		{"the last start", PortInUse, "EADDRINUSE", "Started openclaw-gateway.service\nError: ENOSPC\nStarted openclaw-gateway.service\nError: EADDRINUSE"},
		{"the last in time", InvalidConfig, "Unrecognized", "10:00:00 Error: ENOSPC\n11:00:00 Error: Unrecognized key"},
		{"a cause before its effect", DiskFull, "ENOSPC", "Error: ENOSPC\nGateway service not loaded."},
		{"a warning yields", ServiceNotLoaded, "not loaded", "10:00:00 warn EPERM on a cache\n10:00:01 error Gateway service not loaded."},
		{"a warning is the last resort", DiskFull, "ENOSPC", "10:00:00 warn ENOSPC on a write"},
		{"a lock that is only warned of", Unknown, "", "10:00:00 warn [infra/sqlite-snapshot] skipped: database is locked"},
		{"a Node that is passed over", Unknown, "", "10:00:00 info Node 20.1.0: node:sqlite is unavailable; using another"},
		{"a warning behind a routine one", MissingModule, "'x'", "10:00:00 warn Cannot find module 'x'\n10:00:01 warn database is locked"},
		{"a channel's trouble yields", InvalidConfig, "Invalid", "[slack] Cannot find module 'x'\nGateway failed to start: Invalid config"},
		{"a wrapped note", ServiceManagerUnavailable, "are unavailable", "│  systemd user services are  │\n│  unavailable here           │"},
		{"its own port", AuthMismatch, "pairing", "closed: pairing required\nPort 1234 is already in use.\n- pid 7 u: openclaw-gateway"},
		{"a lock that wraps another fault", BadRelease, "ENOSYS", "failed to acquire gateway lock | ENOSYS"},
		{"a report's reason", PluginFailure, "plugin-target", "- Result: error\n- Reason code: plugin-target-unavailable"},
		{"a service that cannot run", MissingTool, "203/EXEC", "systemd: status=203/EXEC"},
		{"a chat's network", Unknown, "ENOTFOUND", "[telegram] update failed: getaddrinfo ENOTFOUND chat.example"},
		{"only an exit", RestartUnhealthy, "it broke", "Error: it broke\nx.service: Main process exited, status=1"},
		{"progress and prose", Unknown, "", "· Running doctor to migrate settings\nThe state migration went well."},
		{"nothing", Unknown, "", "All is well."},
	} {
		got := Explain([]Source{{Text: c.text}}, Install{})
		if got.Cause != c.want || !strings.Contains(strings.Join(got.Evidence, "\n"), c.quote) {
			t.Errorf("%s: got %s %q, want %s quoting %q", c.name, got.Cause, got.Evidence, c.want, c.quote)
		}
	}
}

func TestAdviceFitsTheText(t *testing.T) {
	const crash = "Before: 2026.1.1\nAfter: 2026.1.2\nReferenceError: x is not defined\n"
	for _, c := range []struct {
		in              Install
		text, want, not string
	}{
		{Install{}, `- tools: Unrecognized key: "old"`, "correct tools.old in", "<"},
		{Install{}, "$ openclaw doctor --fix\nConfig invalid", "config validate", "doctor --fix"},
		{Install{}, "plugin load failed, and openclaw update repair did not help", "plugins doctor", "update repair"},
		{Install{}, "Config invalid\nRun: openclaw doctor --fix", "openclaw doctor --fix", "just failed"},
		{Install{}, `Missing env var "BOT_KEY"`, "Set BOT_KEY in", "<"},
		{Install{}, `Plugin "notes" requires capability consent`, "plugins enable notes --accept-capabilities", "<"},
		{Install{}, "Cannot find package '@a/b' imported from x", "If @a/b is still missing", "<"},
		{Install{}, "EACCES: denied, mkdir '~/a;b'", "ls -ld ~/'a;b'  #", "<"},
		{Install{}, "older than the config last written by OpenClaw 2026.9.2.", "npm install -g openclaw@2026.9.2 ", "<"},
		{Install{}, crash, "npm install -g openclaw@2026.1.1 ", "clawtriage restore"},
		{Install{}, crash + "Reason: " + migratedReason, "has been migrated", "openclaw@2026.1.1"},
		{Install{Snapshot: true, Profile: "work"}, crash, "clawtriage restore --profile work  #", "openclaw@2026.1.1"},
		{Install{}, "LLM request failed: API rate limit reached.", "your quota", "clawtriage repair"},
		{Install{}, "LLM request failed: DNS lookup for the provider endpoint failed.", "your quota", "clawtriage repair"},
		{Install{}, "LLM request failed: network connection was interrupted.", "your quota", "clawtriage repair"},
		{Install{}, "LLM request failed: provider returned an internal error.", "your quota", "clawtriage repair"},
		{Install{}, "LLM request failed: provider returned an invalid streaming response.", "your quota", "clawtriage repair"},
		{Install{}, "LLM request failed: proxy or tunnel configuration blocked the provider request.", "your quota", "clawtriage repair"},
		{Install{}, "2026-01-01T12:00:00.429+00:00 LLM request failed: bad schema", "clawtriage repair", "your quota"},
		{Install{}, "discord: gateway closed with code 4014 (missing privileged gateway intents)", "intents on", "repair"},
		{Install{}, "It broke.", "clawtriage check", "openclaw"},
	} {
		next := strings.Join(Explain([]Source{{Text: c.text}}, c.in).Next, "\n")
		if !strings.Contains(next, c.want) || strings.Contains(next, c.not) {
			t.Errorf("%q: want %q and no %q in:\n%s", c.text, c.want, c.not, next)
		}
	}
}
