package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
)

// maxEvidence bounds one line of evidence.
const maxEvidence = 300

// nameCause is pure. What was measured comes before what was said, a fault before
// those that it brings about, and what only could be the cause comes last.
func nameCause(e evidence) cause.Diagnosis {
	for _, rule := range []func() *cause.Diagnosis{
		e.byHost, e.byHang, e.byTurns, e.byLostFiles, e.byDatabases, e.byDropIn, e.byDefinition,
		e.byConfig, e.byChecks, e.byPort, e.byPlugin, e.byLastStart, e.byChangedFiles, e.byExit, e.byRelease, e.blameDropIn, e.byManager,
	} {
		if d := rule(); d != nil {
			return *d
		}
	}
	d := cause.Diagnose(e.report.Failure(), e.install)
	d.Evidence = append(d.Evidence, e.lastWords()...)
	return d
}

func (e evidence) name(id cause.ID, lines ...string) *cause.Diagnosis {
	return new(cause.Named(id, e.install, slices.DeleteFunc(lines, func(line string) bool { return line == "" })...))
}

// withState puts first the step that takes the state back from the snapshot, if there is one.
func (e evidence) withState(d *cause.Diagnosis) *cause.Diagnosis {
	if e.snapshot.ID != "" {
		d.Lead(e.install.Address().Command("restore", "--state") + "  # from " + e.snapshot.Source() + "; it shows the changes and asks first")
	}
	return d
}

func (e evidence) byHost() *cause.Diagnosis {
	for _, id := range []cause.ID{cause.DiskFull, cause.NodeUnsupported} {
		if detail, present := e.report.Host.Shows(id); present {
			return e.name(id, detail)
		}
	}
	return nil
}

func (e evidence) byHang() *cause.Diagnosis {
	detail := e.report.Of(check.Gateway).Detail
	switch {
	case !e.report.IsDown():
	case e.isHung:
		return e.name(cause.GatewayHung, openclaw.ErrHung.Error())
	case strings.HasPrefix(detail, openclaw.ErrSlow.Error()):
		return e.name(cause.SlowStart, detail)
	}
	return nil
}

// byTurns goes by the turns' own errors.
func (e evidence) byTurns() *cause.Diagnosis {
	if !e.report.IsUnanswered() {
		return nil
	}
	said := e.report.Of(check.Turns).Detail
	d := cause.Diagnose(openclaw.Failure{Kind: openclaw.Unanswered, Error: said}, e.install)
	if d.Cause != cause.ModelAuth && cause.BlamesProvider(said) {
		return e.name(cause.TurnsFailing, said)
	}
	return cmp.Or(e.trust(d, ""), e.name(cause.TurnsFailing, said))
}

// byDropIn needs a service that systemd cannot run, or a death that nothing else explains.
func (e evidence) byDropIn() *cause.Diagnosis {
	s := e.service
	status, _ := strconv.Atoi(s.ExitStatus)
	const firstOfSystemd, badOption = 200, 9 // the statuses of a process that systemd could not set up, and of Node
	cannotRun := s.LoadState == "bad-setting" || s.GoneNode+s.GoneScript != "" || status >= firstOfSystemd || status == badOption
	if !cannotRun {
		return nil
	}
	return e.blameDropIn()
}

func (e evidence) blameDropIn() *cause.Diagnosis {
	if e.newDropIn == "" || !e.report.IsDown() || (!e.service.Died() && e.service.LoadState != "bad-setting") {
		return nil
	}
	d := e.name(cause.ServiceNotLoaded, e.newDropIn+" was written after the Gateway last worked")
	d.Summary, d.Who = "A drop-in keeps the Gateway's service from starting.", cause.Mixed
	d.Next = []string{"# Correct " + e.newDropIn + ", or move it away.", e.install.Address().Command("repair", "--restore")}
	return d
}

func (e evidence) byLostFiles() *cause.Diagnosis {
	if !e.report.IsBroken() && !e.report.Fails(check.PackageFiles) {
		return nil
	}
	var lines []string
	if detail, present := e.report.Host.Shows(cause.MissingModule); present {
		lines = append(lines, "package: "+detail)
	}
	if e.lostProgram != "" {
		lines = append(lines, e.lostProgram+" is gone")
	}
	if len(e.damage.Zeroed) > 0 {
		lines = append(lines, "filled with zeros: "+strings.Join(e.damage.Zeroed, ", "))
	}
	if len(lines) == 0 {
		return nil
	}
	if len(e.leftovers) > 0 {
		lines = append(lines, "an update left beside the package: "+strings.Join(e.leftovers, ", "))
	}
	return e.damagedCode(lines...)
}

