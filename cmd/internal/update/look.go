package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/dustin/go-humanize"

	"github.com/clawtriage/clawtriage/cmd/internal/change"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	maxReason = 600
	// The real package is under 600 MB. The updater stages a copy and keeps the old one, and going back unpacks a third.
	packageRoom = 2 << 30
	// A snapshot of it is under 200 MB, and must leave 1 GiB.
	snapshotRoom = 1<<30 + 256<<20
	tempRoom     = 256 << 20
)

// A refusal is what stands in the way of an update.
type refusal struct {
	cause cause.ID // "" leaves it to the text
	text  string
}

func (r *refusal) Error() string { return r.text }

func refuse(id cause.ID, format string, args ...any) error {
	return &refusal{id, fmt.Sprintf(format, args...)}
}

// refused ends an update that has changed nothing.
func (j *job) refused(ctx context.Context, err error) (result, error) {
	if ctx.Err() != nil && j.u.State == Looking || change.IsUnproven(err) {
		return "", errors.Join(err, ctx.Err())
	}
	text := j.View.In.Excerpt(err.Error(), maxReason)
	d := j.View.Diagnose(openclaw.Failure{Kind: openclaw.UpdateFailure, Error: j.View.In.Redact(err.Error())}, j.u.To)
	if named, ok := errors.AsType[*refusal](err); ok && named.cause != d.Cause {
		d = cause.Diagnosis{Cause: cmp.Or(named.cause, cause.Unknown), Summary: text}
	}
	j.u.Reason = text
	if d.Cause != cause.Unknown {
		j.u.Diagnosis = &d
	}
	return onFault, nil
}

// look finds the target and whatever is in its way. It changes nothing.
func (j *job) look(ctx context.Context) (result, error) {
	j.u.From = j.View.Program.Package().Version
	if err := j.checkKind(ctx); err != nil {
		return j.refused(ctx, err)
	}
	j.CLI = j.View.In.Unchecked(j.View.Program)
	target, err := j.findTarget(ctx)
	if err != nil {
		return j.refused(ctx, err)
	}
	j.u.To = target.Version
	j.u.Reason = j.whyCurrent()
	if j.u.Reason != "" {
		return onNothingNew, nil
	}
	if bridge := openclaw.Bridge(j.u.From, j.u.To); bridge != "" {
		j.Tell.Say(event.Remark, fmt.Sprintf("%s cannot migrate the state of %s, so %s comes first.", j.u.To, j.u.From, bridge))
		if target, err = j.CLI.FindRelease(ctx, bridge, j.Home.Config.Checks.Timeout.Duration()); err != nil {
			return j.refused(ctx, err)
		}
		j.u.To, j.u.Then = bridge, j.u.To
		j.u.Reason = j.whyCurrent()
		if j.u.Reason != "" { // it was rolled back before
			j.u.Then = ""
			return onNothingNew, nil
		}
	}
	if err := cmp.Or(j.checkFolders(ctx), j.checkSchemas(ctx, target), j.checkWayBack(ctx)); err != nil {
		return j.refused(ctx, err)
	}
	report, err := j.measureBefore(ctx)
	if err == nil {
		err = j.checkNode(ctx, target, report.NodeVersion)
	}
	if err == nil {
		err = j.chooseWay()
	}
	switch {
	case err != nil:
		return j.refused(ctx, err)
	case j.options.Confirm != nil && !j.options.Confirm(j.u):
		j.u.Reason, j.declined = "you declined", true
		return onFault, nil
	}
	return onDone, nil
}

// findTarget follows OpenClaw's channels, of which beta is the newer of two tags.
func (j *job) findTarget(ctx context.Context) (openclaw.Package, error) {
	find := func(name string) (openclaw.Package, error) {
		j.say("Asking the registry for %s...", name)
		return j.CLI.FindRelease(ctx, name, j.Home.Config.Checks.Timeout.Duration())
	}
	tag := j.View.In.Config().Updates().Tag(j.u.From)
	target, err := find(cmp.Or(j.options.To, tag))
	if j.options.To != "" || tag != "beta" {
		return target, err
	}
	stable, stableErr := find("latest")
	if order, _ := openclaw.CompareVersions(stable.Version, target.Version); err != nil || order > 0 {
		return stable, stableErr
	}
	return target, nil
}

