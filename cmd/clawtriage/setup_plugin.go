package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/setup"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

type pluginResult struct {
	Where   string            `json:"where"`
	Files   setup.PluginFiles `json:"files,omitempty"`
	Changed bool              `json:"changed"`
}

func (a *app) setupPluginCommand() *cobra.Command {
	var flags setupFlags
	cmd := &cobra.Command{
		Use: "plugin", Short: "Add /automode and /triage to OpenClaw's chats", Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := a.setupPlugin(cmd.Context(), flags)
			if err != nil {
				return err
			}
			done := setup.Result{Where: result.Where, Changed: result.Changed}
			switch {
			case a.screen.AsJSON:
				a.screen.JSON(result)
			case flags.print:
				a.screen.Say("%s", strings.TrimSuffix(result.Files.String(), "\n"))
			case flags.remove:
				a.saySetup(done, "Removed: ", "Nothing to remove: ")
			default:
				a.saySetup(done, "Installed: ", "Already installed: ")
				a.screen.Note("Send /automode help from an account in OpenClaw's commands.ownerAllowFrom. " +
					"If it is not known, restart the Gateway.")
			}
			return nil
		},
	}
	flags.addTo(cmd)
	return cmd
}

func (a *app) setupPlugin(ctx context.Context, flags setupFlags) (result pluginResult, err error) {
	h, in, err := flags.open(a)
	if err != nil {
		return result, err
	}
	target := setup.PluginTarget{Home: h, In: in}
	result.Where = target.Where()
	if flags.remove {
		result.Changed, err = target.Remove(ctx)
		return result, err
	}
	var passed []string
	if a.selector.CLI != "" {
		passed = []string{"--openclaw", osutil.Absolute(a.selector.CLI, in.Home)}
	}
	job, err := setup.NewJob(h, in, passed)
	if err != nil {
		return result, err
	}
	if result.Files, err = setup.NewPlugin(job); err != nil || flags.print {
		return result, err
	}
	if err := job.CheckBinary(); err != nil {
		return result, err
	}
	result.Changed, err = target.Install(ctx, result.Files)
	return result, err
}
