package setup

import (
	"fmt"
	"time"
)

// A Cadence is how often an entry runs update.
type Cadence string

// The cadences.
const (
	Daily  Cadence = "daily"
	Weekly Cadence = "weekly"
)

// Updates run at night, and between two of cron's runs of once.
const (
	updateDay    = time.Sunday
	updateHour   = 4
	updateMinute = 17
)

// ParseCadence reads the value of --update. It returns "" for no such entry.
func ParseCadence(text string) (Cadence, error) {
	switch c := Cadence(text); c {
	case Daily, Weekly:
		return c, nil
	case "", "off":
		return "", nil
	}
	return "", fmt.Errorf("--update takes daily, weekly or off, not %q", text)
}

func (c checker) updates() []Finding {
	if c.job.Update == "" {
		return nil
	}
	f := Finding{Name: "updates", Status: OK, Detail: string(c.job.Update)}
	if c.In.Config().Updates().Auto.Enabled {
		f.Status, f.Fix = Note, "run "+c.In.Address().OpenClaw("config", "set", "update.auto.enabled", "false")
		f.Detail += "; OpenClaw's own auto-update is also on, and may install a release first, or one that was rolled back"
	}
	return []Finding{f}
}
