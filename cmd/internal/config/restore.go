package config

import (
	"errors"
	"fmt"
)

// Restore says whether snapshots are kept and put back unattended.
type Restore struct {
	Enabled bool `json:"enabled"`
	// State is the consent to going back with what OpenClaw has stored.
	State  bool    `json:"state"`
	Settle Seconds `json:"settleSec"`
}

func (r Restore) validate() error {
	if r.Settle < 0 || r.Settle > day {
		return fmt.Errorf("restore.settleSec must be from 0 to %.0f", float64(day))
	}
	return nil
}

// Update is the update command's settings.
type Update struct {
	Prove Seconds `json:"proveSec"`
	Retry bool    `json:"retry"` // try a version again that was rolled back
}

func (u Update) validate() error {
	if u.Prove < 0 || u.Prove > day {
		return fmt.Errorf("update.proveSec must be from 0 to %.0f", float64(day))
	}
	return nil
}

// Gateway holds the commands for a Gateway that OpenClaw's own service does not run.
type Gateway struct {
	Start []string `json:"start"`
	Stop  []string `json:"stop"`
}

func (g Gateway) validate() error {
	switch {
	case len(g.Start) == 0 && len(g.Stop) == 0:
		return nil
	case len(g.Start) == 0 || len(g.Stop) == 0:
		return errors.New("gateway.start and gateway.stop must be set together")
	case g.Start[0] == "" || g.Stop[0] == "":
		return errors.New("gateway.start and gateway.stop must each begin with a program")
	}
	return nil
}
