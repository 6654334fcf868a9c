package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/git"
	"github.com/clawtriage/clawtriage/redact"
)

func (w *worker) repo(lease *claims.Lease) git.Repo {
	return git.Repo{Dir: w.spec.Dir, Env: w.in.Env, Lease: lease}
}

func unfinished(plan task.Plan) (left []int) {
	for i, part := range plan.Workers {
		if !part.Finished {
			left = append(left, i)
		}
	}
	return left
}

// runWorkers takes the plan's unfinished workers one stage further.
func (w *worker) runWorkers(ctx context.Context) error {
	plan := *w.now().Plan
	if !plan.Begun {
		// Uncommitted changes would be missing from a worktree.
		base := w.repo(w.lease).CleanHead(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return w.change(func(t *task.Task) error { t.Plan.Begun, t.Plan.Base = true, base; return nil })
	}
	left := unfinished(plan)
	if plan.Base == "" {
		return w.runWorker(ctx, plan, left[0], w.lease, w.spec.Dir, w.budgetLeft())
	}
	dirs, errs := make([]string, len(left)), make([]error, len(left))
	for n, i := range left {
		var err error
		fresh := plan.Workers[i].Thread.Agent == ""
		if dirs[n], err = w.repo(w.lease).Add(ctx, w.treePath(plan.Workers[i]), plan.Base, fresh); err != nil {
			return w.gitFault(ctx, err)
		}
	}
	share := w.budgetLeft() / float64(len(left))
	var wg sync.WaitGroup
	for n, i := range left {
		wg.Go(func() {
			// A claim has one tree at a time, so each worker needs its own.
			lease, err := w.Home.Acquire(ctx, claims.Request{
				Subject: string(w.id), Resources: resources(workerResource+string(w.id)+"/"+plan.Workers[i].Name+" ", w.spec),
			})
			if err == nil {
				if err = w.runWorker(ctx, plan, i, lease, dirs[n], share); errors.Is(err, errCut) {
					err = nil // which must not hide another worker's error
				}
				err = errors.Join(err, w.Home.Release(ctx, lease, "the worker's turn ended"))
			}
			errs[n] = err
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}

func (w *worker) treePath(part task.Worker) string { return w.Store.Path(w.id, "worktrees", part.Name) }

func (w *worker) runWorker(ctx context.Context, plan task.Plan, i int, lease *claims.Lease, dir string, budget float64) error {
	part := plan.Workers[i]
	r, err := w.take(ctx, job{
		worker: part.Name, first: w.agentFor(part), prompt: w.workerPrompt(plan, part, dir), dir: dir, lease: lease, budget: budget,
		thread: func(t *task.Task) *task.Thread { return &t.Plan.Workers[i].Thread },
	})
	if err != nil {
		return err
	}
	return w.change(func(t *task.Task) error {
		done := &t.Plan.Workers[i]
		done.Thread.Open, done.Finished = false, true
		done.Report = cmp.Or(redact.Clip(r.Reply, maxKeptReply), "It did not finish: "+r.Summary())
		return nil
	})
}

// agentFor routes a worker by its role, unless that would escape the budget.
func (w *worker) agentFor(part task.Worker) agent.Name {
	for role, typed := range w.Home.Config.AgentRoles {
		if !strings.EqualFold(role, part.Role) {
			continue
		}
		name, err := w.agents.Parse(typed)
		switch {
		case err != nil:
			w.log(task.Lifecycle, "%s stays with %s: agentRoleMap: %v", part.Name, w.spec.Agent, err)
		case w.spec.MaxCostUSD > 0 && !w.agents.CostKnown(name, registry.Backend(w.spec.Backend)):
			w.log(task.Lifecycle, "%s stays with %s: the task has a budget, and %s has no prices", part.Name, w.spec.Agent, name)
		default:
			return name
		}
	}
	return w.spec.Agent
}

// merge applies each worker's changes to the task's folder, uncommitted, and briefs the turn that integrates them.
func (w *worker) merge(ctx context.Context, plan task.Plan) error {
	brief := "Workers have done the parts of the plan. Integrate their work, check it as a whole, and finish what is left.\n"
	patches := make([]string, len(plan.Workers)) // where the changes are that did not apply
	for i, part := range plan.Workers {
		brief += fmt.Sprintf("\n%s was to do:\n%s\nIt reports:\n%s\n", part.Name, quote(part.Goal), quote(part.Report))
		if plan.Base == "" {
			continue
		}
		patch := w.Store.Path(w.id, part.Name+".patch")
		applied, err := w.repo(w.lease).Bring(ctx, w.treePath(part), plan.Base, patch)
		if err != nil {
			return w.gitFault(ctx, err)
		}
		kept, note, err := w.bringIgnored(ctx, plan, i)
		if err != nil {
			return w.gitFault(ctx, err)
		}
		switch patches[i] = kept; {
		case !applied:
			brief += note + "Its changes conflict with another's, and are not in the folder. Merge them from " + patch + "\n"
			patches[i] = patch
		case note != "":
			brief += note + "Its other changes are in the folder already.\n"
		default:
			brief += "Its changes are in the folder already.\n"
		}
	}
	if err := w.change(func(t *task.Task) error {
		for i, patch := range patches {
			t.Plan.Workers[i].Patch = patch
		}
		t.Plan.Merged, t.Feedback = true, brief+t.Feedback
		return nil
	}); err != nil {
		return err
	}
	if plan.Base == "" {
		return nil
	}
	for _, part := range plan.Workers {
		if err := w.repo(w.lease).Remove(ctx, w.treePath(part)); err != nil {
			w.log(task.Lifecycle, "a worktree is left behind: %v", err)
		}
	}
	return nil
}

func (w *worker) gitFault(ctx context.Context, err error) error {
	if isA[*git.Error](err) && ctx.Err() == nil {
		return fatalError{err}
	}
	return err
}
