//go:build unix

package trial

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestTheClosedNetworkExcusesNoFailedTurn(t *testing.T) {
	const noise = "[catalog] refresh failed: Error: getaddrinfo EAI_AGAIN catalog.invalid\n"
	for _, logged := range []string{"Error: Cannot find module './runner.mjs'", ""} {
		out := &complaints{}
		gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				_, _ = io.WriteString(out, noise+logged+"\n")
				w.WriteHeader(http.StatusInternalServerError)
			}
		}))
		o := order{Turn: &turn{GatewayPort: gateway.Listener.Addr().(*net.TCPAddr).Port, Patience: time.Minute}}
		r, err := o.serve(exec.Command("sleep", "1000"), out)
		gateway.Close()
		if err != nil || r.TimedOut || !strings.Contains(r.Fault, logged+" (HTTP 500)") || strings.Contains(r.Fault, "EAI_AGAIN") {
			t.Errorf("got %q and %v", r.Fault, err)
		}
	}
}

func TestATurnThatHangsIsAFault(t *testing.T) {
	gateway := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}
	}))
	defer gateway.Close()
	o := order{Turn: &turn{GatewayPort: gateway.Listener.Addr().(*net.TCPAddr).Port, Patience: time.Millisecond}}
	r, err := o.serve(exec.Command("sleep", "1000"), &complaints{})
	if err != nil || !r.TimedOut || !strings.Contains(r.Fault, "it cannot answer a turn") || !strings.Contains(r.Fault, "no answer within") {
		t.Errorf("got %q and %v", r.Fault, err)
	}
}
