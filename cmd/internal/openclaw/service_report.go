package openclaw

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"
)

// Exit statuses of a service that say why it failed.
const (
	ExitBadConfig  = "78"  // OpenClaw's own
	ExitCannotExec = "203" // systemd's
)

// A ServiceReport is the Gateway's service as its files and its manager show it. Its text is not yet redacted.
type ServiceReport struct {
	// Name and Path are those that the service has or would have. Both are "" if something else runs the Gateway.
	Name, Path string
	Manager    ServiceManager
	Defined    bool
	// Orphaned means that the definition is gone, and the link that enables it is not.
	Orphaned bool
	// GoneNode and GoneScript are what the definition runs, if that no longer exists.
	GoneNode, GoneScript string

	State ServiceState
	// The rest is asked of systemd, and only of a service that does not run.
	LoadState   string // "loaded", "not-found", "masked", "bad-setting"
	Result      string // "exit-code", "oom-kill", "start-limit-hit"
	ExitStatus  string
	Unreachable string // what systemctl said in place of an answer
}

// Died reports a service whose process ended without being told to.
func (r ServiceReport) Died() bool { return r.State == Restarting || r.State == GivenUp }

// Crashed reports a Gateway that died, and not with the status by which OpenClaw asks for Doctor.
func (r ServiceReport) Crashed() bool {
	return r.Died() && !slices.Contains([]string{"", "0", ExitBadConfig, ExitCannotExec}, r.ExitStatus)
}

// InspectService needs no working openclaw, and changes nothing.
func (c CLI) InspectService(ctx context.Context) ServiceReport {
	r := ServiceReport{State: NoAnswer}
	s := c.In.presentOrLostService()
	if s == nil {
		return r
	}
	r.Name, r.Path, r.Manager, r.Defined = s.Name, s.Path, s.Manager, c.In.Service() != nil
	r.Orphaned = !r.Defined && present(s.EnableLink())
	r.GoneNode, r.GoneScript = s.Gone()
	if r.State = c.ServiceState(ctx); r.State == Running || s.Manager != Systemd {
		return r
	}
	out, err := c.query(ctx, "systemctl", "--user", "show", "--property=LoadState,Result,ExecMainStatus", s.Name)
	if err == nil && out.ExitCode != 0 && r.State == NoAnswer {
		r.Unreachable = out.Complaint()
	}
	said := parseDotenv(string(out.Stdout))
	r.LoadState, r.Result, r.ExitStatus = said["LoadState"], said["Result"], said["ExecMainStatus"]
	return r
}

// presentOrLostService is nil if OpenClaw's own service is not what runs this Gateway.
func (in *Installation) presentOrLostService() *Service {
	switch {
	case in.Commands().IsSet():
		return nil
	case in.Service() != nil:
		return in.Service()
	case in.ExternallySupervised():
		return nil
	}
	return in.lostService()
}

// query runs a program on PATH that only reads.
func (c CLI) query(ctx context.Context, name string, args ...string) (Output, error) {
	path := c.LookPath(name)
	if path == "" {
		return Output{}, errors.New(name + " was not found on PATH")
	}
	return c.Exec(ctx, nil, askLimit, time.Second, append([]string{path}, args...))
}

// stderrFile is where the service's errors go, or "" if to the journal.
func (s *Service) stderrFile() string {
	if info, err := os.Stat(s.stderr); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return s.stderr
}

// outputFile reads systemd's StandardError= or StandardOutput=.
func outputFile(setting string) string {
	if kind, path, _ := strings.Cut(setting, ":"); kind == "file" || kind == "append" || kind == "truncate" {
		return path
	}
	return ""
}
