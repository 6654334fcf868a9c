package task

import (
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

func TestOf(t *testing.T) {
	now := time.Now()
	usd := func(v float64) agent.Usage { return agent.Usage{InputTokens: 1, CostUSD: &v} }
	unpriced := agent.Usage{InputTokens: 1}
	tasks := []Task{
		// Still open, with a turn under way.
		{ID: "open", State: Running, Created: now.AddDate(0, -1, 0), Thread: Thread{Agent: "pi"}, Usage: usd(3), Recent: []Turn{
			{Agent: "opencode"}, {Agent: "claude", Usage: usd(1)},
		}},
		{ID: "mixed", State: Done, Created: now.AddDate(0, 0, -3), Thread: Thread{Agent: "codex"}, Usage: unpriced, Recent: []Turn{
			{Agent: "claude", Usage: usd(4)}, {Agent: "codex", Usage: unpriced},
		}},
	}
	for range 5 {
		tasks = append(tasks, Task{State: Capped, Created: now.AddDate(0, 0, -8), Spec: Spec{Agent: "pi"}, Usage: usd(0.5)})
	}
	day, week, all := LedgerOf(tasks, Day, now), LedgerOf(tasks, Week, now), LedgerOf(tasks, All, now)
	if *day.Total.CostUSD != 3 || len(day.ByAgent) != 2 || *day.ByAgent["claude"].CostUSD != 1 || *day.ByAgent["pi"].CostUSD != 2 {
		t.Errorf("day: %+v", day)
	}
	if week.Total != (Sum{Tasks: 2, KnownUSD: 7, Unknown: 1}) || *week.ByAgent["claude"].CostUSD != 5 || week.ByAgent["codex"].CostUSD != nil {
		t.Errorf("week: %+v", week)
	}
	if len(all.Dearest) != 5 || all.Dearest[0].ID != "mixed" || all.Dearest[1].ID != "open" || *all.ByStatus[Capped].CostUSD != 2.5 {
		t.Errorf("all: %+v", all)
	}
}
