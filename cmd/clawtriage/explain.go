package main

import (
	"errors"
	"io/fs"
	"math"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/cli/display"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/pasted"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explain [FILE...]",
		Short: "Name the cause of a failure from its output, log or report, offline",
		Long: "Name the cause of a failure, with the evidence and the next steps. Give it terminal output, a log, a report,\n" +
			"a failure artifact or a diagnostics zip. Several files get one answer. With - or no file it reads stdin.",
		Args: arguments(0, math.MaxInt),
		RunE: a.with(toRead, call.explain),
	}
}

func (c call) explain() error {
	sources, err := c.readSources()
	if err != nil {
		return err
	}
	view, err := intake.Look(c.home, c.in)
	if err != nil {
		c.screen.Warn(err.Error())
	}
	snapshots, _ := snapshot.Open(c.home, c.in).List() // one that cannot be read is no way back
	install := view.Install("")                        // which the next steps must fit
	install.Snapshot = len(snapshots) > 0
	d := cause.Explain(sources, install)
	d.Evidence, d.Next = display.List(d.Evidence), display.List(d.Next)
	c.screen.JSON(d)
	c.screen.Diagnosis(d)
	return nil
}

// readSources reads and redacts the files. One that is empty or binary is only a warning, if another has text.
func (c call) readSources() (sources []cause.Source, err error) {
	names := c.args
	if len(names) == 0 {
		names = []string{"-"}
	}
	var skipped []error
	for _, name := range names {
		found, err := readPasted(c.in, name)
		if _, named := errors.AsType[*fs.PathError](err); named {
			return nil, err
		}
		if errors.Is(err, pasted.ErrEmpty) || errors.Is(err, pasted.ErrBinary) {
			skipped = append(skipped, inputError(name, err.Error()))
		} else if err != nil {
			return nil, inputError(name, c.in.Excerpt(err.Error(), 300))
		}
		sources = append(sources, found...)
	}
	if len(sources) == 0 {
		return nil, errors.Join(skipped...)
	}
	for _, err := range skipped {
		c.screen.Warn(err.Error())
	}
	return sources, nil
}

func readPasted(in *openclaw.Installation, name string) ([]cause.Source, error) {
	f, err := openInput(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return pasted.Read(f, in.Redactor())
}

// readFailure reads and redacts the failure artifact that the user named.
func readFailure(in *openclaw.Installation, name string) (failure openclaw.Failure, err error) {
	f, err := openInput(name)
	if err != nil {
		return failure, err
	}
	defer f.Close()
	text, err := osutil.ReadAllText(f, openclaw.MaxArtifact)
	if _, tooLarge := errors.AsType[*osutil.TooLargeError](err); tooLarge {
		return failure, inputError(name, err.Error())
	} else if err != nil {
		return failure, err
	}
	if failure, err = openclaw.ParseFailure(text); err != nil {
		return failure, inputError(name, in.Excerpt(err.Error(), 300))
	}
	failure.Rewrite(in.Redact)
	return failure, nil
}
