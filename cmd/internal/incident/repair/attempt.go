package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/change/remedy"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/harmless"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/mend"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot/tree"
)

// commandLimit is the time that one command of a remedy may take.
const commandLimit = 10 * time.Minute

// An attempt is what a run remembers of its attempt, besides the steps.
type attempt struct {
	notes          []string      // what it did, for the incident's reason
	watch          *serviceWatch // while it runs programs
	serviceStopped bool          // by someone else, meanwhile
	damaged        []snapshot.ID // found so while unpacking
	judged         struct {      // the config, when it had this stamp
		mend.Verdict
		stamp string
	}
	fault string // why it could not go on, for the reason

	agent            agent.Agent
	asked            bool // the user has had the chance to decline it
	agentBegan       time.Time
	stepsBeforeAgent int
}

// prepareAttempt asks whoever is at the terminal, and keeps other homes off the installation. It then decides anew.
func (h *repairRun) prepareAttempt(ctx context.Context, first step) (step, error) {
	// With --restore, nobody is asked about an agent until the remedies have failed.
	if needsAgent := first.action == runAgent; needsAgent || (!h.options.Restore && !h.repeats && h.mustAsk()) {
		switch why := h.readyAgent(ctx, needsAgent); {
		case why == declinedAgent && ctx.Err() == nil:
			// This stands until a retry, so that a later silence cannot overrule it.
			return do(handOff).because(declinedRepair), h.change(func(inc *incident.Incident) error { inc.Declined = true; return nil })
		case why != none && needsAgent, ctx.Err() != nil:
			return do(handOff).because(why), nil
		}
	}
	known := len(h.claims)
	err := h.Reserve(ctx)
	if conflict, ok := errors.AsType[*claims.ConflictError](err); ok {
		h.claims = append(h.claims, conflict.Claim)
		return h.assess(ctx)
	} else if err != nil {
		h.fault = h.View.In.Excerpt(err.Error(), 400)
		return do(handOff).because(notReserved), nil
	}
	if err := errors.Join(h.listClaims(ctx), h.gather(ctx)); err != nil {
		return first, err
	}
	// Another home may have changed it since the checks.
	if len(h.claims) > known || h.reused || h.updater != nil {
		*h.checks = sharedChecks{}
		return h.assess(ctx)
	}
	return first, nil
}

// runAttempt counts an attempt, makes it and records its verdict.
func (h *repairRun) runAttempt(ctx context.Context, first step) error {
	*h.checks = sharedChecks{}
	copyPath := h.store.Path(h.inc.ID, fmt.Sprintf("openclaw.before-%d.json", len(h.inc.Attempts)+1))
	configCopy, err := CopyConfig(h.View.In, copyPath)
	if err != nil {
		h.fault = h.View.In.Excerpt(err.Error(), 300)
		return h.conclude(ctx, do(handOff).because(configNotCopied))
	}
	if h.repeats {
		if err := cmp.Or(h.apply(incident.Requeue, "the Gateway is still down"), h.start()); err != nil {
			return err
		}
	}
	// Nothing launches until the count is durable, so a crash earns no extra attempt.
	if err := h.Lease.CountAttempt(ctx); err != nil {
		return err
	}
	if err := h.change(func(inc *incident.Incident) error {
		inc.Attempts = append(inc.Attempts, incident.Attempt{
			Claim: h.Lease.ID(), Started: time.Now().UTC(), Version: inc.Report.Version, ConfigCopy: configCopy,
		})
		return nil
	}); err != nil {
		return err
	}
	h.inAttempt, h.watch = true, watchService(ctx, h.CLI, h.IsStopping)
	why, err := h.work(h.watch.ctx, first)
	switch {
	case change.IsUnproven(err):
		h.note(fmt.Sprintf("its processes could not be proven gone, so claim %s is fenced", h.Lease.ID()))
	case errors.Is(context.Cause(h.watch.ctx), errServiceStopped), errors.Is(err, openclaw.ErrStopped):
		h.note("cancelled: " + errServiceStopped.Error())
		h.serviceStopped = true
	case ctx.Err() != nil:
		h.note(string(toldToStop))
	case err != nil:
		h.note(h.View.In.Excerpt(err.Error(), 300))
	default:
		return errors.Join(h.KeepGuesses(), h.endAttempt(why, true))
	}
	h.watch.stop()
	return h.endCutAttempt(ctx)
}

// work takes one step after another, and checks after each. It says why it went no further.
func (h *repairRun) work(ctx context.Context, next step) (why reason, err error) {
	for next.action != endAttempt {
		switch next.action {
		case apply:
			err = h.applyPlan(ctx, next.plan)
		case runAgent:
			if why := h.readyAgent(ctx, true); why != none {
				return why, ctx.Err()
			}
			err = h.runAgent(ctx)
		}
		if err == nil {
			ranLive := next.action == apply && h.Steps[len(h.Steps)-1].Live
			err = h.checkAgain(ctx, next.action == checkFully, next.action == runAgent || ranLive)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return none, err
		}
		next = decide(h.facts)
	}
	return next.reason, nil
}

