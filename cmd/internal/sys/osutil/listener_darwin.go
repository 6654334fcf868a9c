package osutil

import (
	"context"
	"net"
)

// Listener finds none: that would take starting lsof.
func Listener(context.Context, net.IP, int) (pid int, found bool) { return 0, false }
