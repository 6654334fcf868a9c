//go:build real

package realtest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"syscall"
	"time"
)

const (
	gatewayURL = "http://127.0.0.1:18789"
	// gatewayLog is where a Gateway from startGateway logs, inside the home.
	gatewayLog = "logs/openclaw.log"

	gatewayStartLimit = 5 * time.Minute
	gatewayStopLimit  = 30 * time.Second
)

// gatewayConfig saves a healthy config whose agent uses the home's scripted
// model. Each of extra is a further top-level JSON5 member.
func (h *home) gatewayConfig(extra ...string) {
	h.healthyConfig(append([]string{
		fmt.Sprintf(`logging: {file: %q}`, h.path(gatewayLog)),
		fmt.Sprintf(`models: {providers: {scripted: {baseUrl: %q, apiKey: %q, api: "openai-completions",
    models: [{id: "model", name: "model", contextWindow: 200000, maxTokens: 4096}]}}}`, h.model.URL+"/v1", madeUpSecret()),
		`agents: {defaults: {model: {primary: "scripted/model"}, skipBootstrap: true}}`,
	}, extra...)...)
}

// startGateway saves gatewayConfig, runs the real Gateway and waits until it is
// ready. It stops when the test ends, or at stop.
func (h *home) startGateway(extra ...string) (stop func()) {
	h.t.Helper()
	h.gatewayConfig(extra...)
	const console = "logs/gateway-console.log"
	h.write(console, "")
	output, err := os.OpenFile(h.path(console), os.O_WRONLY|os.O_APPEND, 0)
	must(h.t, err)
	defer output.Close()

	ctx, cancel := context.WithCancel(context.Background())
	cmd := h.command(ctx, "openclaw", "gateway", "run")
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = gatewayStopLimit
	ended := make(chan struct{})
	if err := cmd.Start(); err != nil {
		cancel()
		h.t.Fatal(err)
	}
	go func() {
		defer close(ended)
		_ = cmd.Wait()                                      // the console says why it ended
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // whatever it left in its group
	}()
	stop = func() { cancel(); <-ended }
	h.t.Cleanup(stop)

	for limit := time.After(gatewayStartLimit); !gatewayReady(); {
		select {
		case <-ended:
			h.t.Fatalf("the Gateway ended:\n%s", h.read(console))
		case <-limit:
			h.t.Fatalf("the Gateway is not ready after %s:\n%s", gatewayStartLimit, h.read(console))
		case <-time.After(200 * time.Millisecond):
		}
	}
	return stop
}

func gatewayReady() bool {
	resp, err := (&http.Client{Timeout: 5 * time.Second}).Get(gatewayURL + "/readyz")
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}
