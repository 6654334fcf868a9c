package remedy

import (
	"slices"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// guess reverses, one at a time, whatever else differs from the snapshot.
func guess(s Situation) []Plan {
	d := s.Diff
	switch {
	case !s.MayStart:
	case s.Report.IsDown() && s.HostFault() == "" && !d.OtherBuild && !d.TooOld && !s.NeedsState():
		plans := s.guessPlugins(snapshot.Outage)
		for _, id := range d.NewPlugins {
			if !s.Report.Fails(check.CLI) && !s.Report.Fails(check.Doctor) {
				plans = append(plans, disablePlugin(id, ""))
			}
		}
		return slices.Concat(plans,
			s.putBack(Plan{What: "put back the service's definition", Guess: snapshot.Outage}, d.ServiceEdits()),
			s.putBack(Plan{What: putBackTheConfig, Guess: snapshot.Outage}, d.Config()))
	case s.Report.IsDegraded() && !s.ChannelsWorked && d.Snapshot.ID != "":
		plans := append(s.guessPlugins(snapshot.FailingChannel),
			s.putBack(Plan{What: putBackTheConfig, Guess: snapshot.FailingChannel}, d.Config())...)
		if d.Shared == "" && len(d.UnreadableState()) == 0 {
			plans = append(plans, s.putBack(Plan{What: goBackAVersion, Guess: snapshot.FailingChannel}, d.Version())...)
		}
		return plans
	}
	return nil
}

func (s Situation) guessPlugins(symptom snapshot.Symptom) (plans []Plan) {
	for _, c := range s.Diff.Plugins() {
		plans = append(plans, s.putBackPlugin(c.Item.Plugin, Plan{Guess: symptom})...)
	}
	return plans
}

// undoFailedGuess undoes a guess before the next is made. An older version, or a
// plugin that an error still names, may need more steps first.
func undoFailedGuess(s Situation) []Plan {
	guessed, _ := LastGuess(s.Steps)
	if guessed.Plan == goBackAVersion || len(s.Crash.Plugins) > 0 {
		return nil
	}
	return undoAnyFailedGuess(s)
}

func undoAnyFailedGuess(s Situation) []Plan {
	guessed, undo := LastGuess(s.Steps)
	channelFails := guessed.Guess == snapshot.FailingChannel && s.Report.Fails(check.Channels)
	if guessed.Guess == "" || (!s.Report.IsDown() && !channelFails) {
		return nil
	}
	return []Plan{undo}
}

// LastGuess returns the latest guess that stands among steps, given oldest first, and the plan that undoes it.
// Undoing a guess also undoes later steps. With no guess, both are empty.
func LastGuess(steps []snapshot.Restore) (snapshot.Restore, Plan) {
	standing := snapshot.Standing(steps)
	slices.Reverse(standing)
	i := slices.IndexFunc(standing, func(step snapshot.Restore) bool { return step.Guess != "" })
	if i < 0 {
		return snapshot.Restore{}, Plan{}
	}
	return standing[i], Plan{What: "undo step " + string(standing[i].ID), Evidence: "it did not help", Undo: standing[:i+1]}
}
