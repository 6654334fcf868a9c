package openclaw

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const probeTimeout = 5 * time.Second

// A Gateway is where the installation's Gateway listens, if it runs.
type Gateway struct {
	Host   string
	Port   int
	Remote bool // it runs on another machine
	tls    bool
	// channels are the ids that the config gives to channels and plugins.
	channels []string
	seen     *sightings
}

// Gateway works out the Gateway's address.
func (in *Installation) Gateway() Gateway {
	config := in.Config().known
	c := config.Gateway
	g := Gateway{Host: "127.0.0.1", Remote: c.Mode == "remote", tls: c.TLS.Enabled, seen: in.seen}
	g.channels = slices.AppendSeq(slices.Collect(maps.Keys(config.Channels)), maps.Keys(config.Plugins.Entries))
	if c.Bind == "custom" && net.ParseIP(c.CustomBindHost) != nil {
		g.Host = c.CustomBindHost
	}
	const variable = "OPENCLAW_GATEWAY_PORT"
	ownPort, filePort := parsePort(in.Env.Get(variable)), parsePort(in.Config().Variable(variable))
	g.Port = cmp.Or(in.gatewayLock().Port, ownPort, in.servicePort(), filePort, c.Port, profilePort(in.Profile))
	return g
}

func (in *Installation) servicePort() int {
	s := in.Service()
	if s == nil {
		return 0
	}
	if i := slices.Index(s.Args, "--port"); i >= 0 && i+1 < len(s.Args) {
		return parsePort(s.Args[i+1])
	}
	return 0
}

// parsePort reads "port" or "host:port", and returns 0 for anything else.
func parsePort(text string) int {
	port, err := strconv.ParseUint(strings.TrimSpace(text[strings.LastIndexByte(text, ':')+1:]), 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}

func profilePort(profile string) int {
	switch profile {
	case "":
		return 18789
	case "dev":
		return 19001
	}
	h := fnv.New32a()
	h.Write([]byte(profile))
	return 20000 + int(h.Sum32()%40000)
}

// ErrNotReady is the answer of a Gateway that runs but does not serve yet.
var ErrNotReady = errors.New("not ready")

// ErrForeign means that another program answers on the Gateway's port.
var ErrForeign = errors.New("not a Gateway")

// Ready returns nil if the Gateway serves. One of which only channels fail is degraded, and serves all else.
func (g Gateway) Ready(ctx context.Context) error { return g.Readiness(ctx).Down }

// Answers reports whether a Gateway is there, ready or not.
func (g Gateway) Answers(ctx context.Context) bool {
	err := g.Ready(ctx)
	return err == nil || errors.Is(err, ErrNotReady)
}

// A GatewayStatus is what the Gateway says of itself now. Its text is not yet redacted.
type GatewayStatus struct {
	Down            error // nil if it serves
	Uptime          time.Duration
	FailingChannels []string // of one that serves
	Version         string   // "" if it does not tell
}

// Degradation names the channels that fail, or is "".
func (s GatewayStatus) Degradation() string {
	if len(s.FailingChannels) == 0 {
		return ""
	}
	return "failing channels: " + strings.Join(s.FailingChannels, ", ")
}

// commonChannels can be turned on by a variable alone, and are known when the config cannot be read.
var commonChannels = []string{
	"discord", "feishu", "googlechat", "imessage", "irc", "line", "matrix", "mattermost", "msteams", "nextcloud-talk",
	"nostr", "signal", "slack", "synology-chat", "telegram", "twitch", "whatsapp", "zalo",
}

// Readiness is Status without the version. /readyz lists channels and the Gateway's own
// faults alike, so a name that is not known as a channel's counts as down.
func (g Gateway) Readiness(ctx context.Context) GatewayStatus {
	var answer struct {
		UptimeMs float64
		Ready    *bool
		Failing  []string
	}
	isOwn := func(name string) bool {
		return !slices.Contains(g.channels, name) && !slices.Contains(commonChannels, name)
	}
	switch err := g.get(ctx, "/readyz", &answer); {
	case err != nil:
		return GatewayStatus{Down: err}
	case answer.Ready == nil:
		return GatewayStatus{Down: g.foreign()}
	case *answer.Ready:
		answer.Failing = nil
	case len(answer.Failing) == 0:
		return GatewayStatus{Down: ErrNotReady}
	case slices.ContainsFunc(answer.Failing, isOwn):
		return GatewayStatus{Down: fmt.Errorf("%w: %s", ErrNotReady, strings.Join(answer.Failing, ", "))}
	}
	g.seen.ready.Store(time.Now().UnixMilli())
	return GatewayStatus{Uptime: time.Duration(answer.UptimeMs) * time.Millisecond, FailingChannels: answer.Failing}
}

// Status asks a Gateway on this machine. One on another machine is not asked.
func (g Gateway) Status(ctx context.Context) GatewayStatus {
	if g.Remote {
		return GatewayStatus{Down: errors.New("it runs on another machine")}
	}
	s := g.Readiness(ctx)
	if s.Down == nil {
		s.Version = g.Version(ctx)
	}
	return s
}

// Version asks the running Gateway for its version. It is "" if the Gateway does not tell, as before 2026.8.
func (g Gateway) Version(ctx context.Context) string {
	var answer struct{ Version string }
	if g.get(ctx, "/startupz", &answer) != nil {
		return ""
	}
	return answer.Version
}

// hasStarted reports a Gateway that says that its start is over, ready or not.
func (g Gateway) hasStarted(ctx context.Context) bool {
	var answer struct{ Status string }
	return g.get(ctx, "/startupz", &answer) != nil || answer.Status != "starting"
}

// get decodes the body whatever the status: a Gateway that is not ready answers
// 503 with JSON, and an unknown path 200 with HTML.
func (g Gateway) get(ctx context.Context, path string, answer any) error {
	limit := probeTimeout
	if g.seen.isHung.Load() {
		limit /= 10 // it has had its time
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	scheme := "http://"
	if g.tls {
		scheme = "https://"
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+net.JoinHostPort(g.Host, strconv.Itoa(g.Port))+path, nil)
	if err != nil {
		return err
	}
	// A bare transport uses no proxy and follows no redirect. The Gateway's
	// certificate is self-signed, and the probe sends nothing secret.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("no answer on port %d: %w", g.Port, err)
	}
	defer resp.Body.Close()
	g.seen.isHung.Store(false)
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(answer) != nil {
		return g.foreign()
	}
	return nil
}

func (g Gateway) foreign() error {
	return fmt.Errorf("what answers on port %d is %w", g.Port, ErrForeign)
}
