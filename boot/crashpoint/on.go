//go:build crash

package crashpoint

import (
	"fmt"
	"io"
	"net"
	"os"
)

// SocketEnv names the Unix socket of the test that is in control.
const SocketEnv = "CLAWTRIAGE_CRASH_SOCKET"

// At tells the test that this process has reached a moment, such as "before
// write", for a subject, such as a path. It waits until the test hangs up.
func At(moment, subject string) {
	socket := os.Getenv(SocketEnv)
	if socket == "" {
		return
	}
	conn, err := net.Dial("unix", socket)
	if err != nil {
		panic(err)
	}
	defer conn.Close()
	_, _ = fmt.Fprintf(conn, "%d %q %q\n", os.Getpid(), moment, subject)
	_, _ = io.Copy(io.Discard, conn)
}
