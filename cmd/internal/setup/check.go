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

// This file asks whether clawtriage will work with nobody there. It
// looks with the scheduled run's environment, not the caller's.

// A Status is how a finding stands.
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
	Stores   error             // the stores' faults
	Notify   bool              // send a test message
}

type survey struct {
	Target // as the scheduled run sees it
	job    Job
	pulse  liveness.Status
}

// Check returns every finding.
func Check(ctx context.Context, t Target, o CheckOptions) ([]Finding, error) {
	job, err := t.Installed()
	if err != nil {
		return nil, err
	}
	s := survey{Target: t, job: job, pulse: liveness.Read(t.Home, t.In)}
	// A Windows task, or a watcher that setup did not start, is taken to share our environment.
	if job.Binary == "" && !s.pulse.Watching && runtime.GOOS != "windows" {
		if job, err = NewJob(t.Home, t.In, nil); err != nil {
			return nil, err
		}
	}
	if job.Binary != "" {
		o.Selector.CLI = cmp.Or(s.flag("--openclaw"), o.Selector.CLI)
		env := job.Env.With("USER", t.In.Env.Get("USER")).With("LOGNAME", t.In.Env.Get("LOGNAME"))
		if s.In, err = openclaw.Select(o.Selector, env); err != nil {
			return nil, err
		}
	}
	findings := slices.Concat([]Finding{
		s.installation(), s.schedule(),
		judge("stores", s.Home.Dir, o.Stores, "see clawtriage debug check"),
		identity(), s.proof(ctx),
	}, lingering(ctx, t, s.pulse), s.repairers(ctx), s.notifiers(ctx, o.Notify), s.heartbeat())
	return findings, ctx.Err()
}

// flag returns the value that the installed job gives name, or "".
func (s survey) flag(name string) string {
	if i := slices.Index(s.job.Flags, name); i >= 0 && i+1 < len(s.job.Flags) {
		return s.job.Flags[i+1]
	}
	return ""
}

func judge(name, detail string, fault error, fix string) Finding {
	if fault != nil {
		return Finding{name, Problem, fault.Error(), fix}
	}
	return Finding{name, OK, detail, ""}
}

func (s survey) installation() Finding {
	const name = "installation"
	program := Locate(s.Home, s.In)
	if _, err := os.Stat(s.In.StateDir); err != nil {
		return Finding{name, Problem, "OpenClaw's state folder was not found: " + err.Error(), "select it with --state-dir or --profile"}
	}
	if _, err := os.Stat(program.CLI); err != nil {
		return Finding{name, Problem, "no openclaw program was found for " + s.In.StateDir, "run clawtriage setup --openclaw PATH, or set openclaw.path"}
	}
	if len(program.Nodes) == 0 {
		return Finding{name, Problem, "no Node was found for " + program.CLI, "put node on PATH and run clawtriage setup again, or set openclaw.node"}
	}
	return Finding{name, OK, fmt.Sprintf("%s, version %s, at %s", s.In.StateDir, cmp.Or(program.Package().Version, "unknown"), program.CLI), ""}
}

func (s survey) schedule() Finding {
	const name = "schedule"
	p, last := s.pulse, "it has never run"
	if !p.LastRun.IsZero() {
		last = "it last ran " + humanize.Time(p.LastRun)
	}
	if _, err := os.Stat(s.job.Binary); s.job.Binary != "" && err != nil {
		return Finding{name, Problem, s.job.Binary + " is gone; " + last, "run clawtriage setup again"}
	}
	look := map[Scheduler]string{
		Systemd: "read journalctl --user -u 'clawtriage-*'",
		Launchd: "read watch.log in " + s.Home.InstallationDir(s.In),
	}[Scheduler(p.Scheduler)]
	look = cmp.Or(look, "see that the cron daemon runs and that crontab -l has the line")
	switch {
	case p.Watching:
		return Finding{name, OK, "watch is running", ""}
	case p.Stopped():
		return Finding{name, Problem, "the scheduled run has stopped; " + last, look + ", or run clawtriage setup again"}
	case p.Running():
		return Finding{name, OK, last, ""}
	case p.Scheduled > 0:
		return Finding{name, Note, p.Scheduler + " has not run it yet", "check again in five minutes; if it stays so, " + look}
	}
	return Finding{name, Problem, "no regular runs have been seen; " + last, "run clawtriage setup"}
}

func identity() Finding {
	self, err := boot.Self()
	if err == nil && self.BootID == "" {
		err = errors.New("this system gives no boot ID")
	}
	return judge("boot identity", "boot "+self.BootID+" of "+self.Hostname, err, "make /proc readable; without a boot ID, no claim can be reclaimed")
}

// proof keeps a real process, to see what grade its receipt earns.
func (s survey) proof(ctx context.Context) Finding {
	const name = "cleanup proof"
	binary, err := os.Executable()
	var result keeper.Result
	if err == nil {
		result, err = keeper.Run(ctx, nil, keeper.Spec{Path: binary, Args: []string{"--version"}, Grace: time.Second})
	}
	if result.Proof == claims.ProofWeak && s.Home.Config.Claims.RequireProof {
		return Finding{name, Problem, "weak, so every repair will end fenced", "turn claims.requireProof off"}
	}
	return judge(name, string(result.Proof), err, "let clawtriage start itself as a child and read /proc")
}

func lingering(ctx context.Context, t Target, p liveness.Status) []Finding {
	if Scheduler(p.Scheduler) != Systemd {
		return nil
	}
	return []Finding{judge("lingering", "on", t.Lingering(ctx), "run loginctl enable-linger")}
}

func (s survey) notifiers(ctx context.Context, send bool) (findings []Finding) {
	detail, none := "configured; test it with --notify", Note
	if send {
		detail, none = "a test message was sent", Problem
	}
	for _, probe := range notify.Check(ctx, s.Home, s.In, send) {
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
		return []Finding{{"notifiers", none, "none is configured, so no alert will reach you", "add a notify section to " + s.Home.Path("config.json5")}}
	}
	return findings
}

func (s survey) heartbeat() []Finding {
	if !s.Home.Config.Heartbeat.URL.Given() {
		return nil
	}
	return []Finding{judge("heartbeat", "configured", liveness.HeartbeatFault(s.Home, s.In), "correct heartbeat.url, or see that the monitor can be reached")}
}
