package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// An installationRun does a command's work on the installation that its app selects. It prints
// any words itself, and returns what --json prints, or nil.
type installationRun func(*app, *cobra.Command) (result any, err error)

// profilesCommand returns a command that runs on one installation or, with --all-profiles, on each.
func (a *app) profilesCommand(use, short string, run installationRun) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: arguments(0, 0)}
	all := cmd.Flags().Bool("all-profiles", false, "cover every installation that is found")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *all {
			return a.onEachInstallation(cmd, run)
		}
		result, err := run(a, cmd)
		if result != nil {
			a.screen.JSON(result)
		}
		return err
	}
	return cmd
}

// onEachInstallation carries on past one that fails.
func (a *app) onEachInstallation(cmd *cobra.Command, run installationRun) error {
	if a.selector.StateDir != "" || a.selector.Profile != "" {
		return errors.New("--all-profiles cannot be combined with --state-dir or --profile")
	}
	selected, err := openclaw.Select(a.selector, a.env)
	if err != nil {
		return err
	}
	var apps []*app
	others := selected.Siblings()
	if selected.Missing() == "" || len(others) == 0 {
		apps = append(apps, a)
	}
	for _, other := range others {
		its := *a
		its.selector.StateDir, its.env = other.StateDir, other.Env
		apps = append(apps, &its)
	}

	results, ok := []any{}, true
	for i, its := range apps {
		if i > 0 {
			a.screen.Say("")
		}
		a.screen.Say("%s:", cmp.Or(its.selector.StateDir, selected.StateDir))
		result, err := run(its, cmd)
		if result != nil {
			results = append(results, result)
		}
		a.report(err)
		ok = ok && err == nil
	}
	a.screen.JSON(map[string][]any{"installations": results})
	return failUnless(ok)
}
