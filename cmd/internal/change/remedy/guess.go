package remedy

import (
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/harmless"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// maxConfigGuesses bounds the starts that are spent on the config's keys.
const maxConfigGuesses = 3

// guess reverses, one at a time, whatever else has changed and may be to blame.
func guess(s Situation) []Plan {
	d := s.Diff
	switch {
	case !s.MayStart:
	case s.Report.IsDown() && s.HostFault() == "" && !d.OtherBuild && s.stateReads() && !s.NeedsState():
		plans := s.guessPlugins(snapshot.Outage)
		for _, plugin := range d.NewPlugins {
			if !s.Report.Fails(check.CLI) && !s.configFails() && s.isSuspect(plugin.Installed) {
				plans = append(plans, disablePlugin(plugin.ID, ""))
			}
		}
		// It may have been deleted for its keys, so it needs an error that misses one.
		lostEnv := slices.DeleteFunc(d.Config(), func(c snapshot.Change) bool {
			return c.Item.Kind != snapshot.EnvFile || (!s.isCausedBy(cause.SecretMissing) && s.Crash.Cause != cause.SecretMissing)
		})
		return slices.Concat(plans,
			s.putBack(Plan{What: "put back changed files", Guess: snapshot.Outage}, s.suspects(d.PackageEdits())),
			s.putBack(Plan{What: "put back the service's definition", Guess: snapshot.Outage}, s.suspects(d.ServiceEdits())),
			s.putBack(Plan{What: "put back a lost .env", Guess: snapshot.Outage}, lostEnv),
			s.guessConfig(snapshot.Outage))
	case s.Report.IsDegraded() && !s.ChannelsWorked && d.Snapshot.ID != "":
		return append(s.guessPlugins(snapshot.FailingChannel), s.guessConfig(snapshot.FailingChannel)...)
	}
	return nil
}

// isSuspect is false of what has served, and of what came after the fault began. A file that is gone has no date.
func (s Situation) isSuspect(written time.Time) bool {
	return written.IsZero() || (written.After(s.Served) && (s.Began.IsZero() || !written.After(s.Began)))
}

func (s Situation) suspects(changes []snapshot.Change) []snapshot.Change {
	return snapshot.Narrow(changes, func(_ string, written time.Time) bool { return s.isSuspect(written) })
}

// guessPlugins leaves a plugin that is gone as a whole: it was removed.
func (s Situation) guessPlugins(symptom snapshot.Symptom) (plans []Plan) {
	for _, c := range s.suspects(s.Diff.Plugins()) {
		if c.Fault != snapshot.Missing || s.configFails() {
			plans = append(plans, s.putBackPlugin(c.Item.Plugin, Plan{Guess: symptom})...)
		}
	}
	return plans
}

// guessConfig begins with a key that the Gateway's error names. For a channel, it takes only that channel's keys.
func (s Situation) guessConfig(symptom snapshot.Symptom) []Plan {
	var named, others []Plan
	for _, g := range s.Config.Guesses {
		plan := Plan{What: "reverse the edit of " + harmless.Key(g.Key), Guess: symptom, Rewrite: g.Mend}
		isOfChannel := slices.ContainsFunc(s.FailingChannels, func(id string) bool { return slices.Contains(g.Key, id) })
		switch {
		case len(g.Key) > 1 && strings.Contains(s.Crash.Text, strings.Join(g.Key, ".")):
			plan.Evidence = "an error names it"
			named = append(named, plan)
		case s.isSuspect(s.Config.Written) && (symptom == snapshot.Outage || isOfChannel):
			others = append(others, plan)
		}
	}
	return append(named, others[:min(len(others), maxConfigGuesses)]...)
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
