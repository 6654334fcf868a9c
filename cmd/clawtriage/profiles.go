package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// A profilesResult is the JSON of a command that ran with --all-profiles.
type profilesResult struct {
	Installations []any `json:"installations"`
}

// An installationRun does a command's work on the installation that its app selects. It prints
// any text itself, and returns what --json prints, or nil.
type installationRun func(*app) (result any, err error)

// allProfilesFlag adds --all-profiles. The function that it returns runs on one installation, or on each.
func (a *app) allProfilesFlag(cmd *cobra.Command) func(installationRun) error {
	all := cmd.Flags().Bool("all-profiles", false, "cover every installation that is found")
	return func(run installationRun) error {
		if *all {
			return a.onEachInstallation(run)
		}
		result, err := run(a)
		if a.json && result != nil {
			a.screen.JSON(result)
		}
		return err
	}
}

// onEachInstallation carries on past one that fails.
func (a *app) onEachInstallation(run installationRun) error {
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

	results, failed := profilesResult{Installations: []any{}}, error(nil)
	for i, its := range apps {
		if !a.json {
			if i > 0 {
				a.screen.Say("")
			}
			if its == a {
				a.screen.Say("%s:", selected.StateDir)
			} else {
				a.screen.Say("%s:", its.selector.StateDir)
			}
		}
		result, err := run(its)
		if result != nil {
			results.Installations = append(results.Installations, result)
		}
		if _, said := errors.AsType[exitCode](err); err != nil && !said {
			a.screen.Warn(err.Error())
		}
		if err != nil {
			failed = exitCode(1)
		}
	}
	if a.json {
		a.screen.JSON(results)
	}
	return failed
}
