package service

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/keeper"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

type taskScheduler struct{}

var (
	scriptLine      = lazyregexp.MustCompile(`.+`)
	scriptVariables = lazyregexp.MustCompile(`(?m)^set .*\n`)
	scriptQuoting   = quoting{
		word:     lazyregexp.MustCompile(`(?:"[^"]*"|[^\s"])+`),
		escape:   strings.NewReplacer("%", "%%"),
		unescape: strings.NewReplacer(`"`, ``),
	}
)

func (taskScheduler) candidates(o Owner) []Definition {
	name, path := "OpenClaw Gateway", filepath.Join(o.StateDir, "gateway.cmd")
	if o.Profile != "" {
		name += " (" + o.Profile + ")"
	}
	// With no task, the Startup folder runs the same script.
	script := []string{"cmd", "/d", "/c", "call", path}
	return []Definition{{Manager: TaskScheduler, Name: name, Path: path, Script: script}}
}

func (taskScheduler) parse(d *Definition, text, _ string) {
	for line := range strings.Lines(joinContinued.Replace(text)) {
		if entry, ok := strings.CutPrefix(strings.TrimSpace(line), "set "); ok {
			if quoted, ok := strings.CutPrefix(entry, `"`); ok {
				entry = strings.TrimSuffix(quoted, `"`)
			}
			d.Env = append(d.Env, strings.ReplaceAll(entry, "%%", "%"))
		} else if strings.Contains(entry, " gateway") {
			d.Args = scriptQuoting.words(entry)
		}
	}
}

func (taskScheduler) replacePath(text, from, to string) string {
	return scriptLine.ReplaceAllStringFunc(text, func(line string) string { return scriptQuoting.replaceWord(line, from, to) })
}

func (taskScheduler) keepVariables(older, newer string) string {
	return swapBlocks(scriptVariables, "\n", "\n", older, newer)
}

// state does not ask, as a task's stop looks like its failure.
func (taskScheduler) state(context.Context, Query, *Definition) State { return NoAnswer }

func (taskScheduler) explain(_ context.Context, _ Query, r *Report) {
	r.NotAsked = "Task Scheduler is not asked"
}

func (taskScheduler) lastFailure(context.Context, Query, *Definition, time.Time) string { return "" }

// stop turns to OpenClaw for a Gateway that is no task's: one from the Startup folder, or one that outlived its script.
func (taskScheduler) stop(ctx context.Context, h Host, d *Definition) error {
	isSilent := func() bool { return !h.Answers(ctx) }
	if d.lost && isSilent() {
		return nil
	}
	err := h.Run(ctx, "schtasks", "/End", "/TN", d.Name)
	if errors.Is(err, keeper.ErrUnproven) || isSilent() || (err == nil && osutil.Poll(ctx, AskLimit, isSilent)) {
		return err
	}
	return h.StopByCLI(ctx)
}

func (taskScheduler) start(ctx context.Context, h Host, d *Definition) error {
	return h.Run(ctx, "schtasks", "/Run", "/TN", d.Name)
}

func (taskScheduler) pid(context.Context, Query, *Definition) int { return 0 }
