package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// Main runs one turn and exits if this process was started as the embedded
// agent, does likewise for agent.HookMain, and otherwise returns at once. Call
// it after keeper.Main.
func Main() {
	agent.HookMain()
	if len(os.Args) != 2 || os.Args[1] != childArg {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	l := &loop{events: json.NewEncoder(os.Stdout)}
	err := l.run(ctx, os.Stdin)
	stop()
	if err == nil {
		os.Exit(0)
	}
	failure := agent.Event{Kind: agent.KindFailure, Text: err.Error()}
	_, failure.OutOfToolCalls = errors.AsType[toolLimitError](err)
	if provider, ok := errors.AsType[*providerError](err); ok {
		failure.Class = provider.class()
	}
	l.emit(failure)
	os.Exit(1)
}

// A loop is one turn.
type loop struct {
	setup
	events   *json.Encoder
	redactor redactor
	talk     *conversation
	calls    int
}

// emit drops an event that cannot be written: the keeper ends a turn whose supervisor is gone.
func (l *loop) emit(e agent.Event) {
	e.Text = l.redactor.text(e.Text)
	_ = l.events.Encode(e)
}

func (l *loop) begin(stdin io.Reader) error {
	if err := json.NewDecoder(stdin).Decode(&l.setup); err != nil {
		return fmt.Errorf("cannot read its setup: %w", err)
	}
	if len(l.Endpoints) == 0 || strings.TrimSpace(l.Prompt) == "" {
		return errors.New("it needs a model route and a prompt")
	}
	if l.Guarded && !agent.Ask(agent.ToolUse{}).Allow {
		return agent.ErrUnguarded
	}
	secrets := func(*openclaw.Installation) []string { return l.Secrets }
	in, err := openclaw.Select(openclaw.Selector{StateDir: l.StateDir, Profile: l.Profile, Secrets: secrets}, l.Env)
	if err != nil {
		return err
	}
	l.redactor = newRedactor(in.WithConfig(l.ConfigPath))
	if l.talk, err = openConversation(l.Sessions, l.Resume, l.redactor); err != nil {
		return err
	}
	// An id is given out only once it can be resumed.
	if err := l.talk.record(message{Role: roleUser, Text: l.Prompt}); err != nil {
		return err
	}
	l.emit(agent.Event{Kind: agent.KindStart, Conversation: l.talk.id})
	return nil
}

var errInterrupted = errors.New("the run was interrupted")

// A toolLimitError holds the number of tool calls that the turn was allowed.
type toolLimitError int

func (e toolLimitError) Error() string { return fmt.Sprintf("it used up its %d tool calls", int(e)) }

func (l *loop) run(ctx context.Context, stdin io.Reader) error {
	if err := l.begin(stdin); err != nil {
		return err
	}
	for {
		m, failure := l.ask(ctx)
		if ctx.Err() != nil {
			return errInterrupted
		} else if failure != nil {
			return failure
		}
		said := strings.TrimSpace(m.Text) != ""
		if said || len(m.Calls) > 0 { // the APIs refuse an empty message in a history
			if err := l.talk.record(m); err != nil {
				return err
			}
		}
		if said {
			l.emit(agent.Event{Kind: agent.KindText, Text: m.Text})
		}
		if len(m.Calls) == 0 {
			l.emit(agent.Event{Kind: agent.KindEnd, Text: m.Text})
			return nil
		}
		if l.overLimit() { // the model was told that it has none left, and still asks for more
			return toolLimitError(l.MaxToolCalls)
		}
		for _, c := range m.Calls {
			if ctx.Err() != nil {
				return errInterrupted
			}
			if err := l.talk.record(l.answer(ctx, c)); err != nil {
				return err
			}
		}
	}
}

func (l *loop) overLimit() bool { return l.MaxToolCalls > 0 && l.calls > l.MaxToolCalls }