// checkKind refuses an installation that could not be brought back, or from which we would not come back.
func (j *job) checkKind(ctx context.Context) error {
	in, program := j.View.In, j.View.Program
	switch {
	case program.CLI == "":
		return refuse("", "openclaw was not found; name it with --openclaw PATH")
	case j.u.From == "":
		return refuse(cause.MissingModule, "the installed package cannot be read; mend it first with: %s", in.Command("repair"))
	case in.InsideGateway(ctx, j.View.LastBoot):
		return refuse(cause.ServiceOwnership, "this runs inside the Gateway, and would end with it; run it from a shell or cron")
	case in.ExternallySupervised():
		return refuse(cause.ServiceOwnership, "an external supervisor manages this installation; update it there")
	case program.Manager() == openclaw.Git, in.Config().Updates().Channel == "dev":
		return refuse("", "a snapshot cannot hold a git checkout, so there would be no way back; update it with git")
	case program.Manager() == openclaw.Homebrew:
		return refuse("", "Homebrew owns this installation; take a snapshot, and update it with: brew upgrade openclaw-cli")
	case program.SharesProject():
		return refuse("", "pnpm installed it in one group with other packages, which a snapshot cannot hold; "+
			"install it alone with: pnpm add --global openclaw@%s", j.u.From)
	case !osutil.Writable(filepath.Dir(program.Root)), !osutil.Writable(program.Root):
		return refuse(cause.PermissionDenied, "%s cannot be written, so it can be neither updated nor restored; "+
			"update it as its owner, or redeploy the image", program.Root)
	}
	return nil
}

// whyCurrent says why the target calls for no update, or returns "".
func (j *job) whyCurrent() string {
	from, to := j.u.From, j.u.To
	named := j.options.To == to
	skips := Skips(j.Home, j.View.In, from)
	skipped := slices.IndexFunc(skips, func(s Skip) bool { return s.Version == to })
	switch order, _ := openclaw.CompareVersions(to, from); {
	case to == from:
		return from + " is installed"
	case order < 0 && !named:
		return fmt.Sprintf("%s is installed, which is newer than %s", from, to)
	case skipped >= 0 && !named:
		return from + " stays, as " + skips[skipped].Reason
	}
	return ""
}

func (j *job) checkFolders(ctx context.Context) error {
	in, program := j.View.In, j.View.Program
	dirs := []string{in.StateDir, filepath.Dir(in.ConfigPath)}
	for _, launcher := range program.Launchers() {
		dirs = append(dirs, filepath.Dir(launcher))
	}
	for _, dir := range dirs {
		if !osutil.Writable(dir) {
			return refuse(cause.PermissionDenied, "%s cannot be written", dir)
		}
	}
	var state uint64
	for _, db := range in.CoreDatabases() {
		if info, err := os.Stat(db.Path); err == nil {
			state += uint64(info.Size())
		}
	}
	for _, need := range []struct {
		dir   string
		bytes uint64
	}{{program.Root, packageRoom}, {j.Home.Dir, snapshotRoom + 2*state}, {in.StateDir, tempRoom + state}, {os.TempDir(), tempRoom}} {
		if u, err := osutil.DiskUsage(ctx, need.dir); err == nil && u.Total > 0 && u.Free < need.bytes {
			return refuse(cause.DiskFull, "not enough space: the disk of %s has %s free, and needs %s",
				need.dir, humanize.IBytes(u.Free), humanize.IBytes(need.bytes))
		}
	}
	return nil
}

// checkWayBack finds now what would keep the installed version from coming back.
func (j *job) checkWayBack(ctx context.Context) error {
	program := j.View.Program
	if who := j.Snapshots().WhoElseBreaks(ctx, j.u.From, program.Package().OpenClaw.Schemas, program.Root); who != "" {
		return refuse("", "there would be no way back to %s: %s; remove that profile's service, or update there first", j.u.From, who)
	}
	return nil
}

