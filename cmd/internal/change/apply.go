package change

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// Terms say on whose behalf a plan is applied.
type Terms struct {
	Start     bool // the Gateway is meant to run, and we may start it
	ByHand    bool
	InUpdate  bool
	Blameless bool          // a version that goes back is not at fault
	Limit     time.Duration // on a command; with none, only a long silence ends it
}

// Prepare works out the step that a plan comes to. It writes nothing.
func (s *Site) Prepare(ctx context.Context, plan remedy.Plan, terms Terms) (step *snapshot.Restore, err error) {
	store, in := s.Snapshots(), s.CLI.In
	switch {
	case plan.Staged.Root != "":
		if step, err = store.PlanInstall(s.CLI.Program, plan.Staged, plan.Rewrite.Drafts...); err == nil {
			step.Did = describeInstall(*step, plan.Online)
		}
	case len(plan.PutBack) > 0:
		step, err = store.Plan(plan.From, plan.PutBack, plan.Rewrite.Drafts...)
	case len(plan.Rewrite.Drafts) > 0:
		if step, err = store.Plan(&snapshot.Difference{}, nil, plan.Rewrite.Drafts...); err == nil {
			step.Did = "mended " + plan.Rewrite.String()
		}
	case len(plan.Undo) > 0:
		step, err = store.PlanUndo(plan.Undo...)
	default:
		step = store.PlanCommand(in.Redact(plan.Run.String()), s.CLI.Program)
		// A Gateway that serves is not stopped for a command, which may fail to mend what its next start needs.
		step.Live = plan.Run != nil && (!terms.Start || in.Gateway().Ready(ctx) == nil)
		if plan.MakesService != "" {
			step.Moves = append(step.Moves, snapshot.Move{Kind: snapshot.Definition, Target: plan.MakesService, Whole: true, Made: true})
		}
	}
	if err != nil {
		return nil, err
	}
	step.Remedy, step.Plan, step.Evidence = string(plan.Remedy), plan.What, plan.Evidence
	for _, other := range s.sharers(ctx, step) {
		step.Others = append(step.Others, other.StateDir)
	}
	step.Guess, step.Hint, step.InUpdate = plan.Guess, plan.Hint, terms.InUpdate
	step.Start, step.ByHand, step.Blameless = terms.Start && !step.Live, terms.ByHand, terms.Blameless
	return step, nil
}

// Apply makes a change, and returns its step, which says what became of the files.
// It needs the claim and the reservation. Only Prove says whether the change helped.
func (s *Site) Apply(ctx context.Context, plan remedy.Plan, terms Terms) (snapshot.Restore, error) {
	var step *snapshot.Restore
	var err error
	if plan.Install != "" {
		s.Say(fmt.Sprintf("Installing %s beside the package, from %s...", plan.Install, sourceOf(plan.Online)))
		plan.Staged, err = s.Stage(ctx, plan.Install, plan.Online)
		defer s.Unstage() //nolint:errcheck // the next run removes what is left
	}
	if err == nil {
		step, err = s.Prepare(ctx, plan, terms)
	}
	if err != nil {
		step = &snapshot.Restore{Plan: plan.What, Step: snapshot.Abandoned}
		if plan.From != nil {
			step.Snapshot = plan.From.Snapshot.ID
		}
	} else {
		err = s.apply(ctx, step, plan, terms)
	}
	s.Steps = append(s.Steps, *step)
	return *step, err
}

func sourceOf(online bool) string {
	if online {
		return "npm's cache or else the registry"
	}
	return "npm's cache"
}

func describeInstall(step snapshot.Restore, online bool) string {
	did := fmt.Sprintf("installed %s anew, from %s", step.After.Version, sourceOf(online))
	if step.WentBack() {
		return fmt.Sprintf("went back from %s to %s: %s", step.Before.Version, step.After.Version, did)
	}
	return did
}

func (s *Site) apply(ctx context.Context, step *snapshot.Restore, plan remedy.Plan, terms Terms) error {
	step.Claim = s.Lease.ID()
	if step.Guess != "" {
		if err := s.noteGuess(); err != nil {
			return err
		}
	}
	if len(plan.PutBack)+len(plan.Undo)+len(plan.Rewrite.Drafts) > 0 || plan.Staged.Root != "" {
		return errors.Join(s.Snapshots().Restore(ctx, step, s.gate()), s.restartSharers(ctx, step))
	}
	return s.Snapshots().Run(ctx, step, s.gate(), func(ctx context.Context) error {
		cli := s.CLI
		cli.LeaveService = (!step.Live || !terms.Start) && plan.MakesService == ""
		argv := cli.ManagerArgv(plan.Run...)
		if plan.Run[0] == "openclaw" {
			if err := cli.In.CheckReads(ctx, cli.Program.Package()); err != nil {
				return err
			}
			argv = cli.Argv(plan.Run[1:]...)
		}
		if argv == nil {
			return fmt.Errorf("%s was not found on PATH", plan.Run[0])
		}
		if terms.Limit > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, terms.Limit, fmt.Errorf("it did not end within %s", terms.Limit))
			defer cancel()
		}
		s.Say("Running " + step.Command + "...")
		return s.RunProgram(ctx, cli, step.Command, argv)
	})
}
