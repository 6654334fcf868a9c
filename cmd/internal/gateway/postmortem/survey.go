package postmortem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
)

const maxText = 400

// survey reviews the open probes and creates new ones. Every fresh run is judged
// anew each time, so evidence that is written late still counts.
func (s *pass) survey(ctx context.Context, open []Probe) (due []Probe, err error) {
	fresh := s.Now().Add(-time.Duration(s.config.FreshnessMinutes * float64(time.Minute)))
	if s.memory.Enabled.After(fresh) {
		fresh = s.memory.Enabled
	}
	since, probes := fresh, map[string]*Probe{}
	for _, p := range open {
		probes[p.SessionKey] = &p
		if p.Time.Before(since) {
			since = p.Time
		}
	}
	runs, err := s.finishes(ctx, since)
	if err != nil {
		return nil, err
	}
	var known []Probe
	known, s.unread = s.store.All(s.in.Name())
	keys := slices.AppendSeq(slices.Collect(maps.Keys(runs)), maps.Keys(probes))
	slices.Sort(keys)
	logged := s.memory.Logged
	s.memory.Keys, s.memory.Logged = slices.Compact(keys), nil

	var errs []error
	for _, key := range s.memory.Keys {
		c, err := s.conversation(ctx, key)
		p := probes[key]
		if err == nil && p != nil {
			err = s.review(p, c, runs[key])
		}
		if err != nil {
			errs = append(errs, err)
			continue
		}
		recent := slices.DeleteFunc(slices.Clone(runs[key]), func(f statedb.Finish) bool { return f.Time.Before(fresh) })
		if next := s.candidate(c, recent, known, logged); next != nil && (p == nil || p.Settled()) {
			if err := s.store.put(*next); err != nil {
				errs = append(errs, err)
				continue
			}
			p = next
			s.say("A turn in %s went unanswered: %s. Post-mortem %s is pending.", key, p.Reason, p.ID)
		}
		if p != nil && p.State == Pending && p.due(s.Now()) && !c.Running {
			due = append(due, *p)
		}
	}
	return due, errors.Join(errs...)
}

// candidate returns a probe for the conversation's last run that needs one, if any does.
func (s *pass) candidate(c statedb.Conversation, runs []statedb.Finish, known []Probe, logged []string) *Probe {
	var p *Probe
	for _, f := range runs {
		id := probeID(s.in.Name(), f.RunID)
		covered := slices.ContainsFunc(known, func(k Probe) bool {
			return k.ID == id || (k.SessionKey == f.SessionKey && k.SentAt.After(f.Time))
		})
		v, reason := classify(f, c, s.aborts)
		line := string(v)
		switch {
		case f.SessionID != "" && f.SessionID != c.SessionID:
			line = "the conversation has since been reset"
		case v == unanswered && !covered:
			why := cmp.Or(s.whyForbidden(f.SessionKey, c, promptOf(f, c).Sender), whyNotNeeded(f.Time, c, runs, s.aborts))
			if why != "" {
				line += ", but " + why
				break
			}
			p = &Probe{
				ID: id, Installation: s.in.Name(), SessionKey: f.SessionKey, SessionID: c.SessionID,
				Time: f.Time, Reason: s.in.Excerpt(reason, maxText), State: Pending,
			}
		}
		if s.config.Debug {
			line = s.in.Redact(fmt.Sprintf("Run %s in %s: %s.", f.RunID, f.SessionKey, line))
			s.memory.Logged = append(s.memory.Logged, line)
			if !slices.Contains(logged, line) {
				s.tell.Say(event.Remark, line)
			}
		}
	}
	return p
}

// whyForbidden says why no probe may be sent to a conversation, or returns "". By
// default all direct chats share one conversation, so the sender counts too.
func (s *pass) whyForbidden(key string, c statedb.Conversation, sender string) string {
	owner := func(id string) bool { return s.in.Config().IsOwner(c.Route.Channel, id) }
	switch {
	case c.Route.Channel == "":
		return "the conversation has no channel to deliver to"
	case slices.Contains(s.config.Conversations, "*"), slices.Contains(s.config.Conversations, key):
	case !owner(c.Route.Peer), sender != "" && !owner(sender):
		return "the conversation is not the owner's (commands.ownerAllowFrom) and not in postmortem.conversations"
	}
	return ""
}

func (s *pass) say(format string, args ...any) {
	s.tell.Say(event.Remark, s.in.Redact(fmt.Sprintf(format, args...)))
}
