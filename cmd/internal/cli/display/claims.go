package display

import (
	"cmp"
	"fmt"

	"github.com/clawtriage/clawtriage/claims"
)

// Claims prints one line for each claim.
func (s *Screen) Claims(list []claims.Claim) {
	if len(list) == 0 {
		s.Say("No claims.")
		return
	}
	rows := [][]string{{"ID", "WHEN", "STATE", "OWNER", "KEEPER", "PROOF", "FOR", "INSTALLATION", "REASON"}}
	for _, c := range list {
		reason := c.Note
		if reason == "" && len(c.History) > 0 {
			reason = c.History[len(c.History)-1].Reason
		}
		rows = append(rows, []string{
			string(c.ID), Time(c.Created), string(c.State), process(c.Owner), process(c.Keeper),
			cmp.Or(string(c.Proof), "-"), cmp.Or(c.Subject, "-"), cmp.Or(c.Installation, "-"), reason,
		})
	}
	s.Table(rows)
}

func process(p claims.Process) string {
	if p.PID == 0 {
		return "-"
	}
	return fmt.Sprint(p.PID, " ", p.Liveness)
}
