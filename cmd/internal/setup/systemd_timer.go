package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// systemdTimer runs update from a timer and its service.
type systemdTimer struct{ systemd }

// A oneshot service has no time limit. KillMode=process spares a Gateway that gateway.start
// has started; the keeper ends all else.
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

func (s systemdTimer) timer() string { return s.name() + ".timer" }

func (s systemdTimer) where() string {
	return strings.TrimSuffix(s.systemd.where(), s.unit()) + s.timer()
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
	written := fileHolds(s.systemd.where(), service) && fileHolds(s.where(), timer)
	if written && s.ctl(ctx, "is-enabled", s.timer()) == nil && s.ctl(ctx, "is-active", s.timer()) == nil {
		return false, nil
	}
	_, serviceErr := writeFile(s.systemd.where(), service)
	if _, err := writeFile(s.where(), timer); err != nil || serviceErr != nil {
		return false, errors.Join(serviceErr, err)
	}
	return true, s.activate(ctx, s.timer())
}

// remove lets an update that is at work finish.
func (s systemdTimer) remove(ctx context.Context) (bool, error) {
	if _, err := os.Lstat(s.where()); os.IsNotExist(err) {
		return removeFile(s.systemd.where())
	}
	if err := s.ctl(ctx, "disable", "--now", s.timer()); err != nil {
		return false, err
	}
	for _, path := range []string{s.systemd.where(), s.where()} {
		if _, err := removeFile(path); err != nil {
			return false, err
		}
	}
	return true, s.ctl(ctx, "daemon-reload")
}
