// Package update makes an update a transaction: it ends on the new version,
// proven, or on the old one, proven, with the user's data.
//
// The steps are a table (record.go): look first (look.go), stage and try (try.go), take a snapshot and
// swap (install.go), prove (prove.go), or else go back (back.go). Each is
// recorded before it begins, so that any later run can finish what was interrupted.
package update

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

const subject = "update"

// Options are the command's flags.
type Options struct {
	To    string // a version or tag; "" follows OpenClaw's channel
	Check bool
	// Direct insists on the default way, and Updater goes through openclaw update.
	Direct, Updater bool
	// Confirm is asked once nothing is in the way. It may be nil.
	Confirm func(Update) bool
}

// A job is one process's work on an update, under the claim.
type job struct {
	*repair.Worker
	options Options

	u            Update
	history      History
	record       *home.Record
	staged       openclaw.Program
	hasStaged    bool          // or has begun to
	resumed      bool          // an earlier process began it
	declined     bool          // the user said no
	report       *check.Report // the last checks of the old version
	installFault error         // how an updater ended that left the target installed
}

// Run updates OpenClaw, after finishing an update that was interrupted. The outcome is the
// result's state. An error means that there is none: the next run goes on from where this one was.
func Run(ctx context.Context, r *repair.Runner, options Options) (Update, error) {
	j, err := begin(ctx, r, options)
	if err != nil {
		return refusedUnstored(ctx, r, options, err)
	}
	err = j.WithClaim(ctx, subject, func() error {
		if err := j.load(); err != nil {
			return err
		}
		if j.history.Unfinished() && options.Check {
			return errors.New("an update was interrupted; finish it with: " + r.In.Command("once"))
		}
		if j.history.Unfinished() {
			if err := j.resume(ctx); err != nil || j.u.State != Refused {
				return err // one outcome is enough for one run
			}
		} else if !options.Check {
			if err := j.Finish(ctx); err != nil {
				return err
			}
		}
		j.u, j.resumed = Update{State: Looking, Started: time.Now().UTC()}, false
		return j.unstage(j.run(ctx))
	})
	if err == nil || j.history.Unfinished() || !j.u.Launched.IsZero() {
		return j.u, err
	}
	return refusedUnstored(ctx, r, options, err)
}

// refusedUnstored is the outcome of a run that got no claim, or could not write its record.
func refusedUnstored(ctx context.Context, r *repair.Runner, options Options, err error) (Update, error) {
	if ctx.Err() != nil {
		return Update{}, ctx.Err()
	}
	now := time.Now().UTC()
	u := Update{State: Refused, Reason: r.In.Excerpt(err.Error(), maxReason), Started: now, Ended: now}
	open, _ := r.Home.Claims.List(ctx, now) // a store that cannot be read shows no other update
	if slices.ContainsFunc(open, func(c claims.Claim) bool {
		return c.Subject == subject && c.Installation == r.In.Name() && c.State.Open() && c.Live()
	}) {
		u.Reason = "another clawtriage update is at work; wait for it to end"
	} else {
		u.Unstored = !options.Check
	}
	return u, nil
}

// Finish goes on with an update that was interrupted, if there is one. The user asked for it, so any run does.
func Finish(ctx context.Context, r *repair.Runner) error {
	if history, err := ReadHistory(r.Home, r.In); err != nil || !history.Unfinished() || !r.MayChange() {
		return err
	}
	j, err := begin(ctx, r, Options{})
	if err != nil {
		return err
	}
	err = j.WithClaim(ctx, subject, func() error {
		if err := j.load(); err != nil || !j.history.Unfinished() {
			return err
		}
		return j.resume(ctx)
	})
	if conflict, ok := errors.AsType[*claims.ConflictError](err); ok && !conflict.Live() {
		return fmt.Errorf("an update was interrupted, and cannot be finished: %w", err)
	}
	if change.IsOthersWork(err) {
		return nil
	}
	return err
}

