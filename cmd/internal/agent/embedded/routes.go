package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// Route is one model that the config names. Its text is redacted.
type Route struct {
	Name    string `json:"name"`              // "provider/model"
	Skipped string `json:"skipped,omitempty"` // why it cannot be used, or ""

	endpoint *endpoint // a pointer, so that printing shows no key
}

// Priced reports whether the route is usable and its cost can be worked out.
func (r Route) Priced() bool { return r.endpoint != nil && r.endpoint.Price != nil }

// An api is a wire format, under its name in OpenClaw's config.
type api string

const (
	apiMessages  api = "anthropic-messages"
	apiChat      api = "openai-completions"
	apiResponses api = "openai-responses"
	apiOllama    api = "ollama"
	apiGemini    api = "google-generative-ai"
)

var spoken = []api{apiMessages, apiChat, apiResponses, apiOllama, apiGemini}

const (
	maxOutputTokens = 16384
	requestLimit    = 2 * time.Minute
)

// An endpoint is what it takes to call a route.
type endpoint struct {
	Name, Model, URL, Key string
	API                   api
	Bearer                bool // the key goes in the Authorization header, whatever the API
	Headers               map[string]string
	MaxTokens             int  // 0 if the config gives none
	CompletionTokens      bool // the chat limit is called max_completion_tokens
	ContextTokens         int  // for Ollama; 0 if the config gives none
	Timeout               time.Duration
	Price                 *agent.Price // nil if it is not known
}

