package display

import (
	"cmp"
	"fmt"

	"github.com/clawtriage/clawtriage/cmd/internal/gateway/postmortem"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
)

// Aborts prints each abort with its evidence, and then their summary.
func (s *Screen) Aborts(aborts []stalls.Abort) {
	if len(aborts) == 0 {
		s.Say("No aborted runs.")
		return
	}
	for _, a := range aborts {
		var f Fields
		f.Add("Verdict", string(a.Verdict))
		f.Add("Evidence", a.Evidence...)
		f.Add("Reply", cmp.Or(a.Reply(), "not known without its transcript"))
		s.Section(Time(a.Time)+"  "+a.Conversation(), f)
		s.Say("")
	}
	rows := [][]string{{"CHANNEL", "KIND", "ABORTS", "PROGRESSING", "STALLED", "UNKNOWN"}}
	for _, g := range stalls.Summarize(aborts) {
		rows = append(rows, []string{g.Channel, g.Kind,
			fmt.Sprint(g.Aborts), fmt.Sprint(g.Progressing), fmt.Sprint(g.Stalled), fmt.Sprint(g.Unknown)})
	}
	s.Table(rows)
}

// Probes prints one line for each post-mortem.
func (s *Screen) Probes(probes []postmortem.Probe) {
	rows := [][]string{{"ID", "STATE", "TURN ENDED", "CONVERSATION", "ATTEMPTS", "WHY"}}
	for _, p := range probes {
		why := p.Reason + prefixed("; ", p.Detail)
		rows = append(rows, []string{p.ID, string(p.State), Time(p.Time), p.SessionKey, fmt.Sprint(p.Attempts), why})
	}
	s.Section("Post-mortems", rows)
}
