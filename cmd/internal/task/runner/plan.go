package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/redact"
)

const maxPlanText = 4 << 10

func (w *worker) wantsPlan(ctx context.Context) bool {
	if w.spec.Plan {
		return true
	}
	return !w.spec.Solo && !w.spec.DryRun && w.Home.Config.Parallelism != config.ParallelNever && w.repo(w.lease).Inside(ctx)
}

// plan takes turn 0.
func (w *worker) plan(ctx context.Context) error {
	settings, most := w.Home.Config, w.Home.Config.MaxParallel
	if w.spec.Solo || w.spec.DryRun || settings.Parallelism == config.ParallelNever {
		most = 1
	}
	j := w.mainJob(0, w.planPrompt(most, settings.Parallelism == config.ParallelAlways, slices.Sorted(maps.Keys(settings.AgentRoles))))
	j.readOnly = true
	r, err := w.take(ctx, j)
	if err != nil {
		return err
	}
	plan := parsePlan(r.Reply, most)
	question := ""
	switch {
	case w.spec.Autonomy.ApprovesPlans():
	case w.spec.Plan:
		question = "Approve this plan?"
	case plan.Confidence != nil && *plan.Confidence < settings.PlanThreshold:
		question = fmt.Sprintf("Approve this plan? Its confidence is only %g.", *plan.Confidence)
	case len(plan.Workers) > 0 && settings.Parallelism == config.ParallelAsk:
		question = "Approve this split?"
	}
	return w.change(func(t *task.Task) error {
		t.Thread.Open = false
		switch {
		case !t.State.Active():
			return nil
		case r.CostCapped:
			return t.Apply(task.Cap, w.overBudget())
		case w.spec.Plan && !replied(r):
			t.Failures++ // there is nothing to approve yet
			return nil
		}
		if t.Plan, t.Failures = &plan, 0; question != "" {
			return w.ask(t, task.Question{Topic: task.AboutPlan, Text: question + " " + describe(plan)})
		}
		return t.Apply(task.Start, fmt.Sprintf("planned; workers: %d", max(len(plan.Workers), 1)))
	})
}

func describe(plan task.Plan) string {
	text := plan.Summary
	for _, part := range plan.Workers {
		text += "\n" + part.Name + ": " + part.Goal
	}
	return redact.Clip(text, maxPlanText)
}

// parsePlan reads the last JSON object in a redacted reply that has a confidence.
// Without one, or with more workers than allowed, the plan is for one worker.
func parsePlan(reply string, most int) task.Plan {
	const maxTries = 200
	end := len(reply)
	for range maxTries {
		end = strings.LastIndexByte(reply[:end], '{')
		if end < 0 {
			break
		}
		var wire struct {
			Plan       json.RawMessage
			Confidence *float64
			Workers    []struct{ Role, Goal string }
		}
		if json.NewDecoder(strings.NewReader(reply[end:])).Decode(&wire) != nil || !isProbability(wire.Confidence) {
			continue
		}
		summary := string(wire.Plan)
		_ = json.Unmarshal(wire.Plan, &summary) // a list of steps stays as it was written
		plan := task.Plan{Summary: redact.Clip(cmp.Or(summary, strings.TrimSpace(reply[:end])), maxPlanText), Confidence: wire.Confidence}
		for _, part := range wire.Workers {
			if strings.TrimSpace(part.Goal) != "" {
				name := fmt.Sprint("worker-", len(plan.Workers)+1)
				plan.Workers = append(plan.Workers, task.Worker{
					Name: name, Role: redact.Clip(part.Role, 64), Goal: redact.Clip(part.Goal, maxPlanText),
				})
			}
		}
		if n := len(plan.Workers); n < 2 || n > most {
			plan.Summary, plan.Workers = describe(plan), nil
		}
		return plan
	}
	return task.Plan{Summary: redact.Clip(reply, maxPlanText)}
}

func isProbability(p *float64) bool { return p != nil && *p >= 0 && *p <= 1 }
