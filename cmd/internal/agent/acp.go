package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

// acpLinger is how long an agent has to leave once its stdin is closed.
const acpLinger = 2 * time.Second

// hangUp stops an agent that stays after its turn, which is no fault of the turn.
var hangUp = &stop{SystemAborted, "stopped after its turn"}

// ACPAt returns the agent at path, which speaks the Agent Client Protocol when given args.
func ACPAt(name Name, path string, args, env []string) (Agent, error) {
	a, err := Agent{Name: name, Path: path}.unwrap(env)
	if err != nil {
		return Agent{}, err
	}
	program := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	a.acp = &acpDriver{args: args, openCode: name == OpenCode || program == string(OpenCode)}
	return a, nil
}

func (a Agent) driver() (driver, error) {
	if a.acp != nil {
		return a.acp, nil
	}
	return a.Name.driver()
}

// Probe checks that the agent starts and answers: --version, or ACP's greeting.
// It calls no model.
func (a Agent) Probe(ctx context.Context, env []string) error {
	if a.Name == Embedded {
		return nil // it is this program
	}
	ctx, cancel := context.WithTimeout(ctx, helpTimeout)
	defer cancel()
	if a.acp != nil {
		a.acp = &acpDriver{args: a.acp.args, greetOnly: true}
		r, err := Run(ctx, nil, Turn{Agent: a, Dir: os.TempDir(), Env: env, Grace: time.Second})
		if err == nil && r.Outcome != NoReply {
			err = fmt.Errorf("%s did not answer over ACP: %s", a.Name.Title(), strings.Join(r.Evidence, "; "))
		}
		return err
	}
	spec := keeper.Spec{Path: a.Path, Args: a.Args("--version"), Env: env, Dir: os.TempDir(), Grace: time.Second}
	exit, err := keeper.Run(ctx, nil, spec)
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s did not answer --version: %w", a.Name.Title(), ctx.Err())
	case err == nil && !exitedCleanly(exit):
		return fmt.Errorf("%s --version failed (%s): repair or reinstall it", a.Name, describeExit(exit))
	}
	return err
}

type acpDriver struct {
	args      []string
	openCode  bool
	greetOnly bool
}

func (*acpDriver) profile() profile { return profile{} }

func (d *acpDriver) launch(t Turn) (launch, error) {
	if t.Grant != nil {
		return launch{}, errors.New("a grant cannot be expressed over ACP")
	}
	dir, err := filepath.Abs(t.Dir)
	if err != nil {
		return launch{}, err
	}
	c := &acpClient{acpDriver: d, turn: t, dir: dir, toAgent: newFeed(), fromAgent: newFeed(), tools: map[string]*acpTool{}}
	l := launch{args: d.args, stdin: c.toAgent, stop: syscall.SIGTERM, decoder: c}
	if d.openCode && t.gate != nil {
		config, err := openCodeAsks(envValue(t.Env, openCodeConfigEnv))
		if err != nil {
			return launch{}, t.gate.unguarded(err.Error())
		}
		l.env = []string{openCodeConfigEnv + "=" + config}
	}
	return l, nil
}

// openCodeAsks makes an inline config ask before every tool, and go on after a refusal.
func openCodeAsks(existing string) (string, error) {
	config := json.RawMessage(cmp.Or(strings.TrimSpace(existing), "{}"))
	if !json.Valid(config) || config[0] != '{' {
		return "", errors.New("make " + openCodeConfigEnv + " a JSON object without comments, or unset it")
	}
	for _, setting := range [][]string{
		{`"ask"`, "permission", "*"},
		{`"ask"`, "agent", "build", "permission", "*"}, // an agent's rules follow the general ones
		{`true`, "experimental", "continue_loop_on_deny"},
	} {
		var err error
		if config, err = setAt(config, json.RawMessage(setting[0]), setting[1:]...); err != nil {
			return "", err
		}
	}
	return string(config), nil
}

// An acpClient holds one turn's conversation. The SDK carries requests and
// responses. Updates are decoded as they are read, like any agent's stream,
// because the SDK drops the connection when they come faster than it can queue.
type acpClient struct {
	*acpDriver
	turn               Turn
	dir                string
	toAgent, fromAgent *feed
	out                *stream
	talking            sync.WaitGroup
	refused            bool // it would not resume the conversation

	mu       sync.Mutex // guards what follows, and is held while a call is decided
	live     bool       // the prompt is out, so updates are not replayed history
	text     strings.Builder
	message  string // the id of the message in text
	tools    map[string]*acpTool
	cost     float64 // the conversation's total, as last reported
	reported bool    // this turn saw a cost
	// rejection is the agent's error, which the SDK does not tell from its own at a hang-up.
	rejection *acp.RequestError
}

