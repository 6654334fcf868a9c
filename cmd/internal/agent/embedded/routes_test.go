package embedded

import (
	"slices"
	"strings"
	"testing"
)

func TestRoutes(t *testing.T) {
	t.Parallel()
	in := install(t, `{
	  unknown: true,
	  agents: {
	    defaults: {model: "openai/big", systemAgent: {agentId: "ops"}, models: {"anthropic/small": {alias: "Quick"}}},
	    entries: {
	      a: {}, b: {model: 7}, boxed: {model: "openai/boxed", sandbox: {mode: "all"}},
	      caged: {model: "openai/shared", sandbox: {mode: "all"}}, free: {model: "openai/shared"},
	      ops: {model: {primary: "quick", fallbacks: ["ollama/q:7b", "listed", "own/mute", "vault/x", "unset/x",
	        "cloud/x", "google/x", "openrouter/a/b", "sub/x", "own/barred"]}},
	    },
	  },
	  tools: {byProvider: {"own/barred": {profile: "minimal"}}},
	  models: {providers: {
	    own: {baseUrl: "https://own.invalid/v1/", apiKey: {source: "env", id: "OWN"}, maxTokens: "many",
	          models: [{id: "listed"}, {id: "mute", compat: {supportsTools: false}}]},
	    vault: {baseUrl: "https://own.invalid", apiKey: {source: "exec", id: "x"}},
	    unset: {baseUrl: "https://own.invalid", apiKey: "${ABSENT}"},
	    cloud: {api: "bedrock-converse-stream"},
	    sub: {baseUrl: "https://own.invalid", auth: "oauth"},
	  }},
	}`, "ANTHROPIC_API_KEY=key-a", "OPENAI_API_KEYS=key-o, key-p", "OWN=key-w", "GOOGLE_API_KEY=key-g")
	want := [][2]string{
		{"anthropic/small", "anthropic-messages https://api.anthropic.com key-a."},
		{"ollama/q:7b", "ollama http://127.0.0.1:11434 ."},
		{"own/listed", "openai-completions https://own.invalid/v1 key-w."},
		{"own/mute", "cannot call tools"}, {"vault/x", `"exec"`}, {"unset/x", "ABSENT"}, {"cloud/x", "bedrock-converse-stream"},
		{"google/x", "google-generative-ai https://generativelanguage.googleapis.com/v1beta key-g."},
		{"openrouter/a/b", "OPENROUTER_API_KEY"}, {"sub/x", "oauth"}, {"own/barred", "exec-denied-by-policy"},
		{"openai/big", "openai-responses https://api.openai.com/v1 key-o."}, {"openai/boxed", "sandbox"}, {"openai/shared", "key-o."},
	}
	var got [][2]string
	for _, r := range Routes(in) {
		if e := r.endpoint; r.Skipped == "" {
			r.Skipped = string(e.API) + " " + e.URL + " " + e.Key + "."
		}
		got = append(got, [2]string{r.Name, r.Skipped})
	}
	if !slices.EqualFunc(got, want, func(g, w [2]string) bool { return g[0] == w[0] && strings.Contains(g[1], w[1]) }) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestPrepareHonoursPolicy(t *testing.T) {
	t.Parallel()
	const denied = "exec-denied-by-policy"
	for _, tc := range []struct{ top, own, want string }{
		{``, ``, ""},
		{`tools: {profile: "coding", deny: ["browser"], exec: {mode: "full", host: "gateway"}}`, ``, ""},
		{`tools: {allow: ["bash", "read", "write", "edit"]}`, ``, ""},
		{`tools: {profile: "minimal", alsoAllow: ["group:fs", "exec"]}`, ``, ""},
		{`tools: {profile: "minimal", exec: {mode: "deny"}}`, `tools: {profile: "full", exec: {mode: "full"}}`, ""},
		{`tools: {exec: {mode: "deny"}}`, ``, denied},
		{`tools: {exec: {mode: "full", security: "deny"}}`, ``, denied},
		{`tools: {exec: {mode: "ask"}}`, ``, denied},
		{`tools: {exec: {mode: false}}`, ``, denied},
		{`tools: {exec: {ask: "always"}}`, ``, denied},
		{`tools: {deny: "exec"}`, ``, denied},
		{`tools: {deny: ["Group:FS"]}`, `tools: {allow: ["*"]}`, denied},
		{`tools: {profile: "messaging"}`, ``, denied},
		{`tools: {byProvider: {ollama: {deny: ["ed*"]}}}`, ``, denied},
		{``, `tools: {allow: ["read"]}`, denied},
		{``, `tools: {exec: {security: "deny"}}`, denied},
		{``, `sandbox: {mode: "non-main"}`, "sandbox"},
		{`tools: {exec: {host: "node"}}`, ``, `"node"`},
		{`gateway: {mode: "remote"}`, ``, "remote"},
		{`tools: {$include: "gone.json"}`, ``, "policy is unknown"},
		{``, `model: "anthropic/x"`, "anthropic/x: it has no key"},
	} {
		in := install(t, `{agents: {defaults: {model: "ollama/m"}, list: [{id: "main", `+tc.own+`}]}, `+tc.top+`}`)
		_, err := Prepare(in, Options{Sessions: in.Home})
		if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%+v: %v", tc, err)
		}
	}
}
