package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

const (
	// startLimit is for commands that load next to nothing.
	startLimit = 30 * time.Second
	// maxFindings bounds what is kept of Doctor's report.
	maxFindings = 100

	exitLintCouldNotRun = 2
	exitCommandNotFound = 127
)

// A launch is an attempt to start the CLI with one Node.
type launch struct {
	cli                  openclaw.CLI
	started              Check
	version, nodeVersion string
	// lint waits for Doctor. It is nil unless the CLI started.
	lint func() (openclaw.Output, error)
}

// launch finds a Node that starts the CLI, or else reports on the best one.
func (c *checker) launch(ctx context.Context) launch {
	nodes := c.Program.Nodes
	if len(nodes) == 0 {
		nodes = []string{""}
	}
	var first launch
	for i, node := range nodes {
		l := c.launchWith(ctx, node)
		if l.started.Status != Fail {
			return l
		}
		if i == 0 {
			first = l
		}
	}
	return first
}

// launchWith starts lint at once, and cancels it if --version does not pass.
func (c *checker) launchWith(ctx context.Context, node string) launch {
	cli, limit := openclaw.CLI{In: c.In, Program: c.Program, Node: node}, max(min(c.Limit, startLimit), c.Limit/4)
	lintCtx, cancelLint := context.WithCancel(ctx)
	lint := sync.OnceValues(func() (openclaw.Output, error) {
		defer cancelLint()
		out, err := cli.Run(lintCtx, c.Limit, "doctor", "--lint", "--json")
		if err == nil && openclaw.LacksOption(string(out.Stderr)) {
			return cli.Run(lintCtx, c.Limit, "config", "validate", "--json")
		}
		return out, err
	})
	if !c.report.Quick {
		go lint() //nolint:errcheck // a later call collects the result
	}

	l := launch{cli: cli, lint: lint}
	var wg sync.WaitGroup
	if _, err := os.Stat(node); err == nil {
		wg.Go(func() {
			if out, err := cli.Exec(ctx, nil, limit, time.Second, []string{node, "--version"}); err == nil {
				l.nodeVersion = out.Version()
			}
		})
	}
	out, err := cli.Run(ctx, limit, "--version")
	wg.Wait()
	l.started = judgeStart(cli, out, err)
	if l.started.Status == Pass {
		l.version = out.Version()
	} else {
		cancelLint()
		_, _ = lint()
		l.lint = nil
	}
	return l
}

func judgeStart(cli openclaw.CLI, out openclaw.Output, err error) Check {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOEXEC):
		return Check{CLI, Fail, "openclaw cannot be started: " + err.Error()}
	case err != nil:
		return Check{CLI, Unknown, "openclaw --version: " + err.Error()}
	case out.ExitCode == exitCommandNotFound && cli.Node == "":
		return Check{CLI, Unknown, "Node was not found; name it with openclaw.node in the config: " + out.Complaint()}
	case out.ExitCode != 0 || out.Signal != "":
		return Check{CLI, Fail, out.Complaint()}
	}
	return Check{CLI, Pass, cmp.Or(strings.TrimSpace(string(out.Stdout)), "it starts")}
}

// checkCLI runs the CLI and Doctor checks together, because --version succeeds
// with half the package missing and only lint shows that the CLI cannot load.
func (c *checker) checkCLI(l launch) {
	started := l.started
	if started.Status != Pass {
		c.add(CLI, started.Status, started.Detail)
		c.add(Doctor, Unknown, "not run: the CLI did not start")
		return
	}

	out, err := l.lint()
	findings, ran := out.Findings()
	if !ran {
		findings, ran = out.ConfigFindings()
	}
	if err == nil && !ran && out.Signal == "" && out.ExitCode != 0 && out.ExitCode != exitLintCouldNotRun {
		c.add(CLI, Fail, out.Complaint())
		c.add(Doctor, Unknown, "not run: the CLI cannot load")
		return
	}
	c.add(CLI, Pass, started.Detail)
	switch {
	case err != nil:
		c.add(Doctor, Unknown, "openclaw doctor --lint: "+err.Error())
	case !ran:
		c.add(Doctor, Unknown, "openclaw doctor --lint gave no report: "+out.Complaint())
	default:
		c.recordFindings(findings)
	}
}

func (c *checker) recordFindings(findings []openclaw.Finding) {
	for i, f := range findings {
		if f.Severity == openclaw.SeverityError && slices.Contains(c.Tolerated, f.CheckID) {
			findings[i].Severity = openclaw.SeverityWarning
		}
	}
	slices.SortStableFunc(findings, openclaw.Finding.Compare)
	for _, f := range findings[:min(len(findings), maxFindings)] {
		for _, text := range []*string{&f.CheckID, (*string)(&f.Severity), &f.Message, &f.Path, &f.FixHint} {
			*text = c.In.Excerpt(*text, maxDetail)
		}
		c.report.Findings = append(c.report.Findings, f)
	}
	errs, warnings := c.report.Count(openclaw.SeverityError), c.report.Count(openclaw.SeverityWarning)
	counts := plural(errs, "error") + ", " + plural(warnings, "warning")
	if errs == 0 {
		c.add(Doctor, Pass, counts)
		return
	}
	c.add(Doctor, Fail, counts+"; first: "+c.report.Findings[0].String())
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// checkPlugins asks the Gateway if it runs, since only it loads plugins for real.
func (c *checker) checkPlugins(ctx context.Context) {
	if c.report.Of(CLI).Status != Pass {
		return
	}
	var faults []string
	var err error
	if c.report.Of(Gateway).Status == Pass {
		faults, err = c.health().PluginFaults()
	} else {
		faults, err = c.cli.PluginFaults(ctx, c.Limit)
	}
	switch {
	case err != nil && openclaw.LacksOption(err.Error()):
		c.add(Plugins, Skipped, "this release reports on its plugins only while the Gateway runs")
	case err != nil:
		c.add(Plugins, Unknown, err.Error())
	case len(faults) > 0:
		c.add(Plugins, Fail, "plugin-errors: "+strings.Join(faults, "; "))
	default:
		c.add(Plugins, Pass, "no plugin reports an error")
	}
}
