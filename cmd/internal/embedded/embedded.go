// Package embedded is clawtriage's own agent: a tool loop that uses the models
// in an installation's config, and works when OpenClaw does not.
//
// The loop runs in this program, started again under the keeper, so agent.Run
// supervises it like any other agent.
package embedded

import (
	"errors"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// TurnLimit is the time that one repair turn may take.
const TurnLimit = 5 * time.Minute

// Options say where and how the agent works.
type Options struct {
	Roots        []string // the file tools stay inside these
	Sessions     string   // the folder for conversations
	System       string
	MaxToolCalls int
}

// Route is one model that the config names.
type Route struct {
	Name    string // "provider/model"
	Skipped string // why it cannot be used, or ""
}

// Main runs the agent and exits if this process was started as one.
func Main() {}

// Prepare returns the agent, or why it cannot run.
func Prepare(*openclaw.Installation, Options) (agent.Agent, error) {
	return agent.Agent{}, errors.New("this build has no embedded agent")
}

// ForRepair returns the options of a repair.
func ForRepair(in *openclaw.Installation, program openclaw.Program, sessions string) Options {
	return Options{Roots: []string{in.StateDir, program.Root}, Sessions: sessions, MaxToolCalls: 40}
}

// Routes lists the config's models in the order in which they are tried.
func Routes(*openclaw.Installation) []Route { return nil }
