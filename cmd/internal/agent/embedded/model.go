package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
)

// retryPauses come between the rounds of a request.
var retryPauses = []time.Duration{time.Second, 5 * time.Second}

// longestWait is the most that a provider may ask for. A route that asks for more is not asked again.
const longestWait = time.Minute

// An answer is a model's message and what it cost.
type answer struct {
	message
	usage  agent.Usage
	cutOff bool // it reached the limit on output tokens, or filled the context window
}

// A providerError is a failed request. Its status is 0 if there was no response.
type providerError struct {
	status int
	err    error
	wait   time.Duration // as the provider asked
}

// errRefused is a model's refusal, which another route may not share.
var errRefused = errors.New("the model declined to answer")

func (e *providerError) Error() string { return e.err.Error() }

func (e *providerError) class() agent.Class {
	if errors.Is(e.err, context.DeadlineExceeded) {
		return agent.ClassTimeout
	}
	if _, ok := errors.AsType[*url.Error](e.err); ok {
		return agent.ClassNetwork
	}
	return agent.Classify(e.status, e.Error())
}

// prices are in US dollars per million tokens.
type prices struct{ Input, Output, CacheRead, CacheWrite float64 }

// price is nil unless it is known: OpenClaw writes a zero for one that it does not know.
func (p prices) price() *agent.Price {
	if p.Input <= 0 || p.Output <= 0 {
		return nil
	}
	read, write := cmp.Or(p.CacheRead, p.Input), cmp.Or(p.CacheWrite, p.Input)
	return &agent.Price{Input: p.Input, Output: p.Output, CacheRead: &read, CacheWrite: &write}
}

// ask gets the next message from the first route that gives one, and that route
// is asked first from then on. If none does, those whose fault may pass get
// further rounds. The error is the last route's.
func (l *loop) ask(ctx context.Context) (message, *providerError) {
	var failure *providerError
	routes := slices.Clone(l.Endpoints)
	for round := 0; ; round++ {
		var again []endpoint
		var wait time.Duration
		for _, e := range routes {
			a, err := e.call(ctx, l.System, l.talk.Messages)
			if a.usage.Tokens() > 0 {
				l.emit(agent.Event{Kind: agent.KindUsage, Usage: e.Price.Fill(a.usage)})
			}
			if err == nil {
				others := slices.DeleteFunc(l.Endpoints, func(other endpoint) bool { return other.Name == e.Name })
				l.Endpoints = slices.Insert(others, 0, e)
				return a.message, nil
			}
			failure = &providerError{status: err.status, err: fmt.Errorf("%s: %w", e.Name, err.err)}
			if ctx.Err() != nil {
				return message{}, failure
			}
			class := err.class()
			l.emit(agent.Event{Kind: agent.KindRetry, Class: class, Text: failure.Error()})
			mayPass := class == agent.ClassRateLimited || class == agent.ClassUnhealthy || class == agent.ClassNetwork
			if mayPass && err.wait <= longestWait {
				again, wait = append(again, e), max(wait, err.wait)
			}
		}
		routes = again
		if len(routes) == 0 || round == len(retryPauses) {
			return message{}, failure
		}
		select {
		case <-ctx.Done():
			return message{}, failure
		case <-time.After(max(wait, retryPauses[round])):
		}
	}
}

var senders = map[api]func(endpoint, context.Context, string, []message) (answer, *providerError){
	apiMessages: endpoint.messages, apiChat: endpoint.chat, apiResponses: endpoint.responses,
	apiOllama: endpoint.ollama, apiGemini: endpoint.gemini,
}

func (e endpoint) call(ctx context.Context, system string, history []message) (answer, *providerError) {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	a, err := senders[e.API](e, ctx, system, history)
	if err == nil && a.cutOff {
		// Half a call could write half a file, and half a reply would pass for the turn's end.
		err = &providerError{err: errors.New("its answer was cut off at a limit on tokens")}
	}
	a.Role, a.route = roleAssistant, e.Name
	return a, err
}
