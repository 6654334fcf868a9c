package incident

import (
	"os"
	"path/filepath"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

const pauseVersion = 1

func pausePath(h *home.Home, in *openclaw.Installation) string {
	return filepath.Join(h.InstallationDir(in), "pause.json")
}

// Pause keeps unattended runs from changing the installation until a time. They still diagnose.
func Pause(h *home.Home, in *openclaw.Installation, until time.Time) error {
	record, err := home.LoadOrRebuild(pausePath(h, in), pauseVersion, new(time.Time), nil)
	if err != nil {
		return err
	}
	return record.Save(until.UTC())
}

// Resume ends a pause, if there is one.
func Resume(h *home.Home, in *openclaw.Installation) error { return os.RemoveAll(pausePath(h, in)) }

// PausedUntil is when the pause ends, or zero if there is none. A damaged record counts as none.
func PausedUntil(h *home.Home, in *openclaw.Installation) (until time.Time) {
	if _, err := home.Load(pausePath(h, in), pauseVersion, &until); err != nil || !until.After(time.Now()) {
		return time.Time{}
	}
	return until
}
