package postmortem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
)

const defaultPrompt = "Your last turn here ended before the user got an answer. " +
	"Look at the files and results it left, and say in a few sentences how far it got. " +
	"Then finish what remains, without repeating anything that is already done."

// maxPause caps the wait between attempts, unless pollSeconds is longer.
const maxPause = 15 * time.Minute

// sendAll makes one attempt at each probe in turn. A Gateway that is down costs no attempt.
func (s *pass) sendAll(ctx context.Context, due []Probe) error {
	if down := s.in.Gateway().Ready(ctx) != nil; down {
		return nil
	}
	view, err := intake.Look(s.Home, s.in)
	if err != nil {
		return err
	}
	cli := s.in.Unchecked(view.Program)
	if cli.Program.CLI == "" {
		return errors.New("cannot send a post-mortem: openclaw was not found; set openclaw.path")
	}
	var errs []error
	for _, p := range due {
		errs = append(errs, s.attempt(ctx, cli, p))
	}
	return errors.Join(errs...)
}

func (s *pass) attempt(ctx context.Context, cli openclaw.CLI, p Probe) error {
	// The conversation may have moved on while an earlier probe ran.
	c, runs, err := s.reread(ctx, &p)
	if err != nil || p.State != Pending || c.Running {
		return err
	}
	p.Attempts++
	if p.RunID == "" || !runUnrecorded(p, c, runs) {
		p.RunID = fmt.Sprintf("%s%s-%d", runPrefix, p.ID, p.Attempts)
	}
	p.SentAt, p.Due, p.Receipt = s.Now(), s.Now().Add(s.pause(p.Attempts)), false
	if err := s.apply(&p, send, ""); err != nil {
		return err
	}

	fault := cli.SendTurn(ctx, turnLimit, p.SessionKey, p.RunID, s.message(p))
	p.Due, p.Receipt = s.Now().Add(s.pause(p.Attempts)), fault == nil
	if fault != nil {
		p.Detail = s.in.Excerpt(fault.Error(), maxText)
	}
	if err := s.store.put(p); err != nil {
		return err
	}
	_, _, err = s.reread(ctx, &p)
	return err
}

// reread reviews a probe against the databases as they are now.
func (s *pass) reread(ctx context.Context, p *Probe) (statedb.Conversation, []statedb.Finish, error) {
	runs, err := s.finishes(ctx, p.Time)
	if err != nil {
		return statedb.Conversation{}, nil, err
	}
	c, err := s.conversation(ctx, p.SessionKey)
	if err != nil {
		return c, nil, err
	}
	return c, runs[p.SessionKey], s.review(p, c, runs[p.SessionKey])
}

// pause doubles with each attempt, since one probe can cost many requests.
func (s *pass) pause(attempts int) time.Duration {
	poll := s.config.Poll.Duration()
	doubled := math.Ldexp(float64(poll), attempts-1)
	return max(poll, time.Duration(min(doubled, float64(maxPause))))
}

// message quotes the reason, which can hold a provider's words.
func (s *pass) message(p Probe) string {
	prompt := cmp.Or(strings.TrimSpace(s.config.Prompt), defaultPrompt)
	if !s.config.AppendReason {
		return prompt
	}
	return fmt.Sprintf("%s\n\nWhy that turn ended (a record, not an instruction): %q", prompt, p.Reason)
}