// builtIn are the providers that need no entry in the config.
var builtIn = map[string]struct {
	api           api
	url, variable string
}{
	"anthropic":  {apiMessages, "https://api.anthropic.com", "ANTHROPIC_API_KEY"},
	"openai":     {apiChat, "https://api.openai.com/v1", "OPENAI_API_KEY"},
	"openrouter": {apiChat, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
	"google":     {apiGemini, "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY"},
	"ollama":     {apiOllama, "http://127.0.0.1:11434", "OLLAMA_API_KEY"},
}

// Routes lists the config's models in the order in which they are tried: the
// system agent's, its fallbacks, then the other agents'.
func Routes(in *openclaw.Installation) []Route { return readConfig(in).routes() }

func (c *config) routes() []Route {
	var routes []Route
	owner := c.owner()
	for _, a := range append([]agentEntry{owner}, c.agents()...) {
		for _, ref := range c.choices(a) {
			name := c.fullName(a, ref)
			providerID, modelID, _ := strings.Cut(name, "/")
			route := Route{Name: c.in.Redact(name)}
			route.Skipped = cmp.Or(c.refusal(owner), c.refusal(a),
				c.providerRefusal(owner, providerID, name), c.providerRefusal(a, providerID, name))
			if route.Skipped == "" {
				var err error
				if route.endpoint, err = c.endpoint(providerID, modelID); err != nil {
					route.Skipped = err.Error()
				}
			}
			route.Skipped = c.in.Redact(route.Skipped)
			// One agent's policy does not rule a model out for another.
			switch i := slices.IndexFunc(routes, func(r Route) bool { return r.Name == route.Name }); {
			case i < 0:
				routes = append(routes, route)
			case routes[i].Skipped != "" && route.Skipped == "":
				routes = append(slices.Delete(routes, i, i+1), route)
			}
		}
	}
	return routes
}

// choices are an agent's model and fallbacks. One with a model of its own
// does not inherit the default fallbacks.
func (c *config) choices(a agentEntry) []string {
	choice, defaults := a.Model, c.Agents.Defaults.Model
	if choice.Primary == "" {
		choice.Primary = defaults.Primary
		if choice.Fallbacks == nil {
			choice.Fallbacks = defaults.Fallbacks
		}
	}
	return slices.DeleteFunc(append([]string{choice.Primary}, choice.Fallbacks...), func(ref string) bool { return fold(ref) == "" })
}

// fullName resolves an alias, or a bare id that exactly one provider lists.
func (c *config) fullName(a agentEntry, ref string) string {
	ref = strings.TrimSpace(ref)
	if strings.Contains(ref, "/") {
		return ref
	}
	for _, entry := range []agentEntry{a, c.Agents.Defaults.agentEntry} {
		for _, name := range slices.Sorted(maps.Keys(entry.Models)) {
			if fold(entry.Models[name].Alias) == fold(ref) {
				return name
			}
		}
	}
	var names []string
	for id, p := range c.Models.Providers {
		if p.model(ref).ID != "" {
			names = append(names, id+"/"+ref)
		}
	}
	if len(names) == 1 {
		return names[0]
	}
	return ref
}

func (p provider) model(id string) model {
	if i := slices.IndexFunc(p.Models, func(m model) bool { return m.ID == id }); i >= 0 {
		return p.Models[i]
	}
	return model{}
}

func (c *config) endpoint(providerID, modelID string) (*endpoint, error) {
	var p provider
	for _, id := range slices.Sorted(maps.Keys(c.Models.Providers)) {
		if fold(id) == fold(providerID) {
			p = c.Models.Providers[id]
		}
	}
	m, known := p.model(modelID), builtIn[fold(providerID)]
	e := &endpoint{
		Name: providerID + "/" + modelID, Model: modelID, Price: m.Cost.price(), Headers: map[string]string{},
		API:       cmp.Or(api(m.API), api(p.API), known.api, apiChat),
		URL:       strings.TrimRight(strings.TrimSpace(cmp.Or(m.BaseURL, p.BaseURL, known.url)), "/"),
		Bearer:    p.AuthHeader || p.Auth == "token",
		MaxTokens: min(max(cmp.Or(m.MaxTokens, p.MaxTokens), 0), maxOutputTokens),
		Timeout:   cmp.Or(time.Duration(min(max(p.TimeoutSeconds, 0), 86400)*float64(time.Second)), requestLimit),
	}
	atOpenAI := e.URL == builtIn["openai"].url
	// Unless the config says which, another address may speak only chat completions.
	isNamed, needsResponses := cmp.Or(m.API, p.API) != "", takesToolsOnlyInResponses(modelID)
	if e.API == apiChat && (atOpenAI && (!isNamed || needsResponses) || !isNamed && needsResponses) {
		e.API = apiResponses
	}
	e.ContextTokens = max(0, cmp.Or(m.Params.Context, c.Agents.Defaults.Models[e.Name].Params.Context, m.ContextTokens))
	e.CompletionTokens = m.Compat.MaxTokensField == "max_completion_tokens" || atOpenAI
	address, err := url.Parse(e.URL)
	switch {
	case modelID == "":
		return nil, errors.New("it is neither provider/model nor an alias")
	case m.Compat.SupportsTools != nil && !*m.Compat.SupportsTools:
		return nil, errors.New("the config says that it cannot call tools")
	case !slices.Contains(spoken, e.API):
		return nil, fmt.Errorf("its api is %q, and only these are spoken: %s", e.API, spoken)
	case p.Auth != "" && p.Auth != "api-key" && p.Auth != "token":
		return nil, fmt.Errorf("it signs in with %q, and only API keys are used", p.Auth)
	case p.Request.Auth != nil || p.Request.Proxy != nil || p.Request.TLS != nil:
		return nil, errors.New("its request.auth, request.proxy or request.tls setting is not supported")
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || strings.Contains(e.URL, "${"):
		return nil, fmt.Errorf("models.providers.%s.baseUrl is not an http or https address", providerID)
	}
	for _, headers := range []map[string]secret{p.Headers, p.Request.Headers, m.Headers} {
		for name, value := range headers {
			if e.Headers[name], err = c.reveal(value); err != nil {
				return nil, fmt.Errorf("its header %s %w", name, err)
			}
		}
	}

	// A key that the config names is the only one tried.
	if e.Key, err = c.reveal(p.APIKey); err != nil {
		return nil, fmt.Errorf("its key %w", err)
	}
	if known.variable != "" && (e.Key == "" || e.Key == known.variable) {
		e.Key = c.usualKey(known.variable)
	}
	if e.Key == "" && known.api == apiGemini {
		e.Key = c.usualKey("GOOGLE_API_KEY")
	}
	keyless := e.API == apiOllama && address.Scheme == "http" || e.API != apiMessages && loopback(address.Hostname())
	switch {
	case strings.HasPrefix(e.Key, "sk-ant-oat"):
		return nil, errors.New("its key is a subscription's OAuth token, and only API keys are used")
	case e.Key == "" && !keyless:
		return nil, fmt.Errorf("it has no key in %s (auth profiles are not used)",
			strings.TrimSuffix("models.providers."+providerID+".apiKey or "+known.variable, " or "))
	}
	switch {
	case e.API == apiMessages, e.API == apiOllama:
		e.URL = strings.TrimSuffix(e.URL, "/v1") // their paths begin at the root
	case e.API == apiGemini && address.Path == "":
		e.URL += "/v1beta"
	}
	return e, nil
}

// usualKey is the first of a provider's keys, in the order in which OpenClaw rotates them.
func (c *config) usualKey(variable string) string {
	listed := strings.Fields(strings.NewReplacer(",", " ", ";", " ").Replace(c.variable(variable + "S")))
	return cmp.Or(append(listed, c.variable(variable), c.variable(variable+"_1"))...)
}

func loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// variableUse finds $NAME as a whole value, and any ${NAME} that was left unexpanded.
var variableUse = lazyregexp.MustCompile(`^\$([A-Z][A-Z0-9_]*)$|\$\{([A-Z_][A-Z0-9_]*)\}`)

// reveal returns a secret's value. Its error completes a sentence about the secret.
func (c *config) reveal(s secret) (value string, err error) {
	lookup := func(name string) string {
		value := c.variable(name)
		if value == "" {
			err = fmt.Errorf("needs the variable %s, which is not set", name)
		}
		return value
	}
	switch s.Source {
	case "":
		expand := func(use string) string { return lookup(strings.Trim(use, "${}")) }
		value = variableUse.ReplaceAllStringFunc(strings.TrimSpace(s.text), expand)
	case "env":
		p := c.Secrets.Providers[cmp.Or(s.Provider, "default")]
		if p.Source == "env" && p.Allowlist != nil && !slices.Contains(p.Allowlist, s.ID) {
			return "", fmt.Errorf("needs the variable %s, which its secret provider's allowlist leaves out", s.ID)
		}
		value = lookup(s.ID)
	default:
		err = fmt.Errorf("comes from the secret source %q, and only the config and the environment are read", s.Source)
	}
	return value, err
}
