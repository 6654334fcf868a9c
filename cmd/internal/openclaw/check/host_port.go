package check

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	psnet "github.com/shirou/gopsutil/v3/net"
	"github.com/shirou/gopsutil/v3/process"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// A Holder is the kind of process that listens on the Gateway's port.
type Holder string

// The kinds of holder.
const (
	HeldByNobody       Holder = "nobody"
	HeldByGateway      Holder = "gateway"
	HeldByForeign      Holder = "foreign"
	HeldByUnidentified Holder = "unidentified" // it did not answer as a Gateway, and its process is hidden from us
)

// Port is who holds the Gateway's port.
type Port struct {
	Number int    `json:"number"`
	Holder Holder `json:"holder"`
	PID    int32  `json:"pid,omitempty"`
	Name   string `json:"name,omitempty"`
}

// portTimeout bounds each of the two connections to the port.
const portTimeout = 500 * time.Millisecond

func inspectPort(ctx context.Context, in *openclaw.Installation, p openclaw.Program) *Port {
	g := in.Gateway()
	if g.Remote {
		return nil
	}
	dialer := net.Dialer{Timeout: portTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(g.Host, strconv.Itoa(g.Port)))
	if failure, ok := errors.AsType[net.Error](err); ctx.Err() != nil || (ok && failure.Timeout()) {
		return nil
	} else if err != nil {
		return &Port{Number: g.Port, Holder: HeldByNobody}
	}
	conn.Close()

	port := &Port{Number: g.Port, Holder: HeldByUnidentified}
	if proc := listener(ctx, g); proc != nil {
		name, nameErr := proc.NameWithContext(ctx)
		args, argsErr := proc.CmdlineSliceWithContext(ctx)
		port.PID, port.Name = proc.Pid, in.Excerpt(name, maxText)
		if isOpenClaw(name, args, p) {
			port.Holder = HeldByGateway
			return port
		} else if nameErr == nil && argsErr == nil {
			port.Holder = HeldByForeign
		}
	}
	// A proxy or a container runtime may be listening for a Gateway.
	ctx, cancel := context.WithTimeout(ctx, portTimeout)
	defer cancel()
	if err := g.Ready(ctx); err == nil || errors.Is(err, openclaw.ErrNotReady) {
		port.Holder = HeldByGateway
	}
	return port
}

// listener returns the process that listens on the Gateway's address, or nil.
func listener(ctx context.Context, g openclaw.Gateway) *process.Process {
	if runtime.GOOS != "linux" && runtime.GOOS != "windows" {
		return nil // gopsutil would start lsof
	}
	sockets, _ := psnet.ConnectionsWithoutUidsWithContext(ctx, "tcp") // without them the holder stays unidentified
	for _, s := range sockets {
		ip := net.ParseIP(s.Laddr.IP)
		onAddress := int(s.Laddr.Port) == g.Port && (ip.IsUnspecified() || ip.Equal(net.ParseIP(g.Host)))
		if onAddress && s.Status == "LISTEN" && s.Pid > 0 {
			return &process.Process{Pid: s.Pid}
		}
	}
	return nil
}

// isOpenClaw knows a Gateway by the title it gives itself or the script it runs.
func isOpenClaw(name string, args []string, p openclaw.Program) bool {
	return slices.ContainsFunc(append(args, name), func(arg string) bool {
		base := filepath.Base(arg)
		return strings.HasPrefix(base, "openclaw") || strings.HasPrefix(base, "clawdbot") ||
			strings.Contains(filepath.ToSlash(arg), "/openclaw/dist/") ||
			(p.Root != "" && strings.HasPrefix(arg, p.Root+string(filepath.Separator)))
	})
}
