package setup

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// maxTaskRun is schtasks' limit on /TR.
const maxTaskRun = 261

// schtasks is a command for cmd.exe that adds a Windows task. Such a task inherits
// the user's variables, so flags pin the installation.
type schtasks struct{ slot }

func (schtasks) where() string        { return "Task Scheduler" }
func (schtasks) every() time.Duration { return 5 * time.Minute }

func (t schtasks) text(job Job) (string, error) {
	argv := append(t.argv(job, "once"), "--state-dir", job.stateDir())
	for i, arg := range argv {
		if strings.ContainsAny(arg, `%"&|<>^`) {
			return "", fmt.Errorf("cmd.exe would misread %q: add the task in Task Scheduler's window", arg)
		}
		if strings.Contains(arg, " ") {
			argv[i] = `\"` + arg + `\"`
		}
	}
	run := strings.Join(argv, " ")
	if len(run) > maxTaskRun {
		return "", fmt.Errorf("schtasks takes a command of at most %d characters: add the task in Task Scheduler's window", maxTaskRun)
	}
	return fmt.Sprintf("schtasks /Create /F /TN %s /SC %s /TR \"%s\"\n", t.name(), t.schedule(job), run), nil
}

func (t schtasks) schedule(job Job) string {
	at := fmt.Sprintf("/ST %02d:%02d", updateHour, updateMinute)
	switch {
	case !t.updates:
		return fmt.Sprintf("MINUTE /MO %.0f", t.every().Minutes())
	case job.Update == Weekly:
		return "WEEKLY /D " + strings.ToUpper(updateDay.String()[:3]) + " " + at
	}
	return "DAILY " + at
}

func (schtasks) install(context.Context, Job) (bool, error) { return false, errors.ErrUnsupported }

func (t schtasks) remove(context.Context) (bool, error) {
	return false, fmt.Errorf("remove the task with: schtasks /Delete /F /TN %s; likewise %s, if you added it",
		t.name(), slot{t.Target, true}.name())
}