// applyPlan returns an error only if the attempt cannot go on.
func (h *repairRun) applyPlan(ctx context.Context, plan remedy.Plan) error {
	done, err := h.Apply(ctx, plan, change.Terms{
		Start: whyNoRestart(h.facts) == none, Limit: commandLimit, Blameless: h.inc.Diagnosis.Cause == cause.SlowStart,
	})
	if errors.Is(err, tree.ErrDamaged) && done.Snapshot != "" {
		h.damaged = append(h.damaged, done.Snapshot) // an older copy may do
	}
	isHeld := errors.Is(err, snapshot.ErrHeld)
	if done.Step == snapshot.Done && (!isHeld || done.MayHaveChanged()) {
		h.note(h.View.In.Redact(done.Summary()))
	}
	recordErr := h.recordSteps()
	if ctx.Err() != nil || change.IsUnproven(err) || errors.Is(err, openclaw.ErrStopped) {
		return errors.Join(err, ctx.Err())
	}
	// How a command failed is in the attempt's record.
	if err != nil && (done.Command == "" || done.Fault == "" || done.Step != snapshot.Done) {
		h.note(h.View.In.Excerpt(err.Error(), 400))
	}
	return recordErr
}

// recordSteps copies the stored steps into the last attempt, whichever run finished them.
func (h *repairRun) recordSteps() error {
	steps := h.StepsOf(h.inc.LastAttempt().Claim)
	return h.change(func(inc *incident.Incident) error {
		last := inc.LastAttempt()
		var commands []incident.Remedy
		for _, step := range steps {
			if len(step.Undoes) == 0 && (step.Command != "" || len(step.Moves) == 0) {
				commands = append(commands, incident.Remedy{Command: cmp.Or(step.Command, step.Plan), Fault: step.Fault})
			}
			text := h.View.In.Redact(step.Summary() + prefixed(", as ", step.Evidence))
			if !slices.ContainsFunc(inc.History, func(e incident.Entry) bool { return e.Text == text && e.Time.After(step.Started) }) {
				inc.Note(text)
			}
		}
		if commands != nil { // an attempt of an older release has no such steps
			last.Remedies = commands
		}
		last.Restores, last.Advice = h.Describe(snapshot.Standing(steps))
		return nil
	})
}

// endCutAttempt gives its verdict to an attempt that may run nothing more.
func (h *repairRun) endCutAttempt(ctx context.Context) error {
	h.inAttempt = false
	err := ctx.Err()
	if err == nil {
		if err = h.checkAgain(ctx, true, true); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return h.endAttempt(none, err == nil)
}

// retryAfterLostGuess gives back an attempt that was cut short, and whose guess a later run has undone.
// That guess may have been right. No agent had run, so nothing is paid for twice.
func (h *repairRun) retryAfterLostGuess() error {
	last := h.inc.LastAttempt()
	if last == nil || last.Checked || last.Agent != "" || h.inc.MayAttempt() || h.isBusy() {
		return nil
	}
	undoneLater := func(step snapshot.Restore) bool { return step.Claim != last.Claim }
	if !slices.ContainsFunc(h.StepsOf(last.Claim), undoneLater) {
		return nil
	}
	return errors.Join(h.recordSteps(), h.change(func(inc *incident.Incident) error {
		last := inc.LastAttempt()
		if last.Ended, last.Checked = time.Now().UTC(), true; inc.State == incident.Working {
			return errors.Join(inc.Apply(incident.Fail, string(diedInAttempt)), inc.Apply(incident.Retry, string(guessUndone)))
		}
		return inc.Apply(incident.Retry, string(guessUndone))
	}))
}

func (h *repairRun) note(what string) {
	if what != "" && !slices.Contains(h.notes, what) {
		h.notes = append(h.notes, what)
	}
}

// endAttempt records the verdict. Only checks that ran after the last change can say repaired.
func (h *repairRun) endAttempt(why reason, checked bool) error {
	h.note(h.explain(why))
	if err := h.recordSteps(); err != nil {
		return err
	}
	how := strings.Join(h.notes, "; ")
	return h.change(func(inc *incident.Incident) error {
		last := inc.LastAttempt()
		last.Ended, last.Checked = time.Now().UTC(), checked
		last.LackedConsent = why == stateStays && h.situation().WhyStateStays() == remedy.StateNeedsConsent
		last.ConfigDiff = h.View.In.ConfigDiff(last.ConfigCopy)
		last.ConfigChanges = harmless.ConfigChanges(h.View.In, last.ConfigCopy)
		if last.ConfigDiff != "" && last.ConfigChanges == nil {
			last.ConfigChanges = []string{"only comments or layout"}
		}
		switch {
		case !checked:
			inc.Recheck.InstallStamp = ""
			return inc.Apply(incident.Fail, how+"; it is checked on the next run")
		case inc.Report.Status() == check.Pass:
			return inc.Apply(incident.Pass, inc.HealthSummary()+" ("+how+")")
		}
		// A command must end the line that it is on.
		reason, nextStep := how+"; "+inc.Report.Summary(), h.nextStep(why)
		if nextStep != "" {
			reason = inc.Report.Summary() + "; " + how
		}
		if h.repeats && h.taken.State == incident.Unrepaired && len(last.Restores) == 0 {
			reason, nextStep = h.taken.Reason, h.taken.NextStep // it is no news
		}
		err := inc.Apply(incident.Fail, reason)
		inc.NextStep = nextStep
		return err
	})
}

// judgeAttempt gives its verdict to an attempt that an earlier run could not check.
func (h *repairRun) judgeAttempt() error {
	return h.change(func(inc *incident.Incident) error {
		inc.LastAttempt().Checked = true
		if inc.Report.Status() != check.Pass {
			return nil
		}
		return inc.Apply(incident.Pass, inc.HealthSummary())
	})
}
