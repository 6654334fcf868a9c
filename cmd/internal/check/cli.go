package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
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

// start finds a Node that starts the CLI. It returns the CLI with that Node, the
// check's result and the version printed.
func start(ctx context.Context, in *openclaw.Installation, program openclaw.Program, limit time.Duration) (openclaw.CLI, Check, string) {
	nodes := program.Nodes
	if len(nodes) == 0 {
		nodes = []string{""}
	}
	var best openclaw.CLI
	var first Check
	for i, node := range nodes {
		cli := openclaw.CLI{In: in, Program: program, Node: node}
		out, err := cli.Run(ctx, min(limit, startLimit), "--version")
		result := judgeStart(cli, out, err)
		if result.Status != Fail {
			return cli, result, out.Version()
		}
		if i == 0 {
			best, first = cli, result
		}
	}
	return best, first, ""
}

func judgeStart(cli openclaw.CLI, out openclaw.Output, err error) Check {
	result := func(status Status, detail string) Check { return Check{Name: CLI, Status: status, Detail: detail} }
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOEXEC):
		return result(Fail, "openclaw cannot be started: "+err.Error())
	case err != nil:
		return result(Unknown, "openclaw --version: "+err.Error())
	case out.ExitCode == exitCommandNotFound && cli.Node == "":
		return result(Unknown, "Node was not found; name it with openclaw.node in the config: "+out.Complaint())
	case out.ExitCode != 0 || out.Signal != "":
		return result(Fail, out.Complaint())
	}
	return result(Pass, cmp.Or(strings.TrimSpace(string(out.Stdout)), "it starts"))
}

// checkCLI runs the CLI and Doctor checks together, because --version succeeds
// with half the package missing and only lint shows that the CLI cannot load.
func (c *checker) checkCLI(ctx context.Context) {
	cli, started, version := start(ctx, c.In, c.Program, c.Limit)
	c.cli, c.report.Version = cli, cmp.Or(version, c.report.Version)
	if _, err := os.Stat(cli.Node); err == nil {
		if out, err := cli.Exec(ctx, nil, min(c.Limit, startLimit), time.Second, []string{cli.Node, "--version"}); err == nil {
			c.report.NodeVersion = out.Version()
		}
	}
	if started.Status != Pass {
		c.add(CLI, started.Status, started.Detail)
		c.add(Doctor, Unknown, "not run: the CLI did not start")
		return
	}

	out, err := cli.Run(ctx, c.Limit, "doctor", "--lint", "--json")
	findings, ran := out.Findings()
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
	faults, err := c.cli.PluginFaults(ctx, c.Limit, c.report.Of(Gateway).Status == Pass)
	switch {
	case err != nil:
		c.add(Plugins, Unknown, err.Error())
	case len(faults) > 0:
		c.add(Plugins, Fail, "plugin-errors: "+strings.Join(faults, "; "))
	default:
		c.add(Plugins, Pass, "no plugin reports an error")
	}
}
