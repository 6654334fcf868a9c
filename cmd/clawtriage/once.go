package main

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
)

func (a *app) onceCommand() *cobra.Command {
	var flags repairFlags
	cmd := &cobra.Command{
		Use:   "once",
		Short: "Handle what is new, then exit",
		Long: "Diagnose new failures, check the installation and, with --restore or --repair, make one attempt at each.\n" +
			"It prints only what is new, and exits 0 when it did its job, whatever OpenClaw's health.",
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			changes := changeList{latest: map[incident.ID]incident.Incident{}}
			runner, err := a.runner(&flags, func(item event.Item) {
				a.screen.Tell(item)
				changes.add(item.Incident)
			})
			if err != nil {
				return err
			}
			repeats := daemon.QuietRepeats
			if a.screen.AsJSON || a.screen.OnTerminal() {
				repeats = daemon.PrintRepeats
			}
			err = daemon.Once(cmd.Context(), runner, buildVersion(), repeats)
			if errors.Is(err, daemon.ErrAlreadyTold) {
				return exitCode(1)
			}
			a.screen.JSON(incidentList{display.Summarize(changes.newestFirst()...)})
			return err
		},
	}
	flags.addTo(cmd)
	return cmd
}

// A changeList gathers the incidents that a run changed, to print them as one JSON document.
type changeList struct {
	mu     sync.Mutex
	latest map[incident.ID]incident.Incident
}

func (c *changeList) add(inc incident.Incident) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if inc.ID != "" {
		c.latest[inc.ID] = inc
	}
}

func (c *changeList) newestFirst() []incident.Incident {
	return slices.SortedFunc(maps.Values(c.latest), func(a, b incident.Incident) int { return b.Time.Compare(a.Time) })
}

type incidentList struct {
	Incidents []display.Summary `json:"incidents"`
}
