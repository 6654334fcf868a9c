package setup

import (
	"context"
	"fmt"
	"strings"
)

// systemdTimer runs update from a timer and its service.
type systemdTimer struct{ systemd }

// A oneshot service has no time limit. It ends as the watcher does.
const updateUnitFormat = `# Written by clawtriage setup, which overwrites changes.
[Unit]
Description=clawtriage, updating OpenClaw

[Service]
Type=oneshot
ExecStart=%s
%sKillMode=process
OOMPolicy=continue
TimeoutStopSec=%.0f
`

// A missed update is made up for. The delay lets the Gateway start first.
const timerFormat = `# Written by clawtriage setup, which overwrites changes.
[Unit]
Description=clawtriage, updating OpenClaw %s

[Timer]
OnCalendar=%s*-*-* %02d:%02d
Persistent=true
RandomizedDelaySec=30min

[Install]
WantedBy=timers.target
`

func (s systemdTimer) where() string {
	return strings.TrimSuffix(s.systemd.where(), ".service") + ".timer"
}

func (s systemdTimer) units(job Job) (service, timer string) {
	command, env := s.settings(job)
	day := ""
	if job.Update == Weekly {
		day = updateDay.String()[:3] + " "
	}
	return fmt.Sprintf(updateUnitFormat, command, env, stopTimeout.Seconds()),
		fmt.Sprintf(timerFormat, job.Update, day, updateHour, updateMinute)
}

func (s systemdTimer) text(job Job) (string, error) {
	service, timer := s.units(job)
	return service + "\n" + timer, nil
}

func (s systemdTimer) install(ctx context.Context, job Job) (bool, error) {
	service, timer := s.units(job)
	return s.installUnits(ctx, true, unitFile{s.systemd.where(), service}, unitFile{s.where(), timer})
}

// remove lets an update that is at work finish.
func (s systemdTimer) remove(ctx context.Context) (bool, error) {
	return s.removeUnits(ctx, s.systemd.where(), s.where())
}
