package change

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/queue"
)

// guessPath names the claim whose guesses await their verdict, if there is one.
func (s *Site) guessPath() string { return s.Snapshots().Path("guessing") }

func (s *Site) noteGuess() error { return queue.WriteFile(s.guessPath(), []byte(s.Lease.ID())) }

// KeepGuesses says that the guesses which stand have been judged, and stay.
func (s *Site) KeepGuesses() error { return os.RemoveAll(s.guessPath()) }

// Unfinished reports a step, a stage or a guess that has had no end yet. It is cheap.
func (s *Site) Unfinished() bool {
	return s.Snapshots().Unfinished() || slices.ContainsFunc([]string{s.guessPath(), s.stageDir(), s.TrialDir()}, osutil.Present)
}

// Resume finishes the step of a run that was cut short, and undoes its guesses unless
// they helped. It tells what it did. It needs the claim.
func (s *Site) Resume(ctx context.Context, tell func(string)) error {
	if !s.Unfinished() {
		return nil
	}
	if err := s.Reserve(ctx); err != nil {
		return err
	}
	step, err := s.Snapshots().Resume(ctx, s.gate())
	switch {
	case step != nil && step.Step == snapshot.Done:
		tell("Finished a restore that was interrupted: " + s.CLI.In.Redact(step.Summary()))
		if !s.Snapshots().Unfinished() {
			err = nil // the checks say how the Gateway is
		}
	case step != nil && err == nil:
		tell(fmt.Sprintf("Restore %s was interrupted, and has been taken back.", step.ID))
	}
	if err != nil {
		return err
	}
	return errors.Join(s.Unstage(), s.undoGuesses(ctx, tell))
}

func (s *Site) undoGuesses(ctx context.Context, tell func(string)) error {
	claim, _ := os.ReadFile(s.guessPath()) // without it there is no guess to judge
	for ctx.Err() == nil {
		s.CLI.In = s.CLI.In.Reload()
		s.CLI = s.CLI.In.Unchecked(s.CLI.In.Locate(s.CLI.Program))
		guess, undo := remedy.LastGuess(s.StepsOf(claims.ID(claim)))
		if len(claim) == 0 || guess.Guess == "" || s.hasHelped(ctx, guess) {
			return errors.Join(ctx.Err(), s.keepUnlessCut(ctx))
		}
		stopped, _ := s.CLI.ServiceStopped(ctx)
		step, err := s.Apply(ctx, undo, Terms{Start: guess.Start && (!stopped || s.LeftStopped(nil))})
		switch {
		case step.Step == snapshot.Done:
			tell("A repair was interrupted before a guess was seen to help, so clawtriage " + s.CLI.In.Redact(step.Summary()))
		case IsUnproven(err), s.Snapshots().Unfinished():
			return err
		default:
			tell(fmt.Sprintf("A guess was not seen to help, and could not be undone: %s", s.CLI.In.Excerpt(fmt.Sprint(err), 400)))
			return s.keepUnlessCut(ctx)
		}
	}
	return ctx.Err()
}

func (s *Site) keepUnlessCut(ctx context.Context) error {
	if ctx.Err() != nil {
		return nil
	}
	return s.KeepGuesses()
}

// hasHelped judges a guess after a break, in which the fault may have passed by itself.
func (s *Site) hasHelped(ctx context.Context, guess snapshot.Restore) bool {
	switch {
	case s.CLI.AwaitReady(ctx, s.Home.Config.Checks.Timeout.Duration()) != nil:
		return false
	case guess.Has(snapshot.State):
		return true // an undo would set aside what the Gateway has stored since
	case guess.Guess != snapshot.Outage:
		return false
	}
	sawItWork := guess.Outcome == snapshot.Ready && guess.Runs == 1
	return sawItWork || (guess.Evidence != "" && guess.Outcome != snapshot.Unready)
}

// StepsOf lists the stored steps of a claim, and those that undid them, oldest first.
func (s *Site) StepsOf(claim claims.ID) (steps []snapshot.Restore) {
	history, _ := s.Snapshots().History() // a record that could not be written was reported then
	for _, step := range slices.Backward(history) {
		undoesOne := slices.ContainsFunc(steps, func(ours snapshot.Restore) bool { return slices.Contains(step.Undoes, ours.ID) })
		if step.Claim == claim || undoesOne {
			steps = append(steps, step)
		}
	}
	return steps
}
