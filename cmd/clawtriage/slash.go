package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/cli/slash"
	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon/liveness"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/redact"
)

// slashLimit leaves time to reply before the plugin gives up.
const slashLimit = time.Minute

// An origin is the conversation that a command came from.
type origin struct {
	task.Chat
	workspace string
}

// slashCommand is what the plugin runs. Whatever goes wrong is the reply, and it exits 0.
func (a *app) slashCommand() *cobra.Command {
	return &cobra.Command{
		Use: "slash", Hidden: true, Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.screen.AsJSON = false // the reply is always text
			var output strings.Builder
			inner := &app{env: a.env, screen: display.New(&output, &output, a.env.Get)}
			m, readErr := slash.Read(cmd.InOrStdin())
			h, in, err := a.open(toReport)
			clean := redact.New(redact.Options{}).Text
			if err == nil {
				clean = in.Redact
			}
			if err == nil && readErr != nil {
				err = fmt.Errorf("%w; run %s again", readErr, in.Command("setup", "plugin"))
			}
			if err == nil {
				err = m.Admit(in)
			}
			if err != nil {
				a.screen.Say("%s", m.Reply(err.Error(), clean))
				return nil
			}
			own := in
			inner.report(inner.runSlash(cmd.Context(), m, a.selector.CLI, h.Config.Chat, in))
			// The command may have selected another installation, which has its own secrets.
			if _, selected, err := inner.open(toReport); err == nil {
				first := clean
				in, clean = selected, func(text string) string { return selected.Redact(first(text)) }
			}
			if !liveness.Read(h, in).Running() {
				inner.screen.Note("\nNeither watch nor a scheduled once is running, so tasks and repairs wait. "+
					"On the machine, run: %s", in.Command("setup"))
			}
			text := slash.Unselect(own.Redact(output.String()), own.Redact(own.Command()))
			a.screen.Say("%s", m.Reply(text, clean))
			return nil
		},
	}
}

// runSlash runs a slash command with the commands that a terminal gets.
func (a *app) runSlash(
	ctx context.Context, m slash.Message, cli string, allowed config.Chat, in *openclaw.Installation,
) error {
	root := a.root()
	root.ResetCommands()
	root.AddCommand(a.autoCommand(), group("triage", "See, retry or dismiss failed updates",
		a.statusCommand(), a.showCommand(), a.requestRepairCommand(m), a.dismissCommand()))
	a.selector.CLI, a.chat = cli, &origin{task.Chat{Channel: m.Channel, To: m.To}, m.Workspace(in)}
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range []string{"state-dir", "profile", "openclaw"} {
			if cmd.Flags().Changed(name) && !allowed.AllowSelectors {
				return slash.Refusal("--"+name, "allowSelectors")
			}
		}
		if cmd.Flags().Lookup("detach") == nil {
			return nil
		}
		return cmd.Flags().Set("detach", "true")
	}
	name := map[string]string{"automode": "auto", "triage": "triage"}[m.Command]
	i := slices.IndexFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == name })
	if i < 0 {
		return fmt.Errorf("there is no slash command %q; run %s again", m.Command, in.Command("setup", "plugin"))
	}
	words, err := slash.Words(root.Commands()[i], m.Args)
	if err != nil {
		return err
	}
	var help strings.Builder
	root.SetOut(&help)
	root.SetArgs(append([]string{name}, words...))
	ctx, stop := context.WithTimeout(ctx, slashLimit)
	defer stop()
	err = root.ExecuteContext(ctx)
	if help.Len() > 0 {
		a.screen.Note("%s", strings.ReplaceAll(strings.TrimSpace(help.String()), "clawtriage triage", "/triage"))
	}
	if err != nil && name == "triage" {
		return errors.New(strings.ReplaceAll(err.Error(), "clawtriage triage", "/triage"))
	}
	return err
}

// sayQueued repeats how the text was understood, since no shell showed it.
func (a *app) sayQueued(t task.Task) {
	var f display.Fields
	f.Add("Goal", redact.Clip(t.Spec.Goal, 300))
	f.Add("Agent", fmt.Sprintf("%s, with %s autonomy", t.Agent(), t.Spec.Autonomy))
	caps := fmt.Sprintf("%d turns, %s", t.Spec.MaxTurns, t.Spec.MaxDuration)
	if t.Spec.MaxCostUSD > 0 {
		caps += ", " + agent.FormatCost(&t.Spec.MaxCostUSD)
	}
	f.Add("Caps", caps)
	f.Add("Folder", t.Spec.Dir)
	f.Add("Stop", "/automode stop "+string(t.ID))
	a.screen.Section(fmt.Sprintf("Task %s is %s.", t.ID, t.State), f)
}

// requestRepairCommand is retry from chat, where no one can add --repair to the next run.
func (a *app) requestRepairCommand(m slash.Message) *cobra.Command {
	return a.steerCommand("retry", "Have an incident repaired, with one more attempt",
		func(store *incident.Store, id incident.ID) (incident.Incident, error) {
			return store.RequestRepair(id, incident.Request{By: m.Channel + " user " + m.Sender})
		})
}
