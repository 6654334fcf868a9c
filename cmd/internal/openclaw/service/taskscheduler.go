package service

import (
	"context"
	"errors"
	"fmt"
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
	command := []string{"cmd", "/d", "/c", "call", path}
	launcher := filepath.Join(o.StateDir, "gateway.vbs") // through which the task runs it without a window
	return []Definition{{Manager: TaskScheduler, Name: name, Path: path, Script: command, files: []string{launcher}}}
}

func (taskScheduler) parse(d *Definition, text, _ string) {
	for line := range strings.Lines(decodeScript(text).text) {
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
	s := decodeScript(text)
	return s.encode(scriptLine.ReplaceAllStringFunc(s.text, func(line string) string {
		return scriptQuoting.replaceWord(line, from, to)
	}))
}

func (taskScheduler) keepVariables(older, newer string) string {
	was, now := decodeScript(older), decodeScript(newer)
	if now.page == nil && now.header != "" { // its variables can be written only in its own page
		was.header, was.page = now.header, nil
	}
	return was.encode(swapBlocks(scriptVariables, "\n", "\n", was.text, now.text))
}

// state does not ask, as a task's stop looks like its failure.
func (taskScheduler) state(context.Context, Query, *Definition) State { return NoAnswer }

// disabledTask fits a task's own switch, and not that of a trigger. XML is the one form that no locale changes.
var disabledTask = lazyregexp.MustCompile(`(?s)<Settings>.*<Enabled>false</Enabled>.*</Settings>`)

func (taskScheduler) explain(ctx context.Context, query Query, r *Report) {
	r.NotAsked = "Task Scheduler does not say why a task ended"
	out, _ := query(ctx, "schtasks", "/Query", "/TN", r.Name, "/XML") // no answer shows no switch
	if disabledTask.MatchString(out.Stdout) {
		// OpenClaw's updater disables it while it works, and one that was killed leaves it so.
		r.NotAsked = fmt.Sprintf(`its task is disabled, and will not start at logon; to enable it: schtasks /Change /TN "%s" /ENABLE`, r.Name)
	}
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

// start fails for a task that is disabled or missing. The caller then runs the Script.
func (taskScheduler) start(ctx context.Context, h Host, d *Definition) error {
	return h.Run(ctx, "schtasks", "/Run", "/TN", d.Name)
}

func (taskScheduler) pid(context.Context, Query, *Definition) int { return 0 }
