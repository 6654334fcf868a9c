package main

import (
	"errors"
	"maps"
	"os"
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
			changes := changeList{screen: a.screen, latest: map[incident.ID]incident.Incident{}}
			tell := a.screen.Tell
			if a.json {
				tell = changes.tell
			}
			runner, err := a.runner(&flags, tell)
			if err != nil {
				return err
			}
			repeats := daemon.QuietRepeats
			if a.json || display.IsTerminal(os.Stdout) || display.IsTerminal(os.Stderr) {
				repeats = daemon.PrintRepeats
			}
			err = daemon.Once(cmd.Context(), runner, buildVersion(), repeats)
			if errors.Is(err, daemon.ErrAlreadyTold) {
				return exitCode(1)
			}
			if a.json {
				changes.print()
			}
			return err
		},
	}
	flags.addTo(cmd)
	return cmd
}

// A changeList gathers the incidents that a run changed, to print them as one JSON document.
type changeList struct {
	screen *display.Screen
	mu     sync.Mutex
	latest map[incident.ID]incident.Incident
}

func (c *changeList) tell(item event.Item) {
	if item.Incident.ID == "" {
		c.screen.Aside(item)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.latest[item.Incident.ID] = item.Incident
}

func (c *changeList) print() {
	newestFirst := slices.SortedFunc(maps.Values(c.latest), func(a, b incident.Incident) int { return b.Time.Compare(a.Time) })
	c.screen.JSON(incidentList{display.Summarize(newestFirst...)})
}

type incidentList struct {
	Incidents []display.Summary `json:"incidents"`
}
