package setup

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// schtasks runs once, or update, as a Windows task of the user's. Such a task
// inherits the user's variables, so flags pin the installation.
type schtasks struct{ slot }

// The defaults would skip a run on battery, and end one after three days.
// conhost gives the program a console with no window.
const taskFormat = `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    %s
  </Triggers>
  <Principals>
    <Principal id="Author">
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions Context="Author">
    <Exec>
      <Command>%%SystemRoot%%\System32\conhost.exe</Command>
      <Arguments>--headless %s</Arguments>
    </Exec>
  </Actions>
</Task>
`

func (t schtasks) where() string { return "the task " + t.name() + " in Task Scheduler" }

// definition is kept while the task exists, since schtasks words its answers in the user's language.
func (t schtasks) definition() string { return t.file(t.name() + ".xml") }

func (t schtasks) text(job Job) (string, error) {
	argv := append(t.argv(job, "once"), "--state-dir", job.stateDir())
	for i, arg := range argv {
		if strings.ContainsAny(arg, `%"`) {
			return "", fmt.Errorf("a Windows task would misread %q: use a path without %% and quotes", arg)
		}
		if strings.Contains(arg, " ") {
			// Backslashes before the closing quote must be doubled.
			argv[i] = `"` + arg + arg[len(strings.TrimRight(arg, `\`)):] + `"`
		}
	}
	return fmt.Sprintf(taskFormat, t.trigger(job), html.EscapeString(strings.Join(argv, " "))), nil
}

func (t schtasks) trigger(job Job) string {
	start := fmt.Sprintf("<StartBoundary>2026-01-01T%02d:%02d:00</StartBoundary>", updateHour, updateMinute)
	schedule := "<ScheduleByDay><DaysInterval>1</DaysInterval></ScheduleByDay>"
	switch {
	case !t.updates:
		return fmt.Sprintf("<TimeTrigger><Repetition><Interval>PT%.0fM</Interval></Repetition>"+
			"<StartBoundary>2026-01-01T00:00:00</StartBoundary></TimeTrigger>", runEvery.Minutes())
	case job.Update == Weekly:
		schedule = fmt.Sprintf("<ScheduleByWeek><DaysOfWeek><%s/></DaysOfWeek><WeeksInterval>1</WeeksInterval></ScheduleByWeek>", updateDay)
	}
	return "<CalendarTrigger>" + start + schedule + "</CalendarTrigger>"
}

func (t schtasks) ctl(ctx context.Context, args ...string) error {
	_, err := t.run(ctx, "", "schtasks", append(args, "/TN", t.name())...)
	return err
}

func (t schtasks) install(ctx context.Context, job Job) (bool, error) {
	text, err := t.text(job)
	if err == nil {
		text, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	}
	if err != nil || (fileHolds(t.definition(), text) && t.ctl(ctx, "/Query") == nil) {
		return false, err
	}
	draft := t.definition() + ".new"
	if _, err := writeFile(draft, text); err != nil {
		return false, err
	}
	if err := t.ctl(ctx, "/Create", "/F", "/XML", draft); err != nil {
		return false, errors.Join(err, os.Remove(draft))
	}
	return true, os.Rename(draft, t.definition())
}

// remove also takes a task that was added by hand under our name.
func (t schtasks) remove(ctx context.Context) (bool, error) {
	_, statErr := os.Lstat(t.definition())
	err := t.ctl(ctx, "/Delete", "/F")
	if err != nil && statErr == nil && t.ctl(ctx, "/Query") == nil {
		return false, err
	}
	_, removeErr := removeFile(t.definition())
	return err == nil, removeErr
}
