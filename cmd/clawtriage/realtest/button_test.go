//go:build real

package realtest

import (
	"fmt"
	"testing"

	"github.com/clawtriage/clawtriage/cmd/internal/notify/notifytest"
)

func TestRepairButtonWithTheGatewayStopped(t *testing.T) {
	const owner = 1001
	h, bot := newHome(t), notifytest.NewTelegram(t)
	h.withoutAgents()
	h.brokenConfig()
	h.failUpdate("invalid-config.json")
	h.configure(fmt.Sprintf("{notify: {telegram: {chat: %d, token: %q, baseUrl: %q}}}", owner, bot.Token, bot.URL))
	t.Log(h.clawtriage("once").ok())
	h.wantOneIncident("handed-off", "invalid-config")
	if gatewayReady() {
		t.Fatal("a Gateway is running")
	}

	answer := bot.Press(owner, bot.Showing("needs you").Data("Repair"))
	t.Log(h.clawtriage("once").ok())
	h.wantOneIncident("repaired", "invalid-config")
	if errs := h.lintErrors(); len(errs) > 0 {
		t.Errorf("Doctor still finds errors: %q", errs)
	}
	if answer() == "" || bot.Showing("is repaired").Text == "" || bot.Showing("needs you").Buttons != nil {
		t.Errorf("the answer was %q, and the chat got %q", answer(), bot.Texts())
	}
}
