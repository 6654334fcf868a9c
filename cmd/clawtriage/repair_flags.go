package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/prompt"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/repair"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// repairFlags say what may be done about an incident.
type repairFlags struct {
	options repair.Options
	agent   string
}

func (f *repairFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.options.Restore, "restore", false, "keep snapshots, and put back what broke; offline, with no agent")
	flags.BoolVar(&f.options.Repair, "repair", false, "run safe remedies and then an agent, which spends your tokens")
	flags.BoolVar(&f.options.Grant, "grant", false, "give the agent the permissions that a repair needs")
	flags.StringVar(&f.agent, "agent", "", "`name` of the agent: claude, codex, opencode, pi or embedded")
	flags.BoolVar(&f.options.NoRestart, "no-restart", false, "never start or restart the Gateway")
}

func (f *repairFlags) parse() (options repair.Options, err error) {
	options = f.options
	if !options.Repair && (options.Grant || f.agent != "") {
		return options, errors.New("--grant and --agent apply only to a repair: add --repair")
	}
	if f.agent != "" {
		options.Agent, err = agent.Parse(f.agent)
	}
	return options, err
}

func (a *app) runner(flags *repairFlags, tell event.Tell) (*repair.Runner, error) {
	options, err := flags.parse()
	if err != nil {
		return nil, err
	}
	h, in, err := a.open(toRun)
	if err != nil {
		return nil, err
	}
	options.Restore = options.Restore || h.Config.Restore.Enabled
	runner := &repair.Runner{Home: h, In: in, Options: options, Tell: tell}
	if options.Repair && prompt.Attended(a.screen) {
		runner.Confirm = func(ctx context.Context, question string) bool {
			return !prompt.Attended(a.screen) || prompt.Confirm(ctx, a.screen, question, h.Config.Repair.Confirm.Duration())
		}
	}
	return runner, nil
}

// byHand is the runner for a command that the user is waiting on, and that launches no agent.
func (a *app) byHand(h *home.Home, in *openclaw.Installation) *repair.Runner {
	return &repair.Runner{Home: h, In: in, Options: repair.Options{ByHand: true}, Tell: a.screen.Tell}
}
