package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon/liveness"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/postmortem"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// maxSettled is how many settled incidents the table shows without --all.
const maxSettled = 10

type statusResult struct {
	Incidents []display.Summary  `json:"incidents"`
	Probes    []postmortem.Probe `json:"probes"`
	Messages  []notify.Message   `json:"messages"`
	Warnings  []string           `json:"warnings"`
	display.Recovery
}

func (a *app) statusCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "List the installation's incidents, newest first, and its newest snapshot",
		Args:  arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			h, in, err := a.open(toReport)
			if err != nil {
				return err
			}
			// What can be read is shown, and the rest is the error.
			incidents, listErr := incident.Open(h).All(in.Name())
			result := statusResult{Incidents: display.Summarize(incidents...), Warnings: []string{}}
			if h.ConfigFault != nil {
				result.Warnings = append(result.Warnings, h.ConfigError().Error())
			}
			if missing := in.Missing(); missing != "" {
				result.Warnings = append(result.Warnings, missing)
			}
			view, viewErr := intake.Look(h, in)
			installed := ""
			if viewErr == nil {
				installed = view.Program.Package().Version
				result.Warnings = append(result.Warnings, view.Warnings...)
			}
			result.Warnings = append(result.Warnings, liveness.Read(h, in).Warnings()...)
			probes, probesErr := postmortem.Open(h).All(in.Name())
			for i := range probes {
				probes[i] = probes[i].Shown(in)
			}
			off, offErr := postmortem.Warnings(h, in)
			result.Probes, result.Warnings = display.List(probes), append(result.Warnings, off...)
			listErr = errors.Join(listErr, probesErr, offErr)
			messages, messagesErr := notify.Open(h).Undelivered(in.Name())
			result.Messages, listErr = display.List(messages), errors.Join(listErr, messagesErr)
			result.Recovery, err = display.DescribeRecovery(snapshot.Open(h, in), installed, incident.PausedUntil(h, in))
			listErr = errors.Join(listErr, err)
			if a.json {
				a.screen.JSON(result)
				return errors.Join(listErr, viewErr)
			}
			a.listIncidents(in.StateDir, incidents, all)
			a.listProbes(probes, all)
			a.listMessages(messages, all)
			a.screen.Recovery(result.Recovery)
			for _, warning := range result.Warnings {
				a.screen.Warn(warning)
			}
			return errors.Join(listErr, viewErr)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every settled incident, as --json does")
	return cmd
}

func (a *app) listIncidents(installation string, incidents []incident.Incident, all bool) {
	if len(incidents) == 0 {
		a.screen.Say("No incidents for %s.", installation)
		return
	}
	var shown []incident.Incident
	settled := 0
	for _, inc := range incidents {
		if inc.Settled() {
			settled++
		}
		if all || !inc.Settled() || settled <= maxSettled {
			shown = append(shown, inc)
		}
	}
	a.screen.Incidents(shown)
	if hidden := len(incidents) - len(shown); hidden > 0 {
		a.screen.Say("Older settled incidents: %d. List them with --all.", hidden)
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
