package incident

import (
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

// Public is the incident as it may leave the machine. It lacks what quotes the config, where no
// redactor can know what is private: the diffs, and the replies of the agents that read it.
func (inc Incident) Public() Incident {
	inc.Attempts = slices.Clone(inc.Attempts)
	for i := range inc.Attempts {
		a := &inc.Attempts[i]
		if a.ConfigDiff != "" && len(a.ConfigChanges) == 0 { // stored by an earlier release
			a.ConfigChanges = []string{"the config changed, but which keys was not recorded"}
		}
		a.ConfigDiff = ""
		if a.Turn != nil {
			a.Turn = new(withoutReplies(*a.Turn))
		}
	}
	return inc
}

func withoutReplies(r agent.Result) agent.Result {
	r.Reply, r.Denied, r.PostMortems = "", []string{}, slices.Clone(r.PostMortems)
	for i, probe := range r.PostMortems {
		r.PostMortems[i] = withoutReplies(probe)
	}
	return r
}