func begin(ctx context.Context, r *repair.Runner, options Options) (*job, error) {
	w, err := r.Begin(ctx)
	j := &job{Worker: w, options: options}
	if err == nil {
		w.Output = j.log
	}
	return j, err
}

// log keeps a redacted line that a program printed. A log that cannot be written must not stop an update.
func (j *job) log(line string) {
	if f, err := os.OpenFile(LogPath(j.Home, j.View.In), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = fmt.Fprintln(f, line)
		_ = f.Close()
	}
}

func (j *job) load() (err error) {
	j.history, j.record, err = loadHistory(j.Home, j.View.In, j.Tell.Warn)
	return err
}

func (j *job) resume(ctx context.Context) error {
	j.u, j.resumed = *j.history.Last, true
	if err := errors.Join(j.Reserve(ctx), ctx.Err()); err != nil {
		return err
	}
	var err error
	j.Refresh(ctx)
	if installed := j.View.Program.Package().Version; !j.u.Launched.IsZero() && !slices.Contains([]string{"", j.u.From, j.u.To}, installed) {
		// The user has moved on, so there is nothing to go back from and no incident.
		j.u.Reason, j.u.Launched, j.u.Diagnosis = installed+" has been installed since, and is left as it is", time.Time{}, nil
		err = j.advance(ctx, onOvertaken)
	} else {
		err = j.run(ctx)
	}
	if err == nil {
		j.Tell.Say(event.Remark, fmt.Sprintf("The update to %s was interrupted, and is now %s: %s",
			j.u.To, j.u.State, j.u.Reason))
	}
	return err
}

// run does one step after another. A step returns what happened, or an error if the update must be left as it is.
func (j *job) run(ctx context.Context) error {
	steps := map[State]func(context.Context) (result, error){
		Looking: j.look, Trying: j.try, Preparing: j.prepare, Installing: j.install,
		Proving: j.proveNew, GoingBack: j.goBack, ProvingBack: j.proveOld,
	}
	for !j.u.State.IsOver() {
		step, known := steps[j.u.State]
		if !known {
			return fmt.Errorf("%s names an unknown step, %q; move it aside", HistoryPath(j.Home, j.View.In), j.u.State)
		}
		on, err := step(ctx)
		if err == nil {
			err = j.advance(ctx, on)
		}
		if err != nil && j.history.Unfinished() {
			return fmt.Errorf("the update to %s is unfinished, and the next update, once or watch goes on with it: %w", j.u.To, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// advance records the next step before it begins. An outcome's incident is filed first, so that a crash cannot lose it.
func (j *job) advance(ctx context.Context, on result) (err error) {
	if j.u.State, err = table.Next(j.u.State, on); err != nil {
		return err
	}
	if j.u.State.IsOver() {
		j.u.Ended = time.Now().UTC()
		j.dropUnsafeAdvice()
		if err := j.fileIncident(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
	if j.u.State == Current || j.options.Check || j.declined {
		return nil
	}
	next := History{Last: new(j.u), Skipped: slices.DeleteFunc(slices.Clone(j.history.Skipped), func(v string) bool {
		return v == j.u.To && (j.u.State == Updated || j.u.State == GoingBack)
	})}
	if j.u.State == GoingBack && !j.u.isBlameless() {
		next.Skipped = append(next.Skipped, j.u.To)
	}
	// Once the installation has changed, a full disk must not keep it from being brought back.
	mustGoOn := j.u.State == Proving || j.u.State == GoingBack || j.u.State == ProvingBack
	if err := j.record.Save(next); err != nil && !mustGoOn {
		return err
	}
	j.history = next
	return nil
}

// done leaves a lasting line for a step.
func (j *job) done(began time.Time, format string, args ...any) {
	j.Tell.Say(event.Remark, fmt.Sprintf("%4.0f s  %s", time.Since(began).Seconds(), fmt.Sprintf(format, args...)))
}

func (j *job) say(format string, args ...any) {
	j.Tell.Say(event.Progress, fmt.Sprintf(format, args...))
}