// byChangedFiles comes late: the user may have patched the package long before something else broke.
func (e evidence) byChangedFiles() *cause.Diagnosis {
	switch {
	case !e.report.IsBroken():
	case e.damagedPackage != "":
		return e.damagedCode("not as in " + e.snapshot.Source() + ": " + e.damagedPackage)
	case len(e.damage.Changed) > 0 && !e.isNewRelease():
		return e.damagedCode(e.changedFiles())
	}
	return nil
}

func (e evidence) changedFiles() string {
	if len(e.damage.Changed) == 0 {
		return ""
	}
	return "not as the package's inventory lists: " + strings.Join(e.damage.Changed, ", ")
}

func (e evidence) damagedCode(lines ...string) *cause.Diagnosis {
	d := e.name(cause.MissingModule, lines...)
	d.Summary = "Files of OpenClaw's package are missing or damaged."
	return d
}

func (e evidence) byDatabases() *cause.Diagnosis {
	switch {
	case len(e.databases.Corrupt) > 0:
		return e.withState(e.name(cause.DatabaseCorrupt, e.databases.Corrupt...))
	case len(e.databases.TooNew) > 0:
		return e.withState(e.name(cause.SchemaNewer, e.databases.TooNew...))
	}
	return nil
}

func (e evidence) byDefinition() *cause.Diagnosis {
	switch s := e.service; {
	case !e.report.IsDown() && !e.report.Fails(check.Service):
	case !s.Defined && (s.Orphaned || e.lostService):
		return e.name(cause.ServiceNotLoaded, cmp.Or(s.Path, "the service's definition")+" is gone")
	case s.LoadState == "masked", s.LoadState == "bad-setting", s.LoadState == "error":
		return e.name(cause.ServiceNotLoaded, fmt.Sprintf("systemd does not load %s: %s", s.Name, s.LoadState))
	case s.GoneNode != "":
		return e.staleService(cause.NodeUnsupported, "The Gateway's service names a Node that is gone.", s.GoneNode)
	case s.GoneScript != "":
		return e.staleService(cause.MissingModule, "The Gateway's service names a script that is gone.", s.GoneScript)
	}
	return nil
}

// staleService needs no person: the rules before it have found the package whole, and a Node for it.
func (e evidence) staleService(id cause.ID, summary, gone string) *cause.Diagnosis {
	d := e.name(id, fmt.Sprintf("%s runs %s, which is gone", e.service.Name, gone))
	d.Summary, d.Who = summary, cause.Agent
	d.Next = e.name(cause.ServiceNotLoaded).Next
	return d
}

func (e evidence) byChecks() *cause.Diagnosis {
	slow := e.report
	// The quick checks have rules of their own.
	inWords := []check.Name{check.CLI, check.Doctor, check.Gateway, check.RPC, check.Plugins, check.Channels}
	slow.Checks = slices.DeleteFunc(slices.Clone(slow.Checks), func(c check.Check) bool {
		return !slices.Contains(inWords, c.Name)
	})
	return e.trust(cause.Diagnose(slow.Failure(), e.install), "")
}

func (e evidence) byLastStart() *cause.Diagnosis {
	for _, account := range e.lastStart {
		if d := e.trust(diagnoseStart(account, e.install), account.Source); d != nil {
			return d
		}
	}
	return nil
}

// trust returns a diagnosis made from text, unless it says little or what was measured says otherwise.
func (e evidence) trust(d cause.Diagnosis, source string) *cause.Diagnosis {
	if source != "" && len(d.Evidence) > 0 {
		d.Evidence[0] = source + ": " + d.Evidence[0]
	}
	switch {
	case !d.Cause.IsSpecific():
		return nil
	case d.Cause == cause.BadRelease && e.isNewRelease():
		return e.badRelease(append(d.Evidence, e.changedFiles())...)
	case d.Cause == cause.BadRelease && (len(e.damage.Changed) > 0 || (e.snapshot.ID != "" && !e.otherBuild)):
		return nil // this is not the code that was released, or that code has worked here
	case d.Cause == cause.MissingModule && e.isNewRelease() && e.report.Host.Files != nil:
		return e.badRelease(d.Evidence...) // it has all that it lists
	case d.Cause == cause.InvalidConfig && source != "" && e.isConfigMended():
		return e.awaitsStart()
	}
	return &d
}

// isConfigMended reports that a start's complaint is of a config which is no longer there.
func (e evidence) isConfigMended() bool {
	doctor := e.report.Of(check.Doctor).Status
	return e.configError == "" && (doctor == check.Pass || (doctor != check.Fail && e.savedSinceStart))
}

