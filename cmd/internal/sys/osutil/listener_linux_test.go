package osutil

import (
	"net"
	"os"
	"testing"
)

func TestListenerGoesByAddressAndState(t *testing.T) {
	for name, tc := range map[string]struct {
		network, listensOn, asked string
		want                      bool
	}{
		"the same address":   {"tcp4", "127.0.0.1", "127.0.0.1", true},
		"another address":    {"tcp4", "127.0.0.2", "127.0.0.1", false},
		"all addresses":      {"tcp4", "0.0.0.0", "127.0.0.1", true},
		"the IPv6 loopback":  {"tcp6", "::1", "::1", true},
		"only IPv6 loopback": {"tcp6", "::1", "127.0.0.1", false},
	} {
		t.Run(name, func(t *testing.T) {
			l, err := net.Listen(tc.network, net.JoinHostPort(tc.listensOn, "0"))
			if err != nil {
				t.Skip(err) // the machine has no such address
			}
			defer l.Close()
			pid, found := Listener(t.Context(), net.ParseIP(tc.asked), l.Addr().(*net.TCPAddr).Port)
			if isOurs := found && pid == os.Getpid(); isOurs != tc.want {
				t.Errorf("found pid %d: %t", pid, found)
			}

			conn, err := net.Dial(tc.network, l.Addr().String())
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			local := conn.LocalAddr().(*net.TCPAddr)
			if pid, found := Listener(t.Context(), local.IP, local.Port); found {
				t.Errorf("a connection of pid %d passed for a listener", pid)
			}
		})
	}
}
