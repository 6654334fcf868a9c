//go:build real

package realtest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"testing"
)

// These are set by .ci/real.
var (
	toolsDir    = os.Getenv("REALTEST_TOOLS")    // the npm prefix that holds Node, OpenClaw and the agents
	binary      = os.Getenv("REALTEST_BINARY")   // clawtriage
	previousDir = os.Getenv("REALTEST_PREVIOUS") // the npm prefix that holds an earlier OpenClaw
)

func TestMain(m *testing.M) {
	if err := checkIsolation(); err != nil {
		fmt.Fprintf(os.Stderr, "realtest: %v; run these tests with .ci/real\n", err)
		os.Exit(2)
	}
	m.Run()
}

// checkIsolation keeps OpenClaw and the agents, which reach for the network
// unasked, from running anywhere they could find it.
func checkIsolation() error {
	if toolsDir == "" || binary == "" {
		return errors.New("REALTEST_TOOLS and REALTEST_BINARY are not both set")
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("network interface %s is up", i.Name)
		}
	}
	return nil
}