type feedWriter struct{ *feed }

func (w feedWriter) Write(p []byte) (int, error) {
	w.send(p)
	return len(p), nil
}

// begin starts the conversation with an agent that is about to start.
func (c *acpClient) begin(out *stream) {
	c.out = out
	conn := acp.NewConnection(c.serve, feedWriter{c.toAgent}, c.fromAgent)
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
		out.emit(ending)
		c.toAgent.close()
		time.AfterFunc(acpLinger, func() { out.abort(hangUp) })
	})
}

func (c *acpClient) close() {
	c.fromAgent.close()
	c.talking.Wait()
	c.toAgent.close()
}

// end waits for the conversation, once the agent's output has all been read,
// and returns the exit that a one-shot command would have had.
func (c *acpClient) end(exit keeper.Result, stopped *stop) (keeper.Result, *stop) {
	c.close()
	if stopped == hangUp {
		exit, stopped = keeper.Result{Leftovers: exit.Leftovers}, nil
	}
	if c.refused {
		exit.ExitCode = 1
	}
	return exit, stopped
}

func (c *acpClient) converse(conn *acp.Connection) ([]Event, error) {
	ctx := context.Background() // stopping the agent ends each request
	greeting := acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber}
	hello, err := acp.SendRequest[acp.InitializeResponse](conn, ctx, acp.AgentMethodInitialize, greeting)
	switch {
	case err != nil:
		return nil, err
	case hello.ProtocolVersion != acp.ProtocolVersionNumber:
		text := fmt.Sprintf("it speaks ACP version %d, not %d", hello.ProtocolVersion, acp.ProtocolVersionNumber)
		return []Event{{Kind: KindFailure, Text: text}}, nil
	case c.greetOnly:
		return []Event{{Kind: KindEnd}}, nil
	}

	resume := "" // the method, if the agent has one
	if hello.AgentCapabilities.SessionCapabilities.Resume != nil {
		resume = acp.AgentMethodSessionResume
	} else if hello.AgentCapabilities.LoadSession {
		resume = acp.AgentMethodSessionLoad
	}
	id, resuming := acp.SessionId(c.turn.Resume), c.turn.Resume != "" && resume != ""
	if resuming {
		request := acp.LoadSessionRequest{SessionId: id, Cwd: c.dir, McpServers: []acp.McpServer{}}
		_, err = acp.SendRequest[json.RawMessage](conn, ctx, resume, request)
		c.refused = err != nil
	} else {
		var created acp.NewSessionResponse
		request := acp.NewSessionRequest{Cwd: c.dir, McpServers: []acp.McpServer{}}
		created, err = acp.SendRequest[acp.NewSessionResponse](conn, ctx, acp.AgentMethodSessionNew, request)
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
		c.out.emit([]Event{{Kind: KindStart, Conversation: string(id)}})
	}
	c.mu.Unlock()
	done, err := acp.SendRequest[acp.PromptResponse](conn, ctx, acp.AgentMethodSessionPrompt,
		acp.PromptRequest{SessionId: id, Prompt: []acp.ContentBlock{acp.TextBlock(c.turn.Prompt)}})
	if err != nil {
		return nil, err
	}
	return c.ending(done), nil
}

func (c *acpClient) ending(done acp.PromptResponse) []Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply := c.text.String()
	events := c.flush()
	if u := done.Usage; u != nil {
		count := func(n *int64) int64 { return *cmp.Or(n, new(int64)) }
		spent := Usage{
			InputTokens: u.InputTokens, OutputTokens: u.OutputTokens,
			CacheReadTokens: count(u.CachedReadTokens), CacheWriteTokens: count(u.CachedWriteTokens),
		}
		if spent.Tokens() < u.TotalTokens { // some agents count thoughts as output already
			spent.OutputTokens += count(u.ThoughtTokens)
		}
		if c.reported {
			spent.CostUSD = new(0.0) // counted as it came
		}
		events = append(events, Event{Kind: KindUsage, Usage: spent})
	}
	if done.StopReason != acp.StopReasonEndTurn {
		return append(events, Event{Kind: KindFailure, Text: "it stopped with the reason " + string(done.StopReason)})
	}
	return append(events, Event{Kind: KindEnd, Text: reply})
}

func (c *acpClient) failure(err *acp.RequestError) []Event {
	e := providerEvent(KindFailure, 0, strings.TrimSpace(strings.TrimPrefix(err.Message, "Internal error: ")+" "+string(err.Data)))
	if err.Code == acp.NewAuthRequired(nil).Code {
		e.Class = ClassAuth
	} else if c.refused && e.Class == ClassOther {
		e.Class = ""
	}
	return append(c.flush(), e)
}
