package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/gateway/postmortem"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/queue"
)

// A storedQueue is a queue of any kind of item.
type storedQueue interface {
	IDs(...queue.Lane) ([]string, error)
	Held(id string) bool
}

func queues(h *home.Home) map[string]storedQueue {
	return map[string]storedQueue{
		"incidents": incident.Open(h),
		"outbox":    notify.Open(h),
		"probes":    postmortem.Open(h),
		"tasks":     task.Open(h),
	}
}

func (a *app) debugQueue(_ context.Context, h *home.Home, _ []string) error {
	type item struct {
		Queue string     `json:"queue"`
		ID    string     `json:"id"`
		Lane  queue.Lane `json:"lane"`
		Held  bool       `json:"held"`
	}
	items, rows, all := []item{}, [][]string{{"QUEUE", "ID", "LANE", "HELD"}}, queues(h)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		for _, lane := range []queue.Lane{queue.Working, queue.Open, queue.Settled} {
			ids, err := all[name].IDs(lane)
			if err != nil {
				return err
			}
			for _, id := range ids {
				held := lane == queue.Working && all[name].Held(id)
				items = append(items, item{name, id, lane, held})
				rows = append(rows, []string{name, id, string(lane), fmt.Sprint(held)})
			}
		}
	}
	a.screen.JSON(map[string][]item{"items": items})
	if len(items) == 0 {
		a.screen.Say("The queue is empty.")
	} else {
		a.screen.Table(rows)
	}
	return nil
}
