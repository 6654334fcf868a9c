package taskflags

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// Flags are the flags of a command that creates a task.
type Flags struct {
	set *pflag.FlagSet

	agents, scope, protect         []string
	backend, autonomy, verify      string
	budget, duration               string
	onDone, onFail                 string
	turns, verbose, y              int
	plan, dryRun, yolo             bool
	unsafe, superYolo, detachAsked bool
}

// NewFlags defines the flags in set.
func NewFlags(set *pflag.FlagSet) *Flags {
	f := &Flags{set: set}
	set.StringArrayVarP(&f.agents, "agent", "a", nil, "`name` of the agent (default: the first found)")
	set.StringVar(&f.backend, "backend", "", "`kind` of link to the agent: native or acp")
	set.StringVar(&f.verify, "verify", "", "`command` that must pass before the task counts as done")
	set.StringArrayVar(&f.protect, "protect", nil, "`glob` of files that the task must ask about changing")
	set.StringArrayVar(&f.scope, "scope", nil, "a further `folder` that the agent may write in")
	set.IntVar(&f.turns, "turns", 0, "most turns (default: maxTurns, 50)")
	set.StringVar(&f.duration, "duration", "", "longest `time`, such as 30m (default: maxDurationSec, 1h)")
	set.StringVar(&f.budget, "budget", "", "most to spend, in `USD`; 0 is no budget")
	set.StringVar(&f.autonomy, "autonomy", "", "`level`: strict, normal (the default), high or yolo")
	set.BoolVar(&f.yolo, "yolo", false, "the same as --autonomy yolo, or -y")
	set.BoolVar(&f.unsafe, "unsafe", false, "turn the guard off")
	set.BoolVar(&f.superYolo, "super-yolo", false, "the same as --yolo --unsafe, or -yy")
	// Counted apart from --yolo, so that "--yolo -y" leaves the guard on.
	set.CountVarP(&f.y, "y", "y", "")
	set.Lookup("y").Hidden = true
	set.BoolVar(&f.plan, "plan", false, "plan first, and wait for approval")
	set.BoolVar(&f.dryRun, "dry-run", false, "let the agent run no tool")
	set.BoolVar(&f.detachAsked, "detach", false, "leave the task to once or watch")
	set.CountVarP(&f.verbose, "verbose", "v", "show turns; -vv adds tool calls, and -vvv excerpts")
	set.StringVar(&f.onDone, "on-done", "", "auto `command` to run once the task is done")
	set.StringVar(&f.onFail, "on-fail", "", "auto `command` to run if the task fails or is capped")
	return f
}

const superYolo = "super-yolo"

func (f *Flags) isSuperYolo() bool {
	return f.superYolo || f.y > 1 || strings.EqualFold(f.autonomy, superYolo)
}

// choices are those of the flags that can also be defaults, but for the budget, which is a cap.
func (f *Flags) choices() (c Defaults, err error) {
	if len(f.agents) > 1 {
		return c, errors.New("a task has one --agent; to compare several, use auto shadow")
	} else if len(f.agents) == 1 {
		c.Agent = f.agents[0]
	}
	if f.set.Changed("autonomy") && !strings.EqualFold(f.autonomy, superYolo) {
		if c.Autonomy, err = parseAutonomy(f.autonomy); err != nil {
			return c, err
		}
	}
	if f.yolo || f.isSuperYolo() || f.y > 0 {
		if c.Autonomy != "" && c.Autonomy != task.Yolo {
			return c, fmt.Errorf("--autonomy %s contradicts --yolo; give one of them", c.Autonomy)
		}
		c.Autonomy = task.Yolo
	}
	if f.set.Changed("verbose") {
		c.Verbose = new(task.Level(min(max(f.verbose, 0), int(task.Excerpts))))
	}
	return c, nil
}

// parseAutonomy reads the name of a level.
func parseAutonomy(word string) (task.Autonomy, error) {
	level := task.Autonomy(strings.ToLower(strings.TrimSpace(word)))
	switch {
	case level.Patience() > 0:
		return level, nil
	case level == superYolo, level == "unsafe":
		return "", fmt.Errorf("%s is not a level of autonomy: only --unsafe turns the guard off, for one task", level)
	}
	return "", fmt.Errorf("unknown autonomy %q; the levels are strict, normal, high and yolo", word)
}

func parseBudget(word string) (float64, error) {
	usd, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(word), "$"), 64)
	if err != nil || usd < 0 || math.IsNaN(usd) || math.IsInf(usd, 0) {
		return 0, fmt.Errorf("the budget %q is not an amount of USD, such as 2.50", word)
	}
	return usd, nil
}

func parseDuration(what, word string) (time.Duration, error) {
	d, err := time.ParseDuration(word)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%s %q is not a length of time, such as 90s, 5m or 2h", what, word)
	}
	return d, nil
}
