package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/postmortem"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/queue"
)

func (a *app) debugCommand() *cobra.Command {
	sub := func(use, short string, args cobra.PositionalArgs, run func(context.Context, *home.Home, []string) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
			h, err := home.Open(a.env)
			if err != nil {
				return err
			}
			return run(cmd.Context(), h, args)
		}}
	}
	return group("debug", "Inspect the stores and the state machines",
		sub("claims", "List every claim, newest first", arguments(0, 0), a.debugClaims),
		sub("queue", "List the queue's items by lane", arguments(0, 0), a.debugQueue),
		sub("fsm [NAME]", "Print the state machines as Mermaid diagrams", arguments(0, 1), a.debugFSM),
		sub("check", "Verify the stores, changing nothing", arguments(0, 0), a.debugCheck),
		sub("release ID", "Lift a fence or a claim that cannot be verified", arguments(1, 1), a.debugRelease),
	)
}

type claimList struct {
	Claims []claims.Claim `json:"claims"`
}

func (a *app) debugClaims(ctx context.Context, h *home.Home, _ []string) error {
	list, err := h.Claims.List(ctx, time.Time{})
	if err == nil {
		a.printClaims(list...)
	}
	return err
}

func (a *app) debugRelease(ctx context.Context, h *home.Home, args []string) error {
	released, err := h.Claims.Release(ctx, claims.ID(args[0]))
	if err == nil {
		a.printClaims(released)
	}
	return err
}

func (a *app) printClaims(list ...claims.Claim) {
	switch {
	case a.json:
		a.screen.JSON(claimList{display.List(list)})
	case len(list) == 0:
		a.screen.Say("No claims.")
	default:
		a.screen.Claims(list)
	}
}

// A storedQueue is a queue of any kind of item.
type storedQueue interface {
	IDs(...queue.Lane) ([]string, error)
	Held(id string) bool
	Check() error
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
				items, rows = append(items, item{name, id, lane, held}), append(rows, []string{name, id, string(lane), fmt.Sprint(held)})
			}
		}
	}
	switch {
	case a.json:
		a.screen.JSON(map[string][]item{"items": items})
	case len(items) == 0:
		a.screen.Say("The queue is empty.")
	default:
		a.screen.Table(rows)
	}
	return nil
}

// machines maps the name of each state machine to its diagram.
func machines() map[string]string {
	return map[string]string{
		"claim":    claims.Mermaid(),
		"incident": incident.Mermaid(),
		"message":  notify.Mermaid(),
		"probe":    postmortem.Mermaid(),
		"task":     task.Mermaid(),
	}
}

func (a *app) debugFSM(_ context.Context, _ *home.Home, args []string) error {
	machines := machines()
	names := slices.Sorted(maps.Keys(machines))
	if len(args) == 1 {
		if machines[args[0]] == "" {
			return fmt.Errorf("no state machine is called %q; choose one of %s", args[0], strings.Join(names, ", "))
		}
		names, machines = args, map[string]string{args[0]: machines[args[0]]}
	}
	if a.json {
		a.screen.JSON(map[string]map[string]string{"machines": machines})
		return nil
	}
	for _, name := range names {
		a.screen.Say("%%%% %s\n%s", name, machines[name])
	}
	return nil
}

func (a *app) debugCheck(ctx context.Context, h *home.Home, _ []string) error {
	faults := map[string]error{"claims": h.Claims.Check(ctx)}
	for name, q := range queues(h) {
		faults[name] = q.Check()
	}
	result := struct {
		OK       bool     `json:"ok"`
		Problems []string `json:"problems"`
	}{Problems: []string{}}
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		if err := faults[name]; err != nil {
			rows, result.Problems = append(rows, []string{name, "problem", err.Error()}), append(result.Problems, err.Error())
		} else {
			rows = append(rows, []string{name, "ok"})
		}
	}
	if result.OK = len(result.Problems) == 0; a.json {
		a.screen.JSON(result)
	} else {
		a.screen.Table(rows)
	}
	if !result.OK {
		return errors.New("the check found a problem")
	}
	return nil
}
