package ledger

import (
	"testing"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

func TestOf(t *testing.T) {
	now := time.Now()
	usd := func(v float64) agent.Usage { return agent.Usage{InputTokens: 1, CostUSD: &v} }
	unpriced := agent.Usage{InputTokens: 1}
	tasks := []task.Task{
		// Still open, with a turn under way.
		{ID: "open", State: task.Running, Created: now.AddDate(0, -1, 0), Thread: task.Thread{Agent: "pi"}, Usage: usd(3), Recent: []task.Turn{
			{Agent: "opencode"}, {Agent: "claude", Usage: usd(1)},
		}},
		{ID: "mixed", State: task.Done, Created: now.AddDate(0, 0, -3), Thread: task.Thread{Agent: "codex"}, Usage: unpriced, Recent: []task.Turn{
			{Agent: "claude", Usage: usd(4)}, {Agent: "codex", Usage: unpriced},
		}},
	}
	for range 5 {
		tasks = append(tasks, task.Task{State: task.Capped, Created: now.AddDate(0, 0, -8), Spec: task.Spec{Agent: "pi"}, Usage: usd(0.5)})
	}
	day, week, all := Of(tasks, Day, now), Of(tasks, Week, now), Of(tasks, All, now)
	if *day.Total.CostUSD != 3 || len(day.ByAgent) != 2 || *day.ByAgent["claude"].CostUSD != 1 || *day.ByAgent["pi"].CostUSD != 2 {
		t.Errorf("day: %+v", day)
	}
	if week.Total != (Sum{Tasks: 2, KnownUSD: 7, Unknown: 1}) || *week.ByAgent["claude"].CostUSD != 5 || week.ByAgent["codex"].CostUSD != nil {
		t.Errorf("week: %+v", week)
	}
	if len(all.Dearest) != 5 || all.Dearest[0].ID != "mixed" || all.Dearest[1].ID != "open" || *all.ByStatus[task.Capped].CostUSD != 2.5 {
		t.Errorf("all: %+v", all)
	}
}
