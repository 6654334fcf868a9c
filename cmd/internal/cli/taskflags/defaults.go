package taskflags

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

const (
	defaultsFile    = "task-defaults.json"
	defaultsVersion = 1
)

// Defaults are the choices that can be made once for many tasks. A zero field leaves its choice open.
type Defaults struct {
	Agent      string        `json:"agent,omitempty"`
	Autonomy   task.Autonomy `json:"autonomy,omitempty"`
	MaxCostUSD *float64      `json:"maxCostUsd,omitempty"`
	Verbose    *task.Level   `json:"verbose,omitempty"`
}

// over fills the open choices of d from under.
func (d Defaults) over(under Defaults) Defaults {
	return Defaults{
		cmp.Or(d.Agent, under.Agent), cmp.Or(d.Autonomy, under.Autonomy),
		cmp.Or(d.MaxCostUSD, under.MaxCostUSD), cmp.Or(d.Verbose, under.Verbose),
	}
}

// Effective fills the open choices from the config. Only Agent can stay open, for the first that is found.
func (d Defaults) Effective(h *home.Home) Defaults {
	return d.over(Defaults{h.Config.DefaultAgent, cmp.Or(task.Autonomy(h.Config.Autonomy), task.Normal), new(h.Config.MaxCostUSD), new(task.Lifecycle)})
}

// ReadDefaults returns the home's sticky defaults.
func ReadDefaults(h *home.Home) (Defaults, error) {
	d, _, err := loadDefaults(h)
	return d, err
}

func loadDefaults(h *home.Home) (d Defaults, record *home.Record, err error) {
	if record, err = home.Load(h.Path(defaultsFile), defaultsVersion, &d); err == nil && d.Autonomy != "" {
		d.Autonomy, err = parseAutonomy(string(d.Autonomy))
	}
	if err != nil {
		err = fmt.Errorf("the sticky defaults: %w; clawtriage auto reset-defaults clears them", err)
	}
	return d, record, err
}

// ResetDefaults forgets the sticky defaults.
func ResetDefaults(h *home.Home) error {
	if err := os.Remove(h.Path(defaultsFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// A Setting is a subcommand of auto that sets one sticky default.
type Setting string

// The settings.
const (
	SetAgent    Setting = "use"
	SetAutonomy Setting = "autonomy"
	SetYolo     Setting = "yolo"
	SetBudget   Setting = "budget"
	SetVerbose  Setting = "verbose"
)

// SetDefault stores one default as the user typed it.
func (b Builder) SetDefault(setting Setting, word string) error {
	d, record, err := loadDefaults(b.Home)
	if err != nil {
		return err
	}
	off := strings.EqualFold(word, "off")
	switch setting {
	case SetAgent:
		d.Agent, err = b.agentName(word)
	case SetAutonomy:
		d.Autonomy, err = parseAutonomy(word)
	case SetYolo:
		switch {
		case strings.EqualFold(word, "on"):
			d.Autonomy = task.Yolo
		case !off:
			err = fmt.Errorf("yolo is on or off, not %q", word)
		case d.Autonomy == task.Yolo:
			d.Autonomy = ""
		}
	case SetBudget:
		d.MaxCostUSD = new(0.0)
		if !off {
			*d.MaxCostUSD, err = parseBudget(word)
		}
	case SetVerbose:
		n, bad := strconv.Atoi(word)
		d.Verbose = new(task.Level(n))
		if (bad != nil && !off) || n < 0 || n > int(task.Excerpts) {
			err = fmt.Errorf("verbosity is 0, 1, 2 or 3, not %q", word)
		}
	}
	if err != nil {
		return err
	}
	return record.Save(d)
}
