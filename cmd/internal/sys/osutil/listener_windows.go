package osutil

import (
	"context"
	"net"

	psnet "github.com/shirou/gopsutil/v3/net"
)

// Listener finds the process that listens on a TCP address.
func Listener(ctx context.Context, host net.IP, port int) (pid int, found bool) {
	sockets, _ := psnet.ConnectionsWithoutUidsWithContext(ctx, "tcp") // without them none is found
	for _, s := range sockets {
		ip := net.ParseIP(s.Laddr.IP)
		if s.Status == "LISTEN" && s.Pid > 0 && int(s.Laddr.Port) == port && (ip.IsUnspecified() || ip.Equal(host)) {
			return int(s.Pid), true
		}
	}
	return 0, false
}
