//go:build real

package realtest

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/modeltest"
)

type probe struct {
	State, Reason, Detail, RunID string
	Attempts                     int
}

func (h *home) probes() []probe {
	h.t.Helper()
	var status struct{ Probes []probe }
	h.clawtriage("status", "--json").ok().decode(&status)
	return status.Probes
}

// watchUntil runs watch until done, and then kills it.
func (h *home) watchUntil(what string, done func() bool) {
	h.t.Helper()
	ctx, kill := context.WithTimeout(h.t.Context(), 3*time.Minute)
	defer kill()
	var output bytes.Buffer
	cmd := h.command(ctx, binary, "watch")
	cmd.Stdout, cmd.Stderr = &output, &output
	must(h.t, cmd.Start())
	for ctx.Err() == nil && !done() {
		time.Sleep(200 * time.Millisecond)
	}
	late := ctx.Err() != nil
	kill()
	_ = cmd.Wait() // it was killed
	h.t.Logf("watch, until %s:\n%s", what, &output)
	if late {
		h.t.Fatalf("it never came to that; probes: %+v", h.probes())
	}
}

func TestPostmortemsOnOlderReleases(t *testing.T) {
	const owner, reply = 1001, "Here is how far I got"
	for _, version := range []string{"2026.7.1", "2026.8.2"} {
		t.Run(version, func(t *testing.T) {
			h, tg := newHome(t, modeltest.Step{Status: 400}), startTelegram(t)
			h.copyOpenClaw(toolsDir + "-" + version)
			h.configure(`{postmortem: {enabled: true, pollSeconds: 1, debug: true}}`)
			h.startGateway(tg.config(owner)...)
			tg.say(owner, "Please do the work.")
			h.await("the turn to fail", func() bool { return len(tg.messages()) > 0 })
			h.model.Script(modeltest.Step{Text: reply})
			h.watchUntil("a probe is delivered", func() bool { got := h.probes(); return len(got) > 0 && got[0].State == "delivered" })
			if n := tg.showing(owner, reply); n != 1 {
				t.Errorf("the bot sent %+v, want one post-mortem", tg.messages())
			}
		})
	}
}

func TestPostmortemIsDeliveredOnceAcrossAKill(t *testing.T) {
	const owner, stock, reply = 1001, "no final summary", "I had written half, and now it is done"
	half := []modeltest.Step{{Shell: "echo half >> ~/work.txt"}, {Empty: true}}
	h := newHome(t, half...)
	h.model.Toolless(modeltest.Step{Empty: true})
	h.configure(`{postmortem: {enabled: true, pollSeconds: 1, debug: true}}`)
	tg := startTelegram(t)
	h.startGateway(tg.config(owner)...)

	tg.say(owner, "Please do the work.")
	tg.await(t, owner, stock)

	// The probe's run is in a tool call when clawtriage is killed.
	h.model.Script(modeltest.Step{Shell: "until [ -e " + h.path("killed") + " ]; do sleep 0.2; done"}, modeltest.Step{Text: reply})
	h.watchUntil("the probe reaches the model", func() bool {
		if got := h.probes(); len(got) > 0 && got[0].Detail != "" {
			t.Fatalf("the first attempt failed: %+v", got)
		}
		return slices.ContainsFunc(h.model.Requests(), func(r modeltest.Request) bool {
			return bytes.Contains(r.Body, []byte("it ran tools and then ended without a reply"))
		})
	})
	if got := h.probes(); len(got) != 1 || got[0].State != "sent" {
		t.Fatalf("probes after the kill = %+v, want one that was sent", got)
	}
	h.write("killed", "")
	h.watchUntil("the probe is finished", func() bool { return h.probes()[0].State == "answered" })
	tg.await(t, owner, reply)
	h.clawtriage("once").ok()
	if got, n := h.probes(), tg.showing(owner, reply); len(got) != 1 || got[0].Attempts != 1 || n != 1 {
		t.Fatalf("probes = %+v and the bot sent %+v, want one attempt and one post-mortem", got, tg.messages())
	}

	// Left alive, it sees the Gateway's report of the delivery.
	const second = "The second job is done too"
	h.model.Script(append(half, modeltest.Step{Text: second})...)
	tg.say(owner, "And the second job.")
	h.watchUntil("a second probe is delivered", func() bool { return h.probes()[0].State == "delivered" })
	if got := h.probes(); len(got) != 2 || tg.showing(owner, second) != 1 || tg.showing(owner, reply) != 1 {
		t.Errorf("probes = %+v and the bot sent %+v, want one post-mortem for each turn", got, tg.messages())
	}
}
