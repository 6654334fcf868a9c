package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
)

// stallsMemory makes the collector keep the whole process under 64 MB.
const stallsMemory = 32 << 20

func (a *app) stallsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stalls [LOG...]",
		Short: "List the runs that the Gateway aborted, and whether they were still working",
		Long: "List the runs that the Gateway's watchdog aborted, each with its evidence and a verdict.\n" +
			"A log may be JSON or console output, plain or gzipped, or - for stdin.\nWith no log it reads the installation's own.",
		RunE: a.with(toRead, call.stalls),
	}
}

func (c call) stalls() error {
	logs := c.args
	if len(logs) == 0 {
		logs = stalls.Logs(c.in)
		if len(logs) == 0 {
			c.screen.Warn("this installation has no Gateway log, so nothing was read: name one, or - for stdin")
		}
	}
	debug.SetMemoryLimit(stallsMemory)
	var scanner stalls.Scanner
	var faults error
	for _, name := range logs {
		faults = errors.Join(faults, scanLog(c.cmd.Context(), &scanner, name))
	}
	aborts := scanner.Aborts(c.in.Redact)
	if c.cmd.Context().Err() != nil || faults != nil && len(aborts) == 0 {
		return faults
	}
	for i := range aborts {
		aborts[i] = aborts[i].Shown(c.cmd.Context(), c.in)
	}
	c.screen.JSON(abortList{aborts, stalls.Summarize(aborts), scanner.Truncated})
	c.screen.Aborts(aborts)
	if scanner.Truncated {
		c.screen.Warn(fmt.Sprintf("only the newest %d aborts are listed and counted: "+
			"pass less of the log for the others", stalls.MaxAborts))
	}
	if scanner.Unreadable > 0 {
		c.screen.Warn(fmt.Sprintf("watchdog lines skipped because they are cut short, reformatted or without a time: %d",
			scanner.Unreadable))
	}
	return faults
}

type abortList struct {
	Aborts    []stalls.Abort `json:"aborts"`
	Summary   []stalls.Group `json:"summary"`
	Truncated bool           `json:"truncated"`
}

func scanLog(ctx context.Context, scanner *stalls.Scanner, name string) error {
	f, err := openInput(name)
	if err != nil {
		return err
	}
	defer f.Close()
	written := time.Now()
	if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
		written = info.ModTime()
	}
	if err = scanner.Read(ctx, f, written); err != nil && ctx.Err() == nil {
		return inputError(name, "not read to its end: "+err.Error())
	}
	return err
}
