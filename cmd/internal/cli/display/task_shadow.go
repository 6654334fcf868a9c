package display

import (
	"fmt"

	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
)

// A Comparison is shadow's result as JSON.
type Comparison struct {
	Base  string      `json:"base"`
	Tasks []Contender `json:"tasks"`
}

// A Contender is one agent's part in a Comparison.
type Contender struct {
	TaskSummary
	Worktree string          `json:"worktree"`
	Changes  *runner.Changes `json:"changes"` // null if they were not counted
}

// Compare is a comparison for JSON.
func Compare(c *runner.Comparison) Comparison {
	result := Comparison{Base: c.Base}
	for _, each := range c.Contenders {
		result.Tasks = append(result.Tasks, Contender{SummarizeTask(each.Task), each.Worktree, each.Changes})
	}
	return result
}

// Comparison prints a line for each agent.
func (s *Screen) Comparison(c *runner.Comparison) {
	rows := [][]string{{"AGENT", "TASK", "STATE", "TURNS", "COST", "TIME", "CHANGES", "WORKTREE"}}
	for _, each := range c.Contenders {
		t, changes := each.Task, "-"
		if n := each.Changes; n != nil {
			changes = fmt.Sprintf("files %d, +%d -%d", n.Files, n.Added, n.Removed)
		}
		rows = append(rows, []string{string(t.Agent()), string(t.ID), string(t.State),
			fmt.Sprint(t.Turns), spent(t), elapsed(t), changes, each.Worktree})
	}
	s.Table(rows)
}
