package agent

import (
	"io"
	"syscall"
)

// This file is what a driver implements. Each driver is a package below this one.

// A Driver knows how to start one kind of agent and how to read its output.
type Driver interface {
	// Launch says how to start the turn. It fails if the turn's grant cannot
	// be expressed to this agent.
	Launch(Turn) (Launch, error)
}

// A ProtocolDriver holds a conversation with its agent, which reports and asks about each tool call.
// So no guard has to load.
type ProtocolDriver interface {
	Driver
	// Greeting returns a driver that only greets the agent, and ends the turn with no reply.
	Greeting() Driver
}

// A Launch is one turn in an agent's own terms. The text of its events is not yet redacted.
type Launch struct {
	Args  []string
	Env   []string // added to the turn's environment
	Stdin io.Reader
	Stop  syscall.Signal // SIGTERM by default
	// Decode is given each line of stdout that is a JSON object. It must not
	// keep line, and its own state must stay bounded.
	Decode func(line []byte) []Event

	// DecodeStderr is set for an agent that reports some events only on stderr.
	DecodeStderr func(line []byte) []Event
	// Meter is set for an agent that records its usage apart from its output. It reports
	// what was spent since the last such event, and may be called during Decode.
	Meter func(isOver bool) []Event
	// Client is set by a ProtocolDriver.
	Client Client
}

// A Client writes to its agent, and emits events by itself.
type Client interface {
	// Begin is called just before the agent starts.
	Begin(out *Stream)
	// End waits for the conversation, and reports whether the agent refused to resume it. It may be called again.
	End() (refused bool)
}
