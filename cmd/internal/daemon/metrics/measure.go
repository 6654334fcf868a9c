package metrics

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon/liveness"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// A source reads one store. Beside an error it returns only the gauges that still say something.
type source func(context.Context, *home.Home, *openclaw.Installation) ([]*gauge, error)

var sources = []source{incidentGauges, taskGauges, claimGauges, presentGauges}

func measure(ctx context.Context, h *home.Home, in *openclaw.Installation) (all []*gauge) {
	unreadable := single("clawtriage_unreadable_stores", "Stores that could not be read in full.")
	for _, read := range sources {
		gauges, err := read(ctx, h, in)
		all = append(all, gauges...)
		if err != nil {
			unreadable.add(1)
		}
	}
	all = slices.DeleteFunc(append(all, unreadable), func(g *gauge) bool { return len(g.samples) == 0 })
	shared := []label{{"installation", installationID(h, in)}, {"profile", cmp.Or(in.Profile, "default")}}
	for _, g := range all {
		for i, s := range g.samples {
			g.samples[i].labels = slices.Concat(shared, s.labels)
		}
	}
	return all
}

// single is a gauge with no labels of its own, at 0.
func single(name, help string) *gauge { return &gauge{name, help, []sample{{}}} }

func incidentGauges(_ context.Context, h *home.Home, in *openclaw.Installation) ([]*gauge, error) {
	var (
		incidents = &gauge{name: "clawtriage_incidents", help: "Kept incidents, by cause and state."}
		open      = single("clawtriage_open_incidents", "Incidents that have not settled.")
		depth     = single("clawtriage_queue_depth", "Incidents that are queued or being worked on.")
		attempts  = single("clawtriage_attempts", "Repair attempts on kept incidents.")
		cost      = single("clawtriage_cost_usd", "Reported cost of those attempts, in US dollars.")
	)
	outage := &gauge{name: "clawtriage_outage_seconds", help: "Length of the present outage, or else of the last."}
	all, err := incident.Open(h).All(in.Name())
	for _, inc := range all {
		if length := inc.Downtime(); len(outage.samples) == 0 && (length > 0 || (inc.State.Open() && !inc.Down.IsZero())) {
			outage.add(cmp.Or(length, time.Since(inc.Down)).Round(time.Second).Seconds())
		}
		incidents.add(1, label{"cause", cmp.Or(string(inc.Diagnosis.Cause), "none")}, label{"state", string(inc.State)})
		if inc.State.Open() {
			open.add(1)
		}
		if inc.State == incident.Queued || inc.State == incident.Working {
			depth.add(1)
		}
		for _, attempt := range inc.Attempts {
			attempts.add(1)
			for _, turn := range attempt.Turn.Turns() {
				if usd := turn.Usage.CostUSD; usd != nil {
					cost.add(*usd)
				}
			}
		}
	}
	return []*gauge{incidents, open, depth, attempts, cost, outage}, err
}

func taskGauges(_ context.Context, h *home.Home, in *openclaw.Installation) ([]*gauge, error) {
	var (
		tasks = &gauge{name: "clawtriage_tasks", help: "Kept tasks, by agent and state."}
		turns = single("clawtriage_task_turns", "Turns begun on kept tasks.")
		calls = single("clawtriage_task_tool_calls", "Tool calls in those turns.")
		cost  = &gauge{name: "clawtriage_task_cost_usd", help: "Known cost of kept tasks by agent, in US dollars."}
	)
	all, err := task.Open(h).All(in.Name())
	for _, t := range all {
		tasks.add(1, label{"agent", string(t.Agent())}, label{"state", string(t.State)})
		turns.add(float64(t.Turns))
		calls.add(float64(t.ToolCalls))
	}
	byAgent := task.LedgerOf(all, task.All, time.Now()).ByAgent
	for _, name := range slices.Sorted(maps.Keys(byAgent)) {
		if sum := byAgent[name]; sum.KnownUSD > 0 || sum.Unknown == 0 { // 0 would say that it is free
			cost.add(sum.KnownUSD, label{"agent", string(name)})
		}
	}
	return []*gauge{tasks, turns, calls, cost}, err
}

func claimGauges(ctx context.Context, h *home.Home, in *openclaw.Installation) ([]*gauge, error) {
	all, err := h.Claims.List(ctx, time.Now())
	if err != nil {
		return nil, err // 0 would say that there is no fence
	}
	open := single("clawtriage_open_claims", "Claims that block other work, fences included.")
	fenced := single("clawtriage_fenced_claims", "Claims whose processes were not proven gone.")
	for _, c := range all {
		if c.State == claims.Malformed || (c.State.Open() && c.Installation == in.Name()) {
			open.add(1)
			if c.State == claims.Fenced {
				fenced.add(1)
			}
		}
	}
	return []*gauge{open, fenced}, nil
}

// presentGauges leaves out what cannot be known now.
func presentGauges(ctx context.Context, h *home.Home, in *openclaw.Installation) ([]*gauge, error) {
	last := &gauge{name: "clawtriage_last_run_timestamp_seconds", help: "When once or watch last ran, in Unix time."}
	if status := liveness.Read(h, in); status.Watching {
		last.add(float64(time.Now().Unix()))
	} else if !status.LastRun.IsZero() {
		last.add(float64(status.LastRun.Unix()))
	}
	up := single("clawtriage_gateway_up", "1 if the Gateway is ready.")
	if gateway := in.Reload().Gateway(); gateway.Remote {
		up.samples = nil
	} else if gateway.Ready(ctx) == nil {
		up.add(1)
	}
	age := &gauge{name: "clawtriage_snapshot_age_seconds", help: "Age of the newest snapshot."}
	if newest, err := snapshot.Open(h, in).Find(""); err == nil {
		age.add(time.Since(newest.Taken).Round(time.Second).Seconds())
	}
	return []*gauge{last, up, age}, nil
}
