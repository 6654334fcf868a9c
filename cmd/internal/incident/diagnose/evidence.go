package diagnose

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	// evidenceLimit bounds the reading of whole packages and databases. What was found by then is used.
	evidenceLimit = time.Minute
	// freshInstall is how long a package counts as new where no snapshot shows what served before.
	freshInstall = 24 * time.Hour
)

// evidence is all that nameCause knows. Its text is redacted.
type evidence struct {
	Files
	install cause.Install
	report  check.Report // with the host

	configError     string
	savedSinceStart bool // the config, since the Gateway last logged
	service         service.Report
	answers         bool               // the Gateway, ready or not
	foreignAnswers  bool               // another program, on its port
	lastStart       []openclaw.Account // only if the Gateway has died
	plugins         []string           // the enabled ones that lastStart points at
	leftovers       []string
	isHung          bool
	newDropIn       string // the last of the service's that has not served
	lostProgram     string // the launcher, if it is gone

	// unproven means that the package came lately, and has not been seen to serve.
	unproven bool
	replaced string // the version that it took the place of, if that is known
	// crashedInPackage means that lastStart has a stack through the package's own code.
	crashedInPackage bool
}

// Files is the evidence that takes seconds to gather. It holds until the installation changes.
type Files struct {
	damage    check.Damage
	databases check.Databases

	// The rest needs a snapshot of ours.
	snapshot       snapshot.Snapshot
	damagedPackage string // what differs in the snapshot's own build
	lostService    bool
	otherBuild     bool
	newerServed    bool
}

// HasZeroed reports files of the package that hold only zeros.
func (f Files) HasZeroed() bool { return len(f.damage.Zeroed) > 0 }

// ReadFiles compares with the newest snapshot, unless d is such a comparison already.
// Without readsState, it reads only the schema versions of the databases.
func (i Installation) ReadFiles(ctx context.Context, d *snapshot.Difference, readsState bool) (e Files) {
	ctx, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()
	in, program, store := i.View.In, i.View.Program, i.Store
	wasRead := d != nil && d.Snapshot.ID != "" // its databases have been read through, if that was wanted
	if d == nil {
		if snap, err := store.Find(""); err == nil {
			if d, err = store.Glance(ctx, snap, program, i.Node); err != nil {
				d = nil // the other evidence stands without it
			}
		}
	}
	compared := d != nil && d.Snapshot.ID != ""
	if compared {
		unit, _ := d.LostService()
		e = Files{snapshot: d.Snapshot, lostService: unit != "", otherBuild: d.OtherBuild}
		e.newerServed = i.NewerHasServed(ctx, d)
		var names []string
		for _, c := range append(d.PackageDamage(), d.PackageEdits()...) {
			if c.Item.Kind != snapshot.ConfigFile {
				names = append(names, c.Name())
			}
		}
		e.damagedPackage = in.Redact(strings.Join(names, ", "))
	}
	e.databases = check.InspectDatabases(ctx, in, program, readsState && (!wasRead || len(d.BrokenDatabases()) > 0))
	// The comparison has read every file of the snapshot's own build.
	if !compared || d.OtherBuild || !d.Snapshot.Has(snapshot.Package) {
		e.damage = check.InspectDamage(ctx, in, program)
	}
	return e
}

func (i Installation) gatherEvidence(ctx context.Context, inc incident.Incident, report check.Report, files Files) evidence {
	in, program, now := i.View.In, i.View.Program, time.Now()
	cli := in.Unchecked(program)
	e := evidence{Files: files, install: i.View.Install(inc.Target), report: report, service: cli.InspectService(ctx)}
	e.install.Version = cmp.Or(report.Version, e.install.Version)
	if report.Host.Port == nil { // quick checks leave most of the host out
		e.report.Host = check.InspectHost(ctx, in, program, report.NodeVersion, now)
	}
	for _, text := range []*string{&e.service.Path, &e.service.GoneNode, &e.service.GoneScript, &e.service.Unreachable} {
		*text = in.Excerpt(*text, maxEvidence)
	}
	if err := in.Config().Err; err != nil {
		e.configError = in.Excerpt(err.Error(), maxEvidence)
	}
	if program.CLI != "" && osutil.ModTime(program.CLI).IsZero() {
		e.lostProgram = in.Excerpt(program.CLI, maxEvidence)
	}
	for _, dir := range program.Leftovers() {
		e.leftovers = append(e.leftovers, in.Excerpt(filepath.Base(dir), maxEvidence))
	}

	state, _ := in.ReadState(ctx) // a damaged database holds no evidence
	installed := program.Installed()
	e.replaced = i.ReplacedVersion(ctx, inc, files.snapshot, e.install.Version)
	e.install.Previous, e.install.Snapshot = e.replaced, files.snapshot.ID != ""
	isFresh := now.Sub(installed) < freshInstall && files.snapshot.ID == ""
	e.unproven = (files.otherBuild || isFresh) && !files.newerServed && !i.View.Served(state).After(installed)

	if !report.IsDown() {
		return e
	}
	e.isHung = in.IsHung()
	if files := slices.Concat(in.StabilityFiles(), in.LogFiles()); len(files) > 0 {
		isLater := func(path string) bool { return !osutil.ModTime(path).Before(in.ConfigWritten()) }
		e.savedSinceStart = e.service.State == service.GivenUp && !slices.ContainsFunc(files, isLater)
	}
	for _, path := range e.service.DropIns {
		if written := osutil.ModTime(path); written.After(i.View.Served(state)) && !files.snapshot.Holds(path, written) {
			e.newDropIn = in.Excerpt(path, maxEvidence)
		}
	}
	err := in.Gateway().Ready(ctx)
	e.answers, e.foreignAnswers = err == nil || errors.Is(err, openclaw.ErrNotReady), errors.Is(err, openclaw.ErrForeign)
	// One that crashes soon after each start may answer just now.
	if !e.answers || state.CrashesAfter(now) > 0 {
		e.lastStart = i.lastStart(ctx, i.evidenceSince(inc, files.snapshot))
		stacks := stacksOf(e.lastStart)
		e.plugins = i.blamePlugins(stacks, openclaw.Failure{})
		e.crashedInPackage = program.Root != "" && strings.Contains(stacks, filepath.ToSlash(in.Redact(program.Root))+"/")
	}
	return e
}

// ReplacedVersion is the version that was there before the installed one, or "" if none is known.
func (i Installation) ReplacedVersion(ctx context.Context, inc incident.Incident, snap snapshot.Snapshot, installed string) string {
	candidates := []string{snap.Version, inc.Baseline, i.View.Version}
	state, _ := i.View.In.ReadState(ctx) // a damaged ledger names none
	for _, run := range state.Runs[:min(len(state.Runs), 1)] {
		var before openclaw.Build
		_ = json.Unmarshal(run.Before, &before) // a run may name none
		candidates = append(candidates, before.Version)
	}
	candidates = append(candidates, i.View.In.Config().WrittenBy())
	for _, dir := range i.View.Program.Backups() {
		candidates = append(candidates, openclaw.Program{Root: dir}.Package().Version)
	}
	for _, version := range candidates {
		if order, ok := openclaw.CompareVersions(version, installed); ok && order != 0 {
			return i.View.In.Excerpt(version, 64)
		}
	}
	return ""
}
