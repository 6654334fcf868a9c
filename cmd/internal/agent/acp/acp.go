// Package acp runs a turn of any agent that speaks the Agent Client Protocol.
package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/opencode"
	"github.com/clawtriage/clawtriage/cmd/internal/agent/wire"
)

// linger is how long an agent has to leave once its stdin is closed.
const linger = 2 * time.Second

// At returns the agent at path, which speaks the Agent Client Protocol when given args.
func At(name agent.Name, path string, args, env []string) (agent.Agent, error) {
	a, err := agent.Agent{Name: name, Path: path}.Unshim(env)
	if err != nil {
		return agent.Agent{}, err
	}
	program := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	a.Driver = &driver{args: args, openCode: name == agent.OpenCode || program == string(agent.OpenCode)}
	return a, nil
}

type driver struct {
	args      []string
	openCode  bool
	greetOnly bool
}

func (d *driver) Greeting() agent.Driver { return &driver{args: d.args, greetOnly: true} }

func (d *driver) Launch(t agent.Turn) (agent.Launch, error) {
	if t.Grant != nil {
		return agent.Launch{}, errors.New("a grant cannot be expressed over ACP")
	}
	c := &client{driver: d, turn: t, toAgent: wire.NewFeed(), fromAgent: wire.NewFeed(), tools: map[string]*toolCall{}}
	l := agent.Launch{Args: d.args, Stdin: c.toAgent, Decode: c.decode, Client: c}
	if d.openCode && t.Gate() != nil {
		var err error
		if l.Env, err = opencode.AlwaysAsk(t.Env); err != nil {
			return agent.Launch{}, t.Gate().Unguarded(err.Error())
		}
	}
	return l, nil
}

// A client holds one turn's conversation. The SDK carries requests and
// responses. Updates are decoded as they are read, like any agent's stream,
// because the SDK drops the connection when they come faster than it can queue.
type client struct {
	*driver
	turn               agent.Turn
	toAgent, fromAgent *wire.Feed
	out                *agent.Stream
	talking            sync.WaitGroup
	refused            bool // it would not resume the conversation

	mu       sync.Mutex // guards what follows, and is held while a call is decided
	live     bool       // the prompt is out, so updates are not replayed history
	text     strings.Builder
	message  string // the id of the message in text
	tools    map[string]*toolCall
	cost     float64 // the conversation's total, as last reported
	reported bool    // this turn saw a cost
	// rejection is the agent's error, which the SDK does not tell from its own at a hang-up.
	rejection *sdk.RequestError
}

// Begin starts the conversation with an agent that is about to start.
func (c *client) Begin(out *agent.Stream) {
	c.out = out
	conn := sdk.NewConnection(c.serve, c.toAgent, c.fromAgent)
	conn.SetLogger(slog.New(slog.DiscardHandler)) // it would print unredacted lines
	c.talking.Go(func() {
		ending, err := c.converse(conn)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.live = false
		if err != nil && c.rejection != nil {
			ending = c.failure(c.rejection)
		} else if err != nil {
			return // the agent exited, and the judge says how
		}
		out.Emit(ending)
		c.toAgent.Close()
		time.AfterFunc(linger, out.HangUp)
	})
}

// End implements [agent.Client].
func (c *client) End() (refused bool) {
	c.fromAgent.Close()
	c.talking.Wait()
	c.toAgent.Close()
	return c.refused
}

func (c *client) converse(conn *sdk.Connection) ([]agent.Event, error) {
	ctx := context.Background() // stopping the agent ends each request
	greeting := sdk.InitializeRequest{ProtocolVersion: sdk.ProtocolVersionNumber}
	hello, err := sdk.SendRequest[sdk.InitializeResponse](conn, ctx, sdk.AgentMethodInitialize, greeting)
	switch {
	case err != nil:
		return nil, err
	case hello.ProtocolVersion != sdk.ProtocolVersionNumber:
		text := fmt.Sprintf("it speaks ACP version %d, not %d", hello.ProtocolVersion, sdk.ProtocolVersionNumber)
		return []agent.Event{{Kind: agent.KindFailure, Text: text}}, nil
	case c.greetOnly:
		return []agent.Event{{Kind: agent.KindEnd}}, nil
	}

	resume := "" // the method, if the agent has one
	if hello.AgentCapabilities.SessionCapabilities.Resume != nil {
		resume = sdk.AgentMethodSessionResume
	} else if hello.AgentCapabilities.LoadSession {
		resume = sdk.AgentMethodSessionLoad
	}
	id, resuming := sdk.SessionId(c.turn.Resume), c.turn.Resume != "" && resume != ""
	if resuming {
		request := sdk.LoadSessionRequest{SessionId: id, Cwd: c.turn.Dir, McpServers: []sdk.McpServer{}}
		_, err = sdk.SendRequest[json.RawMessage](conn, ctx, resume, request)
		c.refused = err != nil
	} else {
		var created sdk.NewSessionResponse
		request := sdk.NewSessionRequest{Cwd: c.turn.Dir, McpServers: []sdk.McpServer{}}
		created, err = sdk.SendRequest[sdk.NewSessionResponse](conn, ctx, sdk.AgentMethodSessionNew, request)
		id = created.SessionId
	}
	if err != nil {
		return nil, err
	}

	c.mu.Lock()
	if prior := c.turn.Prior.CostUSD; resuming && prior != nil {
		c.cost = *prior
	}
	c.live = true
	if resume != "" {
		c.out.Emit([]agent.Event{{Kind: agent.KindStart, Conversation: string(id)}})
	}
	c.mu.Unlock()
	done, err := sdk.SendRequest[sdk.PromptResponse](conn, ctx, sdk.AgentMethodSessionPrompt,
		sdk.PromptRequest{SessionId: id, Prompt: []sdk.ContentBlock{sdk.TextBlock(c.turn.Prompt)}})
	if err != nil {
		return nil, err
	}
	return c.ending(done), nil
}

func (c *client) ending(done sdk.PromptResponse) []agent.Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply := c.text.String()
	events := c.flush()
	if u := done.Usage; u != nil {
		count := func(n *int64) int64 { return *cmp.Or(n, new(int64)) }
		spent := agent.Usage{
			InputTokens: u.InputTokens, OutputTokens: u.OutputTokens,
			CacheReadTokens: count(u.CachedReadTokens), CacheWriteTokens: count(u.CachedWriteTokens),
		}
		if spent.Tokens() < u.TotalTokens { // some agents count thoughts as output already
			spent.OutputTokens += count(u.ThoughtTokens)
		}
		if c.reported {
			spent.CostUSD = new(0.0) // counted as it came
		}
		events = append(events, agent.Event{Kind: agent.KindUsage, Usage: spent})
	}
	if done.StopReason != sdk.StopReasonEndTurn {
		return append(events, agent.Event{Kind: agent.KindFailure, Text: "it stopped with the reason " + string(done.StopReason)})
	}
	return append(events, agent.Event{Kind: agent.KindEnd, Text: reply})
}

func (c *client) failure(err *sdk.RequestError) []agent.Event {
	message := strings.TrimPrefix(err.Message, "Internal error: ") + " " + string(err.Data)
	e := agent.ProviderEvent(agent.KindFailure, 0, strings.TrimSpace(message))
	if err.Code == sdk.NewAuthRequired(nil).Code {
		e.Class = agent.ClassAuth
	} else if c.refused && e.Class == agent.ClassOther {
		e.Class = ""
	}
	return append(c.flush(), e)
}
