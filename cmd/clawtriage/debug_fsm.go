package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/postmortem"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

// machines maps the name of each state machine to its diagram.
func machines() map[string]string {
	return map[string]string{
		"claim":    claims.Mermaid(),
		"incident": incident.Mermaid(),
		"message":  notify.Mermaid(),
		"probe":    postmortem.Mermaid(),
		"restore":  snapshot.Mermaid(),
		"task":     task.Mermaid(),
		"update":   update.Mermaid(),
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
	a.screen.JSON(map[string]map[string]string{"machines": machines})
	for _, name := range names {
		a.screen.Say("%%%% %s\n%s", name, machines[name])
	}
	return nil
}
