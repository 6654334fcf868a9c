package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon/liveness"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/postmortem"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

// maxSettled is how many settled incidents the table shows without --all.
const maxSettled = 10

type statusResult struct {
	display.Overview
	Incidents []display.Summary  `json:"incidents"`
	Probes    []postmortem.Probe `json:"probes"`
	Messages  []notify.Message   `json:"messages"`
	Warnings  []string           `json:"warnings"`
	display.Recovery
}

func (a *app) statusCommand() *cobra.Command {
	var all bool
	cmd := a.profilesCommand("status", "Say whether OpenClaw is up and looked after, and list its incidents",
		func(a *app, cmd *cobra.Command) (any, error) { return a.status(cmd.Context(), all) })
	cmd.Flags().BoolVar(&all, "all", false, "list every settled incident, as --json does")
	return cmd
}

// status shows what can be read, and returns the rest as its error.
func (a *app) status(ctx context.Context, all bool) (any, error) {
	h, in, err := a.open(toReport)
	if err != nil {
		return nil, err
	}
	view, runs := intake.Now(ctx, h, in), liveness.Read(h, in)
	_, viewErr := intake.Look(h, in)
	incidents, incidentsErr := incident.Open(h).All(in.Name())
	probes, probesErr := postmortem.Open(h).All(in.Name())
	for i := range probes {
		probes[i] = probes[i].Shown(in)
	}
	probeWarnings, warningsErr := postmortem.Warnings(h, in)
	messages, messagesErr := notify.Open(h).Undelivered(in.Name())
	updates, updatesErr := update.ReadHistory(h, in)
	overview := display.Overview{
		Installation: in.Name(), Version: view.In.Excerpt(view.Program.Package().Version, 64),
		Gateway: probeGateway(ctx, view), LastUpdate: lastUpdate(view.Runs, updates.Last),
		Protection: display.Protection{Restore: restores(h, in), Notifiers: display.List(notify.Names(h))},
		Schedule: display.ScheduleInfo{
			Running: runs.Running(), Watching: runs.Watching, Scheduler: runs.Scheduler, LastRun: runs.LastRun,
		},
	}
	overview.Skipped = display.List(update.Skips(h, in, overview.Version))
	recovery, recoveryErr := readRecovery(snapshot.Open(h, in), overview.Version, incident.PausedUntil(h, in))

	var warnings []string
	if h.ConfigFault != nil {
		warnings = append(warnings, h.ConfigError().Error())
	}
	if missing := in.Missing(); missing != "" {
		warnings = append(warnings, missing)
	}
	if fault := intake.ConfigFault(h, in); fault != "" && overview.Gateway.State != display.GatewayDown {
		warnings = append(warnings, fault)
	}
	warnings = slices.Concat(warnings, view.Warnings, runs.Warnings(), probeWarnings)
	if !a.screen.AsJSON { // which holds the warnings too
		a.screen.Overview(overview, recovery, in.Address())
		if len(incidents) == 0 {
			a.screen.Say("No incidents for %s.", in.StateDir)
		}
		listRecent(a, "settled incidents", incidents, incident.Incident.Settled, all, a.screen.Incidents)
		listRecent(a, "finished post-mortems", probes, postmortem.Probe.Settled, all, a.screen.Probes)
		a.listMessages(messages, all)
		for _, warning := range warnings {
			a.screen.Warn(warning)
		}
	}
	result := statusResult{
		Overview: overview, Recovery: recovery, Incidents: display.Summarize(incidents...),
		Probes: display.List(probes), Messages: display.List(messages), Warnings: display.List(warnings),
	}
	return result, errors.Join(incidentsErr, probesErr, warningsErr, messagesErr, updatesErr, recoveryErr, viewErr)
}

// listRecent prints the open items and the newest settled ones, or all, and says how many it left out.
// items are newest first.
func listRecent[T any](a *app, what string, items []T, isSettled func(T) bool, all bool, show func([]T)) {
	settled := 0
	shown := slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		if all || !isSettled(item) {
			return false
		}
		settled++
		return settled > maxSettled
	})
	if len(shown) > 0 {
		show(shown)
	}
	if settled > maxSettled {
		a.screen.Say("Older %s: %d. List them with --all.", what, settled-maxSettled)
	}
}

func (a *app) listMessages(messages []notify.Message, all bool) {
	if len(messages) == 0 {
		return
	}
	rows := [][]string{{"WHEN", "TO", "ABOUT", "STATE", "REASON"}}
	for i, m := range messages {
		if all || !m.Settled() || i < maxSettled {
			rows = append(rows, []string{
				display.Time(m.Posted), string(m.Notifier), m.Event.Kind + " " + m.Event.Subject,
				string(m.State), cmp.Or(m.Reason, "not tried yet"),
			})
		}
	}
	a.screen.Section("Undelivered messages", rows)
	if hidden := len(messages) - (len(rows) - 1); hidden > 0 {
		a.screen.Say("Older given-up messages: %d. List them with --all.", hidden)
	}
}
