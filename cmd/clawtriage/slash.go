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
	"github.com/clawtriage/clawtriage/cmd/internal/cli/taskflags"
	"github.com/clawtriage/clawtriage/cmd/internal/config"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon/liveness"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
	"github.com/clawtriage/clawtriage/cmd/internal/task/runner"
	"github.com/clawtriage/clawtriage/redact"
)

// slashLimit leaves time to reply before the plugin gives up.
const slashLimit = time.Minute

// An origin is the conversation that a command came from. It travels in the command's context.
type origin struct {
	chat      task.Chat
	workspace string
}

type originKey struct{}

// slashCommand is what the plugin runs. Whatever goes wrong is the reply, and it exits 0.
func (a *app) slashCommand() *cobra.Command {
	return &cobra.Command{
		Use: "slash", Hidden: true, Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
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
			err = inner.runSlash(cmd.Context(), m, a.selector, h.Config.Chat, in)
			if _, said := errors.AsType[exitCode](err); err != nil && !said {
				inner.screen.Warn(err.Error())
			}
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
	ctx context.Context, m slash.Message, pinned openclaw.Selector, allowed config.Chat, in *openclaw.Installation,
) error {
	root := a.root()
	root.ResetCommands()
	root.AddCommand(a.autoCommand(), group("triage", "See, retry or dismiss failed updates",
		a.statusCommand(), a.showCommand(), a.requestRepairCommand(m), a.dismissCommand()))
	a.selector.CLI = pinned.CLI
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
	err = root.ExecuteContext(context.WithValue(ctx, originKey{}, origin{task.Chat{Channel: m.Channel, To: m.To}, m.Workspace(in)}))
	if help.Len() > 0 {
		a.screen.Say("%s", strings.ReplaceAll(strings.TrimSpace(help.String()), "clawtriage triage", "/triage"))
	}
	if err != nil && name == "triage" {
		return errors.New(strings.ReplaceAll(err.Error(), "clawtriage triage", "/triage"))
	}
	return err
}

// builderFor holds a task that comes from chat to the rules of chat.
func builderFor(cmd *cobra.Command, r *runner.Runner) taskflags.Builder {
	b := builder(r)
	if from, ok := cmd.Context().Value(originKey{}).(origin); ok {
		b.Dir, b.Detach, b.Chat = from.workspace, true, from.chat
		b.Vet = func(spec task.Spec) error { return slash.Vet(spec, r.Home.Config.Chat) }
	}
	return b
}

func fromChat(cmd *cobra.Command) bool { return cmd.Context().Value(originKey{}) != nil }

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
	return &cobra.Command{
		Use: "retry ID", Short: "Have an incident repaired, with one more attempt", Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			store, inc, err := a.findIncident(args[0], toRecord)
			if err == nil {
				inc, err = store.RequestRepair(inc.ID, incident.Request{By: m.Channel + " user " + m.Sender})
			}
			if err == nil {
				a.print(incidentList{display.Summarize(inc)}, func() { a.screen.Changed(inc) })
			}
			return err
		},
	}
}
