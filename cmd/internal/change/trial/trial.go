// Package trial tries a release on a private copy of an installation, while the real one serves.
//
// The copy (copy.go) has dummies for secrets, and no path that leads back (disguise.go). Doctor migrates it, and the
// release's Gateway answers a turn from a stub model (serve.go). Both run confined, where the system allows (child.go).
package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// A Verdict is what a trial shows of a release.
type Verdict string

// The verdicts.
const (
	Passed Verdict = "passed"
	Failed Verdict = "failed"
	Unsure Verdict = "unsure" // the trial could not be made, or its failure may be its own
)

// A Report is the outcome of a trial. Its text is redacted.
type Report struct {
	Verdict Verdict `json:"verdict"`
	// Fault is why it did not pass, in the words of whatever failed.
	Fault string `json:"fault,omitempty"`
	// TimedOut means that the fault is only a turn with no answer in time, which proves nothing against the release.
	TimedOut bool `json:"timedOut,omitempty"`
	// Changes are what the update would change: config keys, schemas, files and plugins.
	Changes []string `json:"changes,omitempty"`
	// Idle means that the copy held all that Doctor migrates, and that Doctor changed none of it.
	Idle bool `json:"doctorIdle,omitempty"`
	// Plugins are the versions that were tried, by id. They are in npm's cache.
	Plugins map[string]string `json:"plugins,omitempty"`
}

const maxFault = 1500

// A fault is something that the release did wrong, as far as one run can tell.
type fault struct {
	text     string
	inDoctor bool // it came from the run of Doctor itself
	timedOut bool // the turn got no answer in time
}

func (f *fault) Error() string { return f.text }

func faultf(format string, args ...any) error { return &fault{text: fmt.Sprintf(format, args...)} }

// hostWords mark an error of the machine, or of the trial's own confinement.
var (
	networkWords = []string{"ENETUNREACH", "EAI_AGAIN", "ENOTFOUND"}
	hostWords    = append([]string{
		"ENOMEM", "out of memory", "SIGKILL", "signal: killed", "exit status 137", "ENOSPC", "EMFILE", "EROFS", "EADDRINUSE",
	}, networkWords...)
)

func mentions(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// Run tries target, a staged package. working names the plugins that load today, as [openclaw.Answer.Working] does.
// It needs the claim. An error means that ctx has ended, or that a process may be left.
func Run(ctx context.Context, site *change.Site, target openclaw.Program, working []string) (Report, error) {
	defer func() { _ = os.RemoveAll(site.TrialDir()) }() // the next run removes what is left
	plugins := slices.DeleteFunc(slices.Clone(working), func(name string) bool { return !strings.HasPrefix(name, "plugin ") })
	return judge(ctx, site,
		func() (Report, error) { return tryTarget(ctx, site, target, plugins) },
		func(inDoctor bool) error { return tryInstalled(ctx, site, plugins, inDoctor) })
}

// judge decides which tries are needed, and what they show.
func judge(ctx context.Context, site *change.Site, target func() (Report, error), installed func(inDoctor bool) error) (Report, error) {
	report, err := target()
	if f, isFault := errors.AsType[*fault](err); isFault && f.timedOut && ctx.Err() == nil {
		site.Say("It gave no answer in time. Trying it once more, as the host may have been busy...")
		report, err = target()
	}
	if err == nil {
		report.Verdict = Passed
		return report, nil
	}
	in := site.CLI.In
	report.Verdict, report.Fault, report.Idle = Unsure, in.Excerpt(err.Error(), maxFault), false
	if f, isFault := errors.AsType[*fault](err); isFault && !mentions(err.Error(), hostWords) && ctx.Err() == nil {
		// Only a copy on which the installed version works can convict another.
		site.Say("Trying the installed version in the same way...")
		if err = installed(f.inDoctor); err == nil {
			report.Verdict, report.TimedOut = Failed, f.timedOut
		} else {
			report.Fault += "; and the installed version fails on such a copy too: " + in.Excerpt(err.Error(), maxFault/3)
		}
	}
	if change.IsUnproven(err) {
		return report, err
	}
	return report, ctx.Err()
}

func tryTarget(ctx context.Context, site *change.Site, target openclaw.Program, plugins []string) (report Report, err error) {
	c, err := newCopy(ctx, site, target)
	if err != nil {
		return report, fmt.Errorf("the state could not be copied: %w", err)
	}
	// A plugin that has left the package is Doctor's to download, which it cannot do here.
	moved := site.CLI.In.PluginsLeftOut(site.CLI.Program, target)
	plugins = slices.DeleteFunc(slices.Clone(plugins), func(name string) bool {
		return slices.Contains(moved, strings.TrimPrefix(name, "plugin "))
	})
	if err := c.editConfig(func(config object) { config.disable(moved) }); err != nil {
		return report, err
	}
	before, logins := c.survey(ctx), c.in.Logins(ctx)
	if err := c.migrate(ctx); err != nil {
		return report, err
	}
	older := c.in.PluginVersions()
	err = c.updatePlugins(ctx, moved)
	report.Plugins = c.in.PluginVersions()
	if err == nil && !maps.Equal(older, report.Plugins) {
		err = c.migrate(ctx) // they may bring migrations of their own
	}
	if err != nil {
		return report, err
	}
	report.Changes = before.changesTo(c.survey(ctx), c.in)
	for _, id := range moved {
		report.Changes = append(report.Changes, "plugin "+id+": no longer in the package, so it is downloaded, and was not tried")
	}
	report.Idle = c.isWhole && len(report.Changes) == 0 && slices.Equal(logins, site.CLI.In.Logins(ctx))
	if lost := lostLogins(logins, c.in.Logins(ctx)); len(lost) > 0 {
		return report, faultf("its migration loses the model login %s", strings.Join(lost, ", "))
	}
	return report, c.serve(ctx, plugins)
}

// tryInstalled repeats the step that the target failed.
func tryInstalled(ctx context.Context, site *change.Site, plugins []string, inDoctor bool) error {
	c, err := newCopy(ctx, site, site.CLI.Program)
	switch {
	case err != nil:
		return err
	case inDoctor:
		return c.migrate(ctx)
	}
	return c.serve(ctx, plugins)
}

// lostLogins goes by name. A migration may rename the provider, as from openai-codex to openai, so a new name makes up
// for one that is lost. Doctor retires those that only mirror another program's login, such as anthropic:claude-cli.
func lostLogins(before, after []string) []string {
	without := func(all, known []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(known, name) })
	}
	lost := slices.DeleteFunc(without(before, after), func(name string) bool { return strings.HasSuffix(name, "-cli") })
	if len(lost) > len(without(after, before)) {
		return lost
	}
	return nil
}
