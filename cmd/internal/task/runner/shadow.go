package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/agent/registry"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/git"
)

// This file gives one goal to several agents, each in a git worktree of its own, and compares their work.

// A Contender is one agent's task.
type Contender struct {
	Task     task.Task
	Worktree string // in the task's own folder, and pruned with it
	Changes  *Changes
}

// Changes count how a worktree differs from the commit it started at. A binary file has no lines.
type Changes struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Removed int `json:"removed"`
}

// A Comparison is the contenders for one goal.
type Comparison struct {
	Base       string
	Contenders []Contender
	repo       git.Repo
}

// BeginComparison makes a worktree and queues a task for each spec. They must share one folder.
func BeginComparison(ctx context.Context, r *Runner, specs []task.Spec) (*Comparison, error) {
	installed := registry.New(r.Home.Config.Settings, r.In).Discovered()
	for _, spec := range specs {
		if !slices.Contains(installed, spec.Agent) {
			return nil, fmt.Errorf("%s is not installed, and no agent stands in for another in a comparison; "+
				"see clawtriage auto doctor", spec.Agent)
		}
	}
	c := &Comparison{repo: git.Repo{Dir: specs[0].Dir, Env: r.In.Env}}
	if !c.repo.Inside(ctx) {
		return nil, fmt.Errorf("shadow needs git and a repository, and %s is not in one", c.repo.Dir)
	}
	c.Base = c.repo.CleanHead(ctx)
	if c.Base == "" {
		return nil, errors.New("shadow starts each agent from the last commit, so commit or stash what git status lists first")
	}
	// Every worktree is made before any task, so that a failure here starts nothing.
	for _, spec := range specs {
		id := task.NewID()
		path := r.Store.Path(id, "worktree")
		dir, err := c.repo.Add(ctx, path, c.Base, true)
		spec.Dir = dir
		c.Contenders = append(c.Contenders, Contender{Task: task.Task{ID: id, Spec: spec}, Worktree: path})
		if err != nil {
			for _, made := range c.Contenders {
				_ = c.repo.Remove(context.WithoutCancel(ctx), made.Worktree) // the last may not exist
			}
			return nil, errors.New(r.In.Excerpt(err.Error(), 600))
		}
	}
	for i, each := range c.Contenders {
		t, err := r.Store.Create(each.Task.ID, r.In, each.Task.Spec)
		if err != nil {
			for _, queued := range c.Contenders[:i] {
				_, stopErr := r.Store.Steer(queued.Task.ID, task.Order{Event: task.Stop, By: "shadow, which could not start them all"})
				err = errors.Join(err, stopErr)
			}
			return nil, err
		}
		c.Contenders[i].Task = t
	}
	return c, nil
}

// Run has attend work on every task side by side, and then counts each one's changes.
func (c *Comparison) Run(ctx context.Context, attend func(task.Task) (task.Task, error)) error {
	errs := make([]error, len(c.Contenders))
	var wg sync.WaitGroup
	for i := range c.Contenders {
		wg.Go(func() {
			each := &c.Contenders[i]
			if each.Task, errs[i] = attend(each.Task); errs[i] == nil && ctx.Err() == nil {
				each.Changes, errs[i] = c.changes(ctx, each.Worktree)
			}
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}

func (c *Comparison) changes(ctx context.Context, path string) (*Changes, error) {
	var numstat strings.Builder
	if err := c.repo.Diff(ctx, path, c.Base, &numstat, "--numstat"); err != nil {
		return nil, err
	}
	var sum Changes
	for line := range strings.Lines(numstat.String()) {
		if fields := strings.Split(line, "\t"); len(fields) == 3 {
			added, _ := strconv.Atoi(fields[0]) // "-" for a binary file
			removed, _ := strconv.Atoi(fields[1])
			sum = Changes{sum.Files + 1, sum.Added + added, sum.Removed + removed}
		}
	}
	return &sum, nil
}
