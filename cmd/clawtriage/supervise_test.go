//go:build unix

package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func TestAPostMortemFinishesAnEmptyTurn(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Capture: "empty", Children: true}, turn{Block: true, Fix: true})
	w.configure(map[string]any{"repair.maxCostUsd": 2})
	p := w.start("once", "--repair")
	first, probe := w.launch(1), w.launch(2)
	if !gone(first.Tree...) {
		t.Error("the probe began beside the first turn's processes")
	}
	if got := w.newest().Turns; !slices.Equal(got, []agent.Outcome{agent.NoReply}) {
		t.Errorf("during the probe, the record has %v", got)
	}
	w.release(2)
	p.wait(0)
	wantText(t, strings.Join(first.Args, " "), "--max-budget-usd 2")
	wantText(t, strings.Join(probe.Args, " "), "--resume", "--max-budget-usd 1.9")
	wantText(t, probe.Prompt, "finished without a reply")
	w.want(incident.Repaired, 1, "without a reply", "post-mortem 1")
	w.wantLaunches(2)
	w.wantClaim(claims.Released)
}

func TestARepairAfterAStallShowsTheAbort(t *testing.T) {
	t.Parallel()
	w := brokenWorld(t, turn{Block: true}, turn{Fix: true})
	w.configure(map[string]any{"turns.stallSec": 2, "turns.toolStallSec": 2})
	w.run("once", "--repair")
	got := w.want(incident.Repaired, 1, "stalled")
	if !slices.Equal(got.Turns, []agent.Outcome{agent.SystemAborted, agent.Replied}) {
		t.Errorf("turns = %v", got.Turns)
	}
	wantText(t, w.launch(2).Prompt, "stalled", w.launch(1).Prompt)
	wantText(t, w.run("status"), "1 (system-aborted, replied)")
	wantText(t, w.run("show", string(got.ID)), "system-aborted", "Post-mortem")
	wantText(t, w.run("show", string(got.ID), "--json"), "system-aborted", "postMortems")
}

func TestTheAttemptReportsItsCostCap(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ capture, reason string }{
		"claude": {"cap-budget", "reached the cost cap"},
		"codex":  {"tool", "repair.maxCostUsd could not be applied"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := brokenWorld(t, turn{Capture: c.capture})
			w.configure(map[string]any{"repair.maxCostUsd": 0.012, "repair.agent": name})
			w.run("once", "--repair")
			w.want(incident.Unrepaired, 1, c.reason)
			w.wantLaunches(1)
		})
	}
}
