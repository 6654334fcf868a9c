package display

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/guard"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/redact"
)

// Audit counts the guard's decisions, and lists the calls that it refused.
func (s *Screen) Audit(entries []guard.Entry) {
	var refused [][]string
	for _, e := range entries {
		if !e.Allow {
			call := redact.Clip(cmp.Or(e.Command, strings.Join(e.Paths, " ")), 60)
			refused = append(refused, []string{Time(e.Time), e.Tool, call, e.Reason})
		}
	}
	if len(entries) > 0 {
		s.Section(fmt.Sprintf("Guard: %d allowed, %d refused", len(entries)-len(refused), len(refused)), refused)
	}
}

// Agents prints what is known of each agent, and the order that they are tried in.
func (s *Screen) Agents(entries []registry.Entry, chain []agent.Name) {
	rows := [][]string{{"AGENT", "STATE", "BACKENDS", "COST", "DETAIL"}}
	for _, e := range entries {
		state, cost := "ok", "unknown"
		if e.Problem != "" {
			state = "unusable"
		}
		if e.CostKnown {
			cost = "known"
		}
		backends := cmp.Or(join(e.Backends, " "), "-")
		rows = append(rows, []string{string(e.Name), state, backends, cost, cmp.Or(e.Problem, e.Path)})
	}
	s.Table(rows)
	if len(chain) > 0 {
		s.Say("Chain: %s", join(chain, ", then "))
	}
}

var periodTitles = map[task.Period]string{
	task.Day: "Tasks of the last 24 hours", task.Week: "Tasks of the last 7 days", task.All: "All kept tasks",
}

// Ledger prints what tasks have cost.
func (s *Screen) Ledger(l task.Ledger) {
	span := periodTitles[l.Period]
	if l.Total.Tasks == 0 {
		s.Say("%s: none.", span)
		return
	}
	s.Say("%s: %d, costing %s", span, l.Total.Tasks, sumCost(l.Total))
	s.Section("By status", sumRows(l.ByStatus))
	s.Section("By agent", sumRows(l.ByAgent))
	var dearest [][]string
	for _, item := range l.Dearest {
		dearest = append(dearest, []string{string(item.ID), sumCost(item.Sum),
			string(item.State), string(item.Agent), redact.Clip(item.Goal, 60)})
	}
	if len(dearest) > 0 {
		s.Section("Dearest", dearest)
	}
}

func sumCost(sum task.Sum) string {
	if sum.CostUSD == nil && sum.KnownUSD > 0 {
		return fmt.Sprintf("at least %s (%d of unknown cost)", agent.FormatCost(&sum.KnownUSD), sum.Unknown)
	}
	return agent.FormatCost(sum.CostUSD)
}

func sumRows[K ~string](sums map[K]task.Sum) (rows [][]string) {
	for _, key := range slices.Sorted(maps.Keys(sums)) {
		rows = append(rows, []string{string(key), fmt.Sprint(sums[key].Tasks), sumCost(sums[key])})
	}
	return rows
}
