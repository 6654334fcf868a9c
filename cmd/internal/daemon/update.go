package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/alert"
	"github.com/clawtriage/clawtriage/cmd/internal/update"
)

// sendLimit bounds the sending of an update's alert. What is left waits in the outbox for the next run.
const sendLimit = 2 * time.Minute

// Update runs an update, or two if the target needs another release first.
func Update(ctx context.Context, r *repair.Runner, options update.Options) (update.Update, error) {
	u, err := updateAndAlert(ctx, r, options)
	if err != nil || u.State != update.Updated || u.Then == "" {
		return u, err
	}
	r.In, options.Confirm = r.In.Reload(), nil
	return updateAndAlert(ctx, r, options)
}

// updateAndAlert sends the alert too, since no other run may follow.
func updateAndAlert(ctx context.Context, r *repair.Runner, options update.Options) (update.Update, error) {
	if options.Check {
		return update.Run(ctx, r, options)
	}
	alerts := alert.New(r.Home, r.In, "", r.Tell)
	u, err := update.Run(ctx, r, options)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendLimit)
	defer cancel()
	var postErr error
	if u.Unstored {
		postErr = alerts.PostUpdate(u)
	}
	if err := errors.Join(postErr, alertDuty(r.Home, r.In, alerts).run(ctx)); err != nil {
		r.Tell.Warn(r.In.Redact(err.Error()))
	}
	return u, err
}
