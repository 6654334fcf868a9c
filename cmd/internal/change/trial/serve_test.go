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
	if err != nil || !strings.Contains(r.Fault, "it cannot answer a turn") || !strings.Contains(r.Fault, "no answer within") {
		t.Errorf("got %q and %v", r.Fault, err)
	}
}
