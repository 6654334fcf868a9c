package agent

import (
	"io"
	"os"
)

// This file is what a driver implements. Each driver is a package below this one.

// A Driver knows how to start one kind of agent and how to read its output.
type Driver interface {
	// Launch says how to start the turn. It fails if the turn's grant cannot
	// be expressed to this agent.
	Launch(Turn) (Launch, error)
}

// A ProtocolDriver holds a conversation with its agent, which reports and asks about each tool call.
// So no guard has to load. Its decoder is a Client.
type ProtocolDriver interface {
	Driver
	// Greeting returns a driver that only greets the agent, and ends the turn with no reply.
	Greeting() Driver
}

// A Launch is one turn in an agent's own terms.
type Launch struct {
	Args    []string
	Env     []string // added to the turn's environment
	Stdin   io.Reader
	Stop    os.Signal
	Decoder Decoder
}

// A Decoder turns one turn's output into events. Its text is not yet redacted.
type Decoder interface {
	// Decode is given each line of stdout that is a JSON object. It must not
	// keep line, and its own state must stay bounded.
	Decode(line []byte) []Event
}

// A StderrDecoder belongs to an agent that reports some events only on stderr.
type StderrDecoder interface {
	DecodeStderr(line []byte) []Event
}

// A MeteredDecoder belongs to an agent that records its usage apart from its output.
type MeteredDecoder interface {
	// Meter reports what was spent since the last such event. It may be called during decode.
	Meter(isOver bool) []Event
}

// A Client is a decoder that also writes to its agent, and emits events by itself.
type Client interface {
	// Begin is called just before the agent starts.
	Begin(out *Stream)
	// End waits for the conversation, and reports whether the agent refused to resume it. It may be called again.
	End() (refused bool)
}
