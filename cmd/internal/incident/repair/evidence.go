package repair

import (
	"cmp"
	"context"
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
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

const (
	// evidenceLimit bounds the reading of whole packages and databases. What was found by then is used.
	evidenceLimit = time.Minute
	// freshInstall is how long a package counts as new where no snapshot shows what served before.
	freshInstall = 24 * time.Hour
)

// evidence is all that nameCause knows. Its text is redacted.
type evidence struct {
	fileEvidence
	install cause.Install
	report  check.Report // with the host

	configError    string
	service        service.Report
	answers        bool               // the Gateway, ready or not
	foreignAnswers bool               // another program, on its port
	lastStart      []openclaw.Account // only if the Gateway has died
	plugins        []string           // the enabled ones that lastStart points at
	leftovers      []string
	lostProgram    string // the launcher, if it is gone

	// unproven means that the package came lately, and has not been seen to serve.
	unproven bool
	replaced string // the version that it took the place of, if that is known
	// crashedInPackage means that lastStart has a stack through the package's own code.
	crashedInPackage bool
}

// fileEvidence takes seconds to gather, and holds until the installation changes.
type fileEvidence struct {
	damage    check.Damage
	databases check.Databases

	// The rest needs a snapshot of ours.
	snapshot       snapshot.Snapshot
	damagedPackage string // what differs in the snapshot's own build
	lostService    bool
	otherBuild     bool
	newerServed    bool
}

// Diagnose names why the checks in report fail, from the installation as it is now. It changes nothing, needs no
// snapshot, and reads for at most a minute or so. inc may be empty; its time, target and baseline narrow the search.
// The cause is vague if nothing says more.
func (w *Worker) Diagnose(ctx context.Context, inc incident.Incident, report check.Report) cause.Diagnosis {
	return nameCause(w.gatherEvidence(ctx, inc, report, w.readFiles(ctx, nil)))
}

// diagnoseQuickly is Diagnose without reading the package, the databases or the snapshot through.
func (w *Worker) diagnoseQuickly(ctx context.Context, report check.Report) cause.Diagnosis {
	files := fileEvidence{databases: check.InspectDatabases(ctx, w.View.In, w.View.Program, false)}
	return nameCause(w.gatherEvidence(ctx, incident.Incident{}, report, files))
}

// readFiles compares with the newest snapshot, unless d is such a comparison already.
func (w *Worker) readFiles(ctx context.Context, d *snapshot.Difference) (e fileEvidence) {
	ctx, cancel := context.WithTimeout(ctx, evidenceLimit)
	defer cancel()
	in, program, store := w.View.In, w.View.Program, w.Snapshots()
	if d == nil {
		if snap, err := store.Find(""); err == nil {
			if d, err = store.Compare(ctx, snap, program, w.CLI.Node); err != nil {
				d = nil // the other evidence stands without it
			}
		}
	}
	compared := d != nil && d.Snapshot.ID != ""
	if compared {
		unit, _ := d.LostService()
		e = fileEvidence{snapshot: d.Snapshot, lostService: unit != "", otherBuild: d.OtherBuild}
		e.newerServed = w.NewerHasServed(ctx, d)
		var names []string
		for _, c := range d.PackageDamage() {
			if c.Item.Kind != snapshot.ConfigFile {
				names = append(names, c.Name())
			}
		}
		e.damagedPackage = in.Redact(strings.Join(names, ", "))
	}
	// The comparison has read every page of the snapshot's databases, and every file of its own build.
	everyPage := !compared || len(d.BrokenDatabases()) > 0
	e.databases = check.InspectDatabases(ctx, in, program, everyPage)
	if !compared || d.OtherBuild || !d.Snapshot.Has(snapshot.Package) {
		e.damage = check.InspectDamage(ctx, in, program)
	}
	return e
}

func (w *Worker) gatherEvidence(ctx context.Context, inc incident.Incident, report check.Report, files fileEvidence) evidence {
	in, program, now := w.View.In, w.View.Program, time.Now()
	cli := in.Unchecked(program)
	e := evidence{fileEvidence: files, install: w.View.Install(inc.Target), report: report, service: cli.InspectService(ctx)}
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
	if program.CLI != "" && modTime(program.CLI).IsZero() {
		e.lostProgram = in.Excerpt(program.CLI, maxEvidence)
	}
	for _, dir := range program.Leftovers() {
		e.leftovers = append(e.leftovers, in.Excerpt(filepath.Base(dir), maxEvidence))
	}

	state, _ := in.ReadState(ctx) // a damaged database holds no evidence
	installed := modTime(filepath.Join(program.Root, "package.json"))
	if root := modTime(program.Root); root.After(installed) { // npm dates its files alike
		installed = root
	}
	e.replaced = w.replacedVersion(inc, files, e.install.Version)
	e.install.Previous, e.install.Snapshot = e.replaced, files.snapshot.ID != ""
	isFresh := now.Sub(installed) < freshInstall && files.snapshot.ID == ""
	e.unproven = (files.otherBuild || isFresh) && !files.newerServed && !state.ServedSince(installed)

	if !e.isDown() {
		return e
	}
	err := in.Gateway().Ready(ctx)
	e.answers, e.foreignAnswers = err == nil || errors.Is(err, openclaw.ErrNotReady), errors.Is(err, openclaw.ErrForeign)
	// One that crashes soon after each start may answer just now.
	if !e.answers || state.CrashesAfter(now) > 0 {
		w.readLastStart(ctx, &e, inc, state)
	}
	return e
}

func (w *Worker) readLastStart(ctx context.Context, e *evidence, inc incident.Incident, state statedb.State) {
	in, since := w.View.In, time.Now().Add(-freshInstall)
	if !inc.Time.IsZero() {
		since = inc.Time.Add(-crashWindow)
	}
	since = w.lastWorked(e.snapshot, since)
	var last *statedb.Boot
	if len(state.Boots) > 0 {
		last = &state.Boots[0]
	}
	e.lastStart = in.Unchecked(w.View.Program).LastStart(ctx, last, since)
	mentions := func(names func(string) bool) bool {
		return slices.ContainsFunc(e.lastStart, func(a openclaw.Account) bool { return names(stackOf(a.Text)) })
	}
	for _, plugin := range in.Plugins() {
		if mentions(plugin.NamedIn) && !in.Config().PluginDisabled(plugin.ID) {
			e.plugins = append(e.plugins, in.Excerpt(plugin.ID, maxEvidence))
		}
	}
	root := filepath.ToSlash(in.Redact(w.View.Program.Root))
	e.crashedInPackage = root != "" && mentions(func(text string) bool { return strings.Contains(text, root+"/") })
}

// lastWorked is when a snapshot or an incident's checks last showed OpenClaw working, if that is after since.
// A crash from before then was mended, and is no evidence on a later one.
func (w *Worker) lastWorked(snap snapshot.Snapshot, since time.Time) time.Time {
	times := []time.Time{since, snap.Taken}
	all, _ := incident.Open(w.Home).All(w.View.In.Name()) // the run reports a damaged one
	for _, inc := range all {
		r := inc.Report
		if r != nil && r.Status() == check.Pass && r.Of(check.Gateway).Status == check.Pass && r.Time.Before(time.Now()) {
			times = append(times, r.Time)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// stackOf keeps the lines that tell of an error. A start that goes well names its plugins too.
func stackOf(text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		if lower := strings.ToLower(strings.TrimSpace(line)); strings.HasPrefix(lower, "at ") || isComplaint(lower) {
			kept.WriteString(strings.ReplaceAll(line, `\`, "/"))
		}
	}
	return kept.String()
}

func isComplaint(lower string) bool {
	return strings.Contains(lower, "error") || strings.Contains(lower, "fail")
}

// replacedVersion is the version that was there before the installed one, or "" if none is known.
func (w *Worker) replacedVersion(inc incident.Incident, files fileEvidence, installed string) string {
	candidates := []string{files.snapshot.Version, inc.Baseline, w.View.Version}
	for _, dir := range w.View.Program.Backups() {
		candidates = append(candidates, openclaw.Program{Root: dir}.Package().Version)
	}
	for _, version := range candidates {
		if order, ok := openclaw.CompareVersions(version, installed); ok && order != 0 {
			return w.View.In.Excerpt(version, 64)
		}
	}
	return ""
}
