package main

import (
	"strconv"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/gateway/postmortem"
)

func (a *app) listProbes(probes []postmortem.Probe, all bool) {
	rows, finished := [][]string{{"ID", "STATE", "TURN ENDED", "CONVERSATION", "ATTEMPTS", "WHY"}}, 0
	for _, p := range probes {
		if p.Settled() {
			finished++
		}
		why := p.Reason
		if p.Detail != "" {
			why += "; " + p.Detail
		}
		if all || !p.Settled() || finished <= maxSettled {
			ended := p.Time.Local().Format(time.DateTime)
			rows = append(rows, []string{p.ID, string(p.State), ended, p.SessionKey, strconv.Itoa(p.Attempts), why})
		}
	}
	if len(probes) == 0 {
		return
	}
	a.screen.Section("Post-mortems", rows)
	if hidden := len(probes) - (len(rows) - 1); hidden > 0 {
		a.screen.Say("Older finished post-mortems: %d. List them with --all.", hidden)
	}
}
