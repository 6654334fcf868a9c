package main

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawtriage/clawtriage/cmd/internal/setup"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// choices are the flags of setup that last until they are negated.
type choices struct {
	repairFlags
	update, cli string
}

func (c *choices) addTo(cmd *cobra.Command) {
	c.repairFlags.addTo(cmd)
	cmd.Flags().StringVar(&c.update, "update", "", "also run clawtriage update this `often`: daily, weekly or off")
}

// mergeChoices lays the flags that were given over those of the earlier job.
func mergeChoices(earlier setup.Job, given *pflag.FlagSet) (c choices, err error) {
	var cmd cobra.Command
	c.addTo(&cmd)
	merged := cmd.Flags()
	merged.StringVar(&c.cli, "openclaw", "", "")
	err = merged.Parse(earlier.Flags)
	c.update = string(earlier.Update)
	if _, statErr := os.Lstat(c.cli); statErr != nil {
		c.cli = "" // it has moved, so it is looked for again
	}
	if repairs, _ := given.GetBool("repair"); given.Changed("repair") && !repairs {
		c.options.Grant, c.agent = false, ""
	}
	given.Visit(func(f *pflag.Flag) {
		if merged.Lookup(f.Name) != nil {
			err = errors.Join(err, merged.Set(f.Name, f.Value.String()))
		}
	})
	return c, err
}

// newJob turns the choices into what a scheduler runs.
func (a *app) newJob(c choices) (job setup.Job, err error) {
	options, err := c.parse()
	if err != nil {
		return job, err
	}
	a.selector.CLI = c.cli
	h, in, err := a.open(toReport)
	if err != nil {
		return job, err
	}
	var args []string
	add := func(isOn bool, flag ...string) {
		if isOn {
			args = append(args, flag...)
		}
	}
	add(options.Restore, "--restore")
	add(options.Repair, "--repair")
	add(options.Grant, "--grant")
	add(options.Agent != "", "--agent", string(options.Agent))
	add(options.NoRestart, "--no-restart")
	add(c.cli != "", "--openclaw", osutil.Absolute(c.cli, in.Home))
	if job, err = setup.NewJob(h, in, args); err == nil {
		job.Update, err = setup.ParseCadence(c.update)
	}
	return job, err
}

// describeChoices says what the scheduled runs may do.
func describeChoices(job setup.Job, restoreEnabled bool) string {
	on := slices.Clone(job.Flags)
	if job.Update != "" {
		on = append(on, "--update", string(job.Update))
	}
	switch text := shell.Native.Line(on...); {
	case restoreEnabled && len(on) > 0:
		return "On: " + text + ", and restore.enabled, in the config"
	case restoreEnabled:
		return "On: restore.enabled, in the config"
	case len(on) > 0:
		return "On: " + text
	}
	return "Nothing is on, so it only diagnoses. To have it put back what breaks, add --restore."
}
