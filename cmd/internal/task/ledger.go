package task

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

// This file adds up what tasks have cost. An unknown cost is never counted as nothing.

// dearest is how many tasks a ledger lists.
const dearest = 5

// A Period is how far back a ledger looks.
type Period string

// The periods.
const (
	Day  Period = "day"
	Week Period = "week"
	All  Period = "all"
)

var lengths = map[Period]time.Duration{Day: 24 * time.Hour, Week: 7 * 24 * time.Hour}

// ParsePeriod reads a period's name.
func ParsePeriod(word string) (Period, error) {
	if p := Period(word); p == All || lengths[p] > 0 {
		return p, nil
	}
	return "", fmt.Errorf("unknown period %q; give day, week or all", word)
}

// A Sum is the cost of some tasks.
type Sum struct {
	Tasks int `json:"tasks"`
	// CostUSD is nil if any part is unknown, and KnownUSD is then the least it can be.
	CostUSD  *float64 `json:"costUsd"`
	KnownUSD float64  `json:"knownCostUsd"`
	Unknown  int      `json:"tasksOfUnknownCost"`
}

func (s Sum) plus(c cost) Sum {
	if s.Tasks, s.KnownUSD, s.CostUSD = s.Tasks+1, s.KnownUSD+c.usd, nil; c.partial {
		s.Unknown++
	}
	if s.Unknown == 0 {
		s.CostUSD = new(s.KnownUSD)
	}
	return s
}

// A LedgerItem is one task and its cost.
type LedgerItem struct {
	ID    ID         `json:"id"`
	State State      `json:"state"`
	Agent agent.Name `json:"agent"`
	Goal  string     `json:"goal"`
	Sum
}

// A Ledger covers the tasks that were open at any time in its period, each with its whole cost.
type Ledger struct {
	Period   Period        `json:"period"`
	Total    Sum           `json:"total"`
	ByStatus map[State]Sum `json:"byStatus"`
	// ByAgent counts a task under each agent that worked on it.
	ByAgent map[agent.Name]Sum `json:"byAgent"`
	Dearest []LedgerItem       `json:"dearest"`
}

// LedgerOf adds up tasks.
func LedgerOf(tasks []Task, period Period, now time.Time) Ledger {
	l := Ledger{
		Period: period, Total: Sum{CostUSD: new(0.0)},
		ByStatus: map[State]Sum{}, ByAgent: map[agent.Name]Sum{}, Dearest: []LedgerItem{},
	}
	for _, t := range tasks {
		if period != All && t.State.Ended() && now.Sub(t.Changed()) > lengths[period] {
			continue
		}
		whole, byAgent := costs(t)
		for name, share := range byAgent {
			l.ByAgent[name] = l.ByAgent[name].plus(share)
		}
		if l.Total, l.ByStatus[t.State] = l.Total.plus(whole), l.ByStatus[t.State].plus(whole); whole.usd > 0 {
			l.Dearest = append(l.Dearest, LedgerItem{t.ID, t.State, t.Agent(), t.Spec.Goal, Sum{}.plus(whole)})
		}
	}
	slices.SortStableFunc(l.Dearest, func(a, b LedgerItem) int { return cmp.Compare(b.KnownUSD, a.KnownUSD) })
	l.Dearest = l.Dearest[:min(len(l.Dearest), dearest)]
	return l
}

type cost struct {
	usd     float64
	partial bool // more was spent, and how much is unknown
}

func (c cost) plus(d cost) cost { return cost{c.usd + d.usd, c.partial || d.partial} }

// costs charges each kept turn to its agent, and the rest (older turns, and one that was cut or is running) to the last.
func costs(t Task) (whole cost, byAgent map[agent.Name]cost) {
	byAgent = map[agent.Name]cost{}
	for _, turn := range t.Recent {
		var c cost
		switch {
		case turn.Usage.CostUSD != nil:
			c.usd = *turn.Usage.CostUSD
		case turn.Replied || turn.Usage.Tokens() > 0:
			c.partial = true
		}
		if c != (cost{}) {
			whole, byAgent[turn.Agent] = whole.plus(c), byAgent[turn.Agent].plus(c)
		}
	}
	rest := cost{partial: (t.Uncounted || (t.Usage.CostUSD == nil && t.Usage.Tokens() > 0)) && !whole.partial}
	if t.Usage.CostUSD != nil {
		rest.usd = max(*t.Usage.CostUSD-whole.usd, 0)
	}
	byAgent[t.Agent()] = byAgent[t.Agent()].plus(rest)
	return whole.plus(rest), byAgent
}
