package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/service"
)

// The checks that only RunQuick makes.
const (
	PackageFiles Name = "package"
	Config       Name = "config"
	Database     Name = "database"
	Service      Name = "service"
	DiskSpace    Name = "disk"
)

// RunQuick makes the checks that start no Node. Of the request it reads In, Program, Gateway, Channels and Turns.
func RunQuick(ctx context.Context, req Request) Report {
	c := &checker{Request: req, cli: req.In.Unchecked(req.Program)}
	c.report.Time = time.Now().UTC()
	var managed service.Report
	var gateway openclaw.GatewayStatus
	var wg sync.WaitGroup
	wg.Go(func() { c.report.Host.Files = inspectFiles(ctx, req.In, req.Program) })
	wg.Go(func() { managed = c.cli.InspectService(ctx) })
	wg.Go(func() { gateway = req.In.Gateway().Status(ctx) })
	c.report.Version = req.In.Excerpt(req.Program.Package().Version, 64)
	databases := InspectDatabases(ctx, req.In, req.Program, false)
	wg.Wait()

	c.judgePackage()
	c.judgeConfig(gateway)
	c.judgeDatabases(databases)
	c.judgeService(managed, gateway)
	c.judgeGateway(gateway)
	c.checkTurns(ctx)
	c.judgeDisks(ctx)
	return c.report
}

func (c *checker) judgePackage() {
	switch files := c.report.Host.Files; {
	case c.Program.CLI == "":
		c.add(PackageFiles, Unknown, "openclaw was not found; name it with --openclaw PATH")
	case files == nil:
		c.add(PackageFiles, Unknown, "no package.json could be read for "+c.Program.CLI)
	case files.MissingCount > 0:
		c.add(PackageFiles, Fail, files.line().Text)
	case gone(c.Program.CLI):
		c.add(PackageFiles, Fail, "missing "+c.Program.CLI)
	default:
		c.add(PackageFiles, Pass, c.report.Version+": "+files.line().Text)
	}
}

func (c *checker) judgeConfig(gateway openclaw.GatewayStatus) {
	switch err := c.In.Config().Err; {
	case c.In.Missing() != "":
		c.add(Config, Unknown, c.In.Missing())
	case gone(c.In.ConfigPath):
		c.add(Config, Skipped, "there is no "+c.In.ConfigPath)
	case err == nil:
		c.add(Config, Pass, c.In.ConfigPath+" parses")
	case gateway.Down == nil: // it may be half saved, and the Gateway still has the last good one
		c.add(Config, Unknown, err.Error())
	default:
		c.add(Config, Fail, err.Error())
	}
}

func (c *checker) judgeDatabases(d Databases) {
	switch faults := slices.Concat(d.Corrupt, d.TooNew); {
	case len(faults) > 0:
		c.add(Database, Fail, strings.Join(faults, "; "))
	case len(d.Unreadable) > 0:
		c.add(Database, Unknown, d.Unreadable[0])
	case d.Count == 0:
		c.add(Database, Skipped, "there is none yet")
	default:
		c.add(Database, Pass, plural(d.Count, "database")+" opened, and no schema is too new")
	}
}

func (c *checker) judgeService(s service.Report, gateway openclaw.GatewayStatus) {
	switch goneProgram := cmp.Or(s.GoneNode, s.GoneScript); {
	case s.Orphaned:
		c.add(Service, Fail, s.Path+" is gone")
	case !s.Defined:
		c.add(Service, Skipped, "OpenClaw has no service of its own")
	case goneProgram != "":
		c.add(Service, Fail, fmt.Sprintf("%s runs %s, which is gone", s.Name, goneProgram))
	case s.State == service.Running:
		c.add(Service, Pass, s.Name+" is running")
	case s.NotAsked != "":
		c.add(Service, Skipped, s.NotAsked)
	case s.State == service.NoAnswer:
		c.add(Service, Unknown, cmp.Or(s.Unreachable, string(s.Manager)+" did not answer"))
	case s.Died() && s.ExitStatus != "":
		c.add(Service, Fail, fmt.Sprintf("%s has failed, with status %s", s.Name, s.ExitStatus))
	case s.Died():
		c.add(Service, Fail, s.Name+" has failed")
	case gateway.Down == nil:
		c.add(Service, Skipped, s.Name+" is stopped, and the Gateway runs without it")
	case c.Gateway.Running:
		c.add(Service, Fail, s.Name+" is "+string(s.State))
	default:
		c.add(Service, Skipped, s.Name+" is "+string(s.State))
	}
}

func (c *checker) judgeGateway(g openclaw.GatewayStatus) {
	switch installed := c.report.Version; {
	case g.Down != nil && !c.Gateway.Running:
		c.add(Gateway, Skipped, c.Gateway.Why)
		c.report.Stopped = c.Gateway.Stopped
	case g.Down != nil:
		c.add(Gateway, Fail, g.Down.Error())
	case installed != "" && g.Version != "" && g.Version != installed:
		c.add(Gateway, Fail, versionMismatch(g.Version, installed))
	default:
		c.passGateway(g)
	}
}

func (c *checker) judgeDisks(ctx context.Context) {
	disks := inspectDisks(ctx, c.In, c.Program)
	c.report.Host.Disks = disks
	if i := slices.IndexFunc(disks, Disk.full); i >= 0 {
		c.add(DiskSpace, Fail, disks[i].line().Text)
	} else if len(disks) == 0 {
		c.add(DiskSpace, Skipped, "no disk could be measured")
	} else {
		least := slices.MinFunc(disks, func(a, b Disk) int { return cmp.Compare(a.FreeBytes, b.FreeBytes) })
		c.add(DiskSpace, Pass, "at least "+humanize.IBytes(least.FreeBytes)+" free")
	}
}

// Merge adds the checks of Run to those of RunQuick. Where both made a check the
// later one stands, unless it was skipped.
func (r Report) Merge(slow Report) Report {
	checks := slices.Clone(r.Checks)
	for _, c := range slow.Checks {
		if i := slices.IndexFunc(checks, func(old Check) bool { return old.Name == c.Name }); i < 0 {
			checks = append(checks, c)
		} else if c.Status != Skipped {
			checks[i] = c
		}
	}
	slow.Checks, slow.Stopped = checks, r.Stopped
	return slow
}
