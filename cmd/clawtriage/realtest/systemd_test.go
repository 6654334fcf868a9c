//go:build real

package realtest

import (
	"bufio"
	"context"
	"os"
	"strings"
	"time"
)

const (
	unitName = "openclaw-gateway.service"
	unitFile = ".config/systemd/user/" + unitName
	unitLink = ".config/systemd/user/default.target.wants/" + unitName
)

// startSystemd gives the home a real systemd user manager until the test ends. Every later command runs beside it.
func (h *home) startSystemd() {
	h.t.Helper()
	text, err := os.ReadFile("testdata/with-systemd") // the checkout may be under the /tmp that is hidden
	must(h.t, err)
	h.write("with-systemd", string(text))

	h.env = append(h.env, "USER=root", "LOGNAME=root")
	cmd := h.command(context.Background(), "sh", h.path("with-systemd"), "sh", "-c", "echo $$ && exec cat")
	cmd.Stderr = os.Stderr
	input, err := cmd.StdinPipe()
	must(h.t, err)
	output, err := cmd.StdoutPipe()
	must(h.t, err)
	must(h.t, cmd.Start())
	t := h.t
	t.Cleanup(func() {
		must(t, input.Close())
		must(t, cmd.Wait())
	})
	pid, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		h.t.Fatalf("systemd did not start: %v", err)
	}
	h.enter = []string{"nsenter", "--target", strings.TrimSpace(pid), "--mount", "--wd", "env"}
	h.env = append(h.env, "XDG_RUNTIME_DIR=/run/user/0", "DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/0/bus")
}

func (h *home) systemctl(args ...string) result {
	h.t.Helper()
	return h.run("", "systemctl", append([]string{"--user"}, args...)...)
}

// unitProperty is what systemd says of the Gateway's service.
func (h *home) unitProperty(name string) string {
	h.t.Helper()
	return strings.TrimSpace(h.systemctl("show", "--value", "--property", name, unitName).ok().stdout)
}

// installService has OpenClaw install its own unit, and waits for the Gateway.
func (h *home) installService() {
	h.t.Helper()
	h.openclaw("gateway", "install").ok()
	h.awaitReady()
}

func (h *home) stopService() {
	h.t.Helper()
	h.systemctl("stop", unitName).ok()
}

// startService starts the unit as it is on disk, and waits for nothing.
func (h *home) startService() {
	h.t.Helper()
	h.systemctl("daemon-reload").ok()
	h.systemctl("reset-failed").ok()
	h.systemctl("start", unitName).ok()
}

func (h *home) await(what string, done func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(gatewayStartLimit); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.t.Fatalf("waited %s for %s\n%s", gatewayStartLimit, what, h.systemctl("status", unitName))
		}
	}
}

func (h *home) awaitReady() {
	h.t.Helper()
	h.await("a ready Gateway", gatewayReady)
}

// awaitDeath waits until the service's process has ended unasked.
func (h *home) awaitDeath() {
	h.t.Helper()
	h.await("the Gateway to die", func() bool { return h.unitProperty("ActiveState") != "active" })
}

// wantStaysReady fails unless the same process is ready after meanwhile has run, and has been up for at least life.
func (h *home) wantStaysReady(since time.Time, life time.Duration, meanwhile func()) {
	h.t.Helper()
	pid := h.unitProperty("MainPID")
	meanwhile()
	time.Sleep(time.Until(since.Add(life)))
	if now := h.unitProperty("MainPID"); now != pid || !gatewayReady() {
		h.t.Fatalf("the Gateway did not stay ready: its process was %s and is %s", pid, now)
	}
}

// watchReadiness probes the Gateway until stop, which returns when it last became ready.
func watchReadiness() (stop func() time.Time) {
	done, answer := make(chan struct{}), make(chan time.Time)
	go func() {
		var since time.Time
		for ended := false; !ended; {
			select {
			case <-done:
				ended = true
			case <-time.After(200 * time.Millisecond):
			}
			if !gatewayReady() {
				since = time.Time{}
			} else if since.IsZero() {
				since = time.Now()
			}
		}
		answer <- since
	}()
	return func() time.Time { close(done); return <-answer }
}