// checkSchemas keeps old code off newer state.
func (j *job) checkSchemas(ctx context.Context, target openclaw.Package) error {
	if order, _ := openclaw.CompareVersions(target.Version, j.u.From); order >= 0 {
		return nil
	}
	if db := snapshot.MayNotRead(ctx, j.View.In, target.OpenClaw.Schemas); db != "" {
		return refuse(cause.SchemaNewer, "nothing shows that %s can read %s; go back with: %s",
			target.Version, db, j.View.In.Command("restore", "ID", "--state"))
	}
	return nil
}

// measureBefore runs the checks, and notes what works now, since it must work afterwards.
func (j *job) measureBefore(ctx context.Context) (check.Report, error) {
	j.say("Checking the installation...")
	in := j.View.In
	stamp, req := snapshot.Stamp(in, j.View.Program), j.CheckRequest(ctx, incident.Incident{})
	req.AskAnyway = true
	survey := check.Run(ctx, req)
	report := survey.Report
	j.CLI = survey.CLI
	if status := report.Status(); status != check.Pass {
		worst := report.With(status)[0]
		d, _ := j.View.DiagnoseReport(report)
		return report, refuse(d.Cause, "the checks do not pass (%s: %s); mend that first with: %s",
			worst.Name, worst.Detail, in.Command("repair"))
	}
	if report.Host.MissingFiles() {
		return report, refuse(cause.MissingModule, "the package lacks %s", report.Host.Files.Missing[0])
	}
	j.u.Running, j.u.Stamp = report.Of(check.Gateway).Status == check.Pass || in.Gateway().Answers(ctx), stamp
	if _, managed := j.CLI.ServiceStopped(ctx); j.u.Running && !managed {
		return report, refuse(cause.ServiceOwnership, "the Gateway runs with no service manager that answers, so it "+
			"could not be restarted; stop it first, or set gateway.start and gateway.stop")
	}
	if j.u.Running && survey.HealthAnswer.Err != nil {
		survey.HealthAnswer = j.CLI.AskHealth(ctx, j.Home.Config.Checks.Timeout.Duration())
		if survey.HealthAnswer.Err != nil {
			return report, fmt.Errorf("openclaw health does not say which plugins and channels work: %w", survey.HealthAnswer.Err)
		}
	}
	j.u.Working = survey.HealthAnswer.Working(in)
	if boot := j.View.LastBoot; boot != nil {
		j.u.Boot = boot.ID
	}
	return report, nil
}

// checkNode judges the Node of the command line and that of the service, which may differ.
func (j *job) checkNode(ctx context.Context, target openclaw.Package, cliNode string) error {
	wanted, err := semver.NewConstraint(target.Engines.Node)
	if err != nil {
		return nil //nolint:nilerr // the release names no range that we can read, so the proof decides
	}
	versions := []string{cliNode}
	if service := j.View.In.Service(); service != nil {
		if _, node := service.Runs(); node != "" && osutil.Resolve(node) != osutil.Resolve(j.CLI.Node) {
			out, _ := j.CLI.Exec(ctx, nil, time.Minute, time.Second, []string{node, "--version"}) // no answer is no version
			versions = append(versions, out.Version())
		}
	}
	for _, version := range versions {
		if v, err := semver.NewVersion(version); err == nil && !wanted.Check(v) {
			return refuse(cause.NodeUnsupported, "%s needs Node %s, and this is %s; install a newer Node, for the service too",
				target.Version, target.Engines.Node, version)
		}
	}
	return nil
}

// chooseWay leaves it to OpenClaw's updater if the user asked for that, or no package manager is known to own the package.
func (j *job) chooseWay() error {
	canInstall := j.CLI.ManagerArgv(j.View.Program.Reinstall(j.u.To)...) != nil
	if j.options.Direct && !canInstall {
		return refuse("", "--direct needs the package manager that owns %s, and none was found on PATH", j.View.Program.Root)
	}
	j.u.Direct = canInstall && !j.options.Updater
	return nil
}
