package check

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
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
	if pid, found := osutil.Listener(ctx, net.ParseIP(g.Host), g.Port); found {
		proc := &process.Process{Pid: int32(pid)}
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
	if g.Answers(ctx) {
		port.Holder = HeldByGateway
	}
	return port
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
