package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon/liveness"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
)

// A Status says whether a finding needs attention.
type Status string

// A Note is worth knowing, but stops nothing that the user asked for.
const (
	OK      Status = "ok"
	Note    Status = "note"
	Problem Status = "problem"
)

// A Finding is one answer. All but an OK one have a Fix.
type Finding struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix"`
}

// CheckOptions are what the caller adds.
type CheckOptions struct {
	Selector openclaw.Selector // as it selected the installation
	Notify   bool              // send a test message
}

// A checker finds out whether a scheduled run will work.
type checker struct {
	Target // as the scheduled run sees it
	job    Job
	runs   liveness.Status
}

// Check finds out whether clawtriage will work unattended. It looks with the
// scheduled run's environment, not the caller's.
func Check(ctx context.Context, t Target, o CheckOptions) ([]Finding, error) {
	job, err := t.Installed()
	if err != nil {
		return nil, err
	}
	c := checker{Target: t, job: job, runs: liveness.Read(t.Home, t.In)}
	if other := t.scheduled(); other.In != t.In {
		entry := liveness.Read(t.Home, other.In)
		c.runs.Scheduler, c.runs.Scheduled = entry.Scheduler, entry.Scheduled
	}
	// A Windows task, or a watcher that setup did not start, is taken to share our environment.
	if job.Binary == "" && !c.runs.Watching && runtime.GOOS != "windows" {
		if job, err = NewJob(t.Home, t.In, nil); err != nil {
			return nil, err
		}
	}
	if job.Binary != "" {
		o.Selector.CLI = cmp.Or(job.flag("--openclaw"), o.Selector.CLI)
		env := job.Env.With("USER", t.In.Env.Get("USER")).With("LOGNAME", t.In.Env.Get("LOGNAME"))
		if c.In, err = openclaw.Select(o.Selector, env); err != nil {
			return nil, err
		}
	}
	findings := append([]Finding{c.installation(), c.schedule()}, homeFindings(ctx, t)...)
	findings = append(findings, identity(), c.proof(ctx))
	if Scheduler(c.runs.Scheduler) == Systemd {
		findings = append(findings, findingOf("lingering", "on", t.Lingering(ctx), "run loginctl enable-linger"))
	}
	findings = slices.Concat(findings, []Finding{c.snapshots()}, c.agents(ctx), c.notifiers(ctx, o.Notify))
	if c.Home.Config.Heartbeat.URL.Given() {
		const fix = "correct heartbeat.url, or see that the monitor can be reached"
		findings = append(findings, findingOf("heartbeat", "configured", liveness.HeartbeatFault(c.Home, c.In), fix))
	}
	findings = append(findings, c.updates()...)
	return findings, ctx.Err()
}

// findingOf is a Problem if there is a fault, and otherwise OK with detail.
func findingOf(name, detail string, fault error, fix string) Finding {
	if fault != nil {
		return Finding{name, Problem, fault.Error(), fix}
	}
	return Finding{name, OK, detail, ""}
}

func (c checker) installation() Finding {
	const name = "installation"
	program := Locate(c.Home, c.In)
	if _, err := os.Stat(c.In.StateDir); err != nil {
		return Finding{name, Problem, "OpenClaw's state folder was not found: " + err.Error(),
			"select it with --state-dir or --profile"}
	}
	if _, err := os.Stat(program.CLI); err != nil {
		return Finding{name, Problem, "no openclaw program was found for " + c.In.StateDir,
			"run " + c.In.Command("setup", "--openclaw", "PATH") + ", or set openclaw.path"}
	}
	if len(program.Nodes) == 0 {
		return Finding{name, Problem, "no Node was found for " + program.CLI,
			"put node on PATH and run " + c.In.Command("setup") + " again, or set openclaw.node"}
	}
	version := cmp.Or(program.Package().Version, "unknown")
	return Finding{name, OK, fmt.Sprintf("%s, version %s, at %s", c.In.StateDir, version, program.CLI), ""}
}

func (c checker) schedule() Finding {
	const name = "schedule"
	runs, last := c.runs, "it has never run"
	if !runs.LastRun.IsZero() {
		last = "it last ran " + humanize.Time(runs.LastRun)
	}
	if _, err := os.Stat(c.job.Binary); c.job.Binary != "" && err != nil {
		return Finding{name, Problem, c.job.Binary + " is gone; " + last, "run " + c.In.Command("setup") + " again"}
	}
	look := "see that the cron daemon runs and that crontab -l has the line"
	switch Scheduler(runs.Scheduler) {
	case Systemd:
		look = "read journalctl --user -u 'clawtriage-*'"
	case Launchd:
		look = "read watch.log in " + c.Home.InstallationDir(c.In)
	case TaskScheduler:
		look = "run Get-ScheduledTask clawtriage-* | Get-ScheduledTaskInfo"
	}
	switch {
	case runs.Watching:
		return Finding{name, OK, "watch is running", ""}
	case runs.Stopped():
		return Finding{name, Problem, "the scheduled run has stopped; " + last,
			look + ", or run " + c.In.Command("setup") + " again"}
	case runs.Running():
		return Finding{name, OK, last, ""}
	case runs.Scheduled > 0:
		return Finding{name, Note, runs.Scheduler + " has not run it yet", "check again in two minutes; if it stays so, " + look}
	}
	return Finding{name, Problem, "no regular runs have been seen; " + last, "run " + c.In.Command("setup")}
}

func identity() Finding {
	self, err := boot.Self()
	if err == nil && self.BootID == "" {
		err = errors.New("this system gives no boot ID")
	}
	return findingOf("boot identity", "boot "+self.BootID+" of "+self.Hostname, err,
		"let clawtriage read "+systemFacts()+"; without a boot ID, no claim can be reclaimed")
}

// systemFacts names where this system tells of its boot and its processes.
func systemFacts() string {
	return cmp.Or(map[string]string{"windows": "the registry and the list of processes", "darwin": "sysctl"}[runtime.GOOS], "/proc")
}

// proof runs a real process under the keeper, to see how well its end can be proven.
func (c checker) proof(ctx context.Context) Finding {
	const name = "cleanup proof"
	binary, err := os.Executable()
	var result keeper.Result
	if err == nil {
		result, err = keeper.Run(ctx, nil, keeper.Spec{Path: binary, Args: []string{"--version"}, Grace: time.Second})
	}
	if result.Proof == claims.ProofWeak && c.Home.Config.Claims.RequireProof {
		return Finding{name, Problem, "weak, so every repair will end fenced", "turn claims.requireProof off"}
	}
	return findingOf(name, string(result.Proof), err, "let clawtriage start itself as a child and read "+systemFacts())
}

func (c checker) notifiers(ctx context.Context, send bool) (findings []Finding) {
	detail, none := "configured; test it with --notify", Note
	if send {
		detail, none = "a test message was sent", Problem
	}
	for _, probe := range notify.Check(ctx, c.Home, c.In, send) {
		f := Finding{"notifier " + probe.Name, OK, detail, ""}
		if probe.Remark != "" {
			f.Detail += "; " + probe.Remark
		}
		if probe.Problem != "" {
			f.Status, f.Detail, f.Fix = Problem, probe.Problem, probe.Fix
		}
		findings = append(findings, f)
	}
	if findings == nil {
		return []Finding{{"notifiers", none, "none is configured, so no alert will reach you",
			"add a notify section to " + c.Home.Path("config.json5")}}
	}
	return findings
}