func (e evidence) awaitsStart() *cause.Diagnosis {
	d := e.name(cause.RestartUnhealthy, "its last start failed on the config, which has been changed since")
	d.Summary = "The Gateway has not been started since its config was changed."
	d.Next = []string{e.install.Address().Command("repair", "--restore") + "  # starts it", e.install.Address().OpenClaw("gateway", "restart")}
	return d
}

// byPort needs an answer: what holds the port in silence may be a proxy in front of the dead Gateway.
func (e evidence) byPort() *cause.Diagnosis {
	if detail, present := e.report.Host.Shows(cause.PortInUse); present && e.foreignAnswers {
		return e.name(cause.PortInUse, detail)
	}
	return nil
}

func (e evidence) byPlugin() *cause.Diagnosis {
	if len(e.plugins) == 0 {
		return nil
	}
	id := e.plugins[0]
	d := e.name(cause.PluginFailure, append([]string{"the Gateway's crash points at the plugin " + id}, e.lastWords()...)...)
	d.Summary = "The plugin " + id + " crashes the Gateway."
	d.Next = []string{
		e.install.Address().Command("repair", "--restore") + "  # puts the plugin back, or else disables it",
		e.install.Address().OpenClaw("plugins", "disable", "--", id) + "  # by hand, and then restart the Gateway",
	}
	return d
}

// byConfig comes before what OpenClaw says: it takes a config that does not parse for an empty one.
func (e evidence) byConfig() *cause.Diagnosis {
	if e.configError == "" || e.report.Of(check.Doctor).Status == check.Pass {
		return nil
	}
	return e.name(cause.InvalidConfig, e.configError)
}

func (e evidence) byExit() *cause.Diagnosis {
	s := e.service
	ended := fmt.Sprintf("%s ended with status %s", s.Name, s.ExitStatus)
	switch {
	case !s.Died():
	case s.Result == "oom-kill":
		return e.name(cause.OutOfMemory, s.Name+" was killed for want of memory")
	case s.ExitStatus == service.ExitCannotExec:
		return e.name(cause.MissingTool, ended+": its program could not be run")
	case s.ExitStatus == service.ExitBadConfig && e.isConfigMended():
		return e.awaitsStart()
	case s.ExitStatus == service.ExitBadConfig:
		return e.name(cause.InvalidConfig, append([]string{ended + ", OpenClaw's for a bad config"}, e.lastWords()...)...)
	}
	return nil
}

// isNewRelease reports a build that is known to have replaced another, and has never served.
func (e evidence) isNewRelease() bool { return e.unproven && (e.otherBuild || e.replaced != "") }

// byRelease needs a death: a new release that was never started, or was stopped, has shown nothing.
func (e evidence) byRelease() *cause.Diagnosis {
	died := e.report.Fails(check.CLI) || (e.report.IsDown() && (e.service.Died() || e.crashedInPackage))
	if isSuspect := e.isNewRelease() || (e.unproven && e.crashedInPackage); !died || !isSuspect {
		return nil
	}
	return e.badRelease(append(e.lastWords(), e.changedFiles())...)
}

func (e evidence) badRelease(lines ...string) *cause.Diagnosis {
	news := e.install.Version + " was installed lately, and has not been seen to serve"
	if e.replaced != "" {
		news = fmt.Sprintf("%s replaced %s, and has not been seen to serve", e.install.Version, e.replaced)
	}
	return e.name(cause.BadRelease, append([]string{news}, lines...)...)
}

// byManager says why nothing starts a Gateway that has no other fault.
func (e evidence) byManager() *cause.Diagnosis {
	switch s := e.service; {
	case !e.report.Fails(check.Gateway) || e.answers:
	case s.Defined && s.Unreachable != "":
		return e.name(cause.ServiceManagerUnavailable, s.Unreachable)
	case s.LoadState == "not-found":
		return e.name(cause.ServiceNotLoaded, fmt.Sprintf("%s has not loaded %s", s.Manager, s.Name))
	}
	return nil
}

// lastWords quotes the error that the Gateway died with, if there is one.
func (e evidence) lastWords() []string {
	for _, account := range e.lastStart {
		line := openclaw.Output{Stderr: []byte(account.Text)}.Complaint()
		if line, _, _ = strings.Cut(line, "\n"); isComplaint(strings.ToLower(line)) {
			return []string{account.Source + ": " + strings.ToValidUTF8(line[:min(len(line), maxEvidence)], "")}
		}
	}
	return nil
}
