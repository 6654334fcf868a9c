//go:build unix

package repair_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest"
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func TestAPostMortemFinishesAnEmptyTurn(t *testing.T) {
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Capture: "empty", Children: true}, fake.Turn{Block: true, Fix: true})
	w.Configure(map[string]any{"repair.maxCostUsd": 2})
	p := w.Start("once", "--repair")
	first, probe := w.Launch(1), w.Launch(2)
	if !e2etest.Gone(first.Tree...) {
		t.Error("the probe began beside the first turn's processes")
	}
	if got := w.Newest().Turns; !slices.Equal(got, []agent.Outcome{agent.NoReply}) {
		t.Errorf("during the probe, the record has %v", got)
	}
	w.Release(2)
	p.Wait(0)
	e2etest.WantText(t, strings.Join(first.Args, " "), "--max-budget-usd 2")
	e2etest.WantText(t, strings.Join(probe.Args, " "), "--resume", "--max-budget-usd 1.9")
	e2etest.WantText(t, probe.Prompt, "finished without a reply")
	w.Want(incident.Repaired, 1, "without a reply", "post-mortem 1")
	w.WantLaunches(2)
	w.WantClaim(claims.Released)
}

func TestARepairAfterAStallShowsTheAbort(t *testing.T) {
	e2etest.SkipIfShort(t)
	t.Parallel()
	w := e2etest.NewBroken(t, fake.Turn{Block: true}, fake.Turn{Fix: true})
	w.Configure(map[string]any{"turns.stallSec": 2, "turns.toolStallSec": 2})
	w.Run("once", "--repair")
	got := w.Want(incident.Repaired, 1, "stalled")
	if !slices.Equal(got.Turns, []agent.Outcome{agent.SystemAborted, agent.Replied}) {
		t.Errorf("turns = %v", got.Turns)
	}
	e2etest.WantText(t, w.Launch(2).Prompt, "stalled", w.Launch(1).Prompt)
	e2etest.WantText(t, w.Run("status"), "1 (system-aborted, replied)")
	e2etest.WantText(t, w.Run("show", string(got.ID)), "system-aborted", "Post-mortem")
	e2etest.WantText(t, w.Run("show", string(got.ID), "--json"), "system-aborted", "postMortems")
}

func TestTheAttemptReportsItsCostCap(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ capture, reason string }{
		"claude": {"cap-budget", "reached the cost cap"},
		"codex":  {"tool", "repair.maxCostUsd could not be applied"},
	} {
		t.Run(name, func(t *testing.T) {
			e2etest.SkipIfShort(t, "claude")
			t.Parallel()
			w := e2etest.NewBroken(t, fake.Turn{Capture: c.capture})
			w.Configure(map[string]any{"repair.maxCostUsd": 0.012, "repair.agent": name})
			w.Run("once", "--repair")
			w.Want(incident.Unrepaired, 1, c.reason)
			w.WantLaunches(1)
		})
	}
}
