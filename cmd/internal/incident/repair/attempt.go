package repair

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

// handle checks a claimed incident, and makes its attempt if one is allowed.
func (h *handoff) handle(ctx context.Context, lease *claims.Lease) error {
	if err := h.check(ctx, h.request(ctx)); err != nil {
		return err
	}
	// The checks take a while, in which an update may have begun or failed.
	if err := h.refresh(ctx); err != nil {
		return err
	}
	if who := h.liveWork(ctx); who != "" {
		return h.wait(who)
	}
	if h.nothingLeft() {
		return h.apply(incident.Resolve, h.inc.HealthSummary())
	}
	if h.view.Newest.Supersedes(h.inc) {
		return errors.Join(h.apply(incident.Requeue, "a newer failure came"), h.apply(incident.Supersede, h.view.Newest.Reason()))
	}
	if why := h.obstacle(ctx); why != "" {
		return h.handOff(why)
	}
	a := &attempt{handoff: h, lease: lease, tried: map[cause.Remedy]bool{}}
	if a.nextRemedy(ctx) == nil {
		if why := a.findAgent(ctx); why != "" {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return h.handOff(why)
		}
	}
	if declined, err := a.declined(ctx); declined || err != nil {
		return err
	}
	return a.run(ctx)
}

// An attempt is the remedies and then, if a check still fails, one agent.
type attempt struct {
	*handoff
	lease *claims.Lease
	tried map[cause.Remedy]bool // the remedies that have run
	agent agent.Agent
	asked bool     // the user has been asked about the agent
	story []string // what happened, for the incident's reason
}

func (a *attempt) run(ctx context.Context) error {
	configCopy, err := CopyConfig(a.In, a.store.Path(a.inc.ID, fmt.Sprintf("openclaw.before-%d.json", len(a.inc.Attempts)+1)))
	if err != nil {
		return a.handOff("the config could not be copied first: " + a.view.In.Excerpt(err.Error(), 300))
	}
	// Nothing launches until the count is durable, so a crash earns no extra attempt.
	if err := a.lease.CountAttempt(ctx); err != nil {
		return err
	}
	if err := a.change(func(inc *incident.Incident) error {
		inc.Attempts = append(inc.Attempts, incident.Attempt{
			Claim: a.lease.ID(), Started: time.Now().UTC(), Version: inc.Report.Version, ConfigCopy: configCopy,
		})
		return nil
	}); err != nil {
		return err
	}

	guarded, stop := a.cancelOnServiceStop(ctx)
	checked, err := a.work(guarded)
	serviceStopped := errors.Is(context.Cause(guarded), errServiceStopped)
	stop()
	switch {
	case errors.Is(err, keeper.ErrUnproven), errors.Is(err, claims.ErrFenced):
		a.say(fmt.Sprintf("its processes could not be proven gone, so claim %s is fenced", a.lease.ID()))
	case serviceStopped:
		a.say("cancelled: " + errServiceStopped.Error())
		a.serviceStopped = true
	case ctx.Err() != nil:
		a.say("clawtriage was told to stop")
	case err != nil:
		a.say(a.view.In.Excerpt(err.Error(), 300))
	}
	how := strings.Join(a.story, "; ")
	if checked {
		return a.record(true, how)
	}
	return a.conclude(ctx, how)
}

func (a *attempt) say(what string) { a.story = append(a.story, what) }

// work reports whether the incident's checks were made after the last thing it ran.
func (a *attempt) work(ctx context.Context) (checked bool, err error) {
	for r := a.nextRemedy(ctx); r != nil; r = a.nextRemedy(ctx) {
		if err := a.runRemedy(ctx, r); err != nil {
			return false, err
		}
		if err := a.recheckAfterChange(ctx, r.restarts); err != nil {
			return false, err
		}
		if a.inc.Report.Status() != check.Fail {
			return true, nil
		}
		if who := a.liveWork(ctx); who != "" {
			a.say("went no further, as " + who)
			return true, nil
		}
	}
	if a.agent.Name == "" {
		if why := a.beyondRepair(ctx); why != "" {
			a.say(why)
			return true, nil
		}
		if why := a.findAgent(ctx); why != "" {
			a.say(why)
			return true, nil
		}
		if !a.consents(ctx, "") {
			a.say("you declined the agent")
			return true, nil
		}
	}
	if err := a.runAgent(ctx); err != nil || !a.Home.Config.Repair.Remedies {
		return false, err
	}
	// An agent may have mended the fault and had no way to restart the Gateway.
	if err := a.recheckAfterChange(ctx, false); err != nil {
		return false, err
	}
	if r := a.fit(ctx, cause.GatewayRestart); r != nil {
		return false, a.runRemedy(ctx, r)
	}
	return true, nil
}
