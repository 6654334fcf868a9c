package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
)

// systemd runs watch as a user service that is tied to no other unit, or update from a timer and its service.
type systemd struct{ slot }

// KillMode=process spares a Gateway that gateway.start has started; the keeper ends all else.
// OOMPolicy=continue keeps an agent's death from stopping both.
const unitFormat = `# Written by clawtriage setup, which overwrites changes.
[Unit]
Description=clawtriage, watching OpenClaw
StartLimitIntervalSec=0

[Service]
ExecStart=%s
%sRestart=always
RestartSec=30
KillMode=process
OOMPolicy=continue
TimeoutStopSec=%.0f

[Install]
WantedBy=default.target
`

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

var unitEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%")

func (s systemd) path(ext string) string {
	config := cmp.Or(s.In.Env.Get("XDG_CONFIG_HOME"), filepath.Join(s.In.Home, ".config"))
	return filepath.Join(config, "systemd", "user", s.name()+ext)
}

// where is the unit that is started and stopped. Stopping a timer lets an update that is at work finish.
func (s systemd) where() string {
	if s.updates {
		return s.path(".timer")
	}
	return s.path(".service")
}

func (s systemd) text(job Job) (string, error) {
	service, timer := s.units(job)
	if s.updates {
		return service + "\n" + timer, nil
	}
	return service, nil
}

// units returns the texts of the unit files. The watcher has no timer.
func (s systemd) units(job Job) (service, timer string) {
	argv := s.argv(job, "watch")
	if strings.ContainsAny(job.Binary, `"'\$`) {
		// systemd takes these in an argument, but not in the program's name.
		argv = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, argv...)
	}
	for i, arg := range argv {
		argv[i] = `"` + strings.ReplaceAll(unitEscapes.Replace(arg), "$", "$$") + `"`
	}
	command, env := strings.Join(argv, " "), ""
	for _, entry := range job.Env {
		env += `Environment="` + unitEscapes.Replace(entry) + "\"\n"
	}
	if !s.updates {
		return fmt.Sprintf(unitFormat, command, env, stopTimeout.Seconds()), ""
	}
	day := ""
	if job.Update == Weekly {
		day = updateDay.String()[:3] + " "
	}
	return fmt.Sprintf(updateUnitFormat, command, env, stopTimeout.Seconds()),
		fmt.Sprintf(timerFormat, job.Update, day, updateHour, updateMinute)
}

func (s systemd) ctl(ctx context.Context, args ...string) error {
	_, err := s.run(ctx, "", "systemctl", append([]string{"--user"}, args...)...)
	return err
}

// install restarts the unit, unless it already runs as job says.
func (s systemd) install(ctx context.Context, job Job) (bool, error) {
	if !s.updates { // the watcher is installed first
		if err := s.ctl(ctx, "show", "--property=Version"); err != nil {
			return false, fmt.Errorf("no systemd user manager answers, so use %s: %w", s.In.Command("setup", "cron"), err)
		}
	}
	service, timer := s.units(job)
	changed, err := writeFile(s.path(".service"), service)
	if s.updates {
		timerChanged, timerErr := writeFile(s.where(), timer)
		changed, err = changed || timerChanged, errors.Join(err, timerErr)
	} else {
		// The job is recorded only after a restart, so a setup that failed halfway is finished.
		recorded, _ := s.Installed()
		recorded.Update = job.Update // which is nothing to the watcher
		changed = changed || !reflect.DeepEqual(recorded, job)
	}
	unit := filepath.Base(s.where())
	if err != nil || (!changed && s.ctl(ctx, "is-enabled", unit) == nil && s.ctl(ctx, "is-active", unit) == nil) {
		return false, err
	}
	for _, args := range [][]string{{"daemon-reload"}, {"enable", unit}, {"restart", unit}} {
		if err := s.ctl(ctx, args...); err != nil {
			return true, err
		}
	}
	return true, nil
}

func (s systemd) remove(ctx context.Context) (bool, error) {
	if _, err := os.Lstat(s.where()); os.IsNotExist(err) {
		return removeFile(s.path(".service")) // it may have lost its timer
	}
	if err := s.ctl(ctx, "disable", "--now", filepath.Base(s.where())); err != nil {
		return false, err
	}
	for _, path := range []string{s.path(".service"), s.where()} {
		if _, err := removeFile(path); err != nil {
			return false, err
		}
	}
	return true, s.ctl(ctx, "daemon-reload")
}

// Lingering returns nil if the user's services run while they are logged out.
func (t Target) Lingering(ctx context.Context) error {
	out, err := t.run(ctx, "", "loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger")
	if err == nil && strings.TrimSpace(out) != "Linger=yes" {
		return errors.New("lingering is off, so systemd stops the watcher when you log out")
	}
	return err
}
