package daemon

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// Unreached says why a failure would not reach the user though every workflow succeeds. It writes nothing.
func Unreached(h *home.Home, in *openclaw.Installation) error {
	// Someone who only runs tasks needs no OpenClaw.
	relied := notify.Enabled(h) || h.Config.Heartbeat.URL.Given() || !in.IsDefault()
	var missing error
	if text := in.Missing(); text != "" && relied {
		missing = errors.New(text)
	}
	return errors.Join(missing, notify.Unusable(h, in))
}

// reachDuty fails while a failure would not reach the user. It calls follow if the state folder is now another.
func reachDuty(h *home.Home, in *openclaw.Installation, follow func()) duty {
	return duty{stage: before, dirs: []string{in.Home}, run: func(context.Context) error {
		if now, moved := in.Moved(); moved {
			follow()
			return fmt.Errorf("OpenClaw's state folder is no longer %s but %s, so watch changes to that", in.StateDir, now)
		}
		return Unreached(h, in.Reload())
	}}
}
