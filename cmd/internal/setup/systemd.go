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
	"time"
)

// systemd runs watch as a user service that is tied to no other unit.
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

var unitEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%")

func (s systemd) unit() string       { return s.name() + ".service" }
func (systemd) every() time.Duration { return time.Minute }

func (s systemd) where() string {
	return filepath.Join(cmp.Or(s.In.Env.Get("XDG_CONFIG_HOME"), filepath.Join(s.In.Home, ".config")), "systemd", "user", s.unit())
}

func (s systemd) text(job Job) (string, error) {
	command, env := s.settings(job)
	return fmt.Sprintf(unitFormat, command, env, stopTimeout.Seconds()), nil
}

// settings returns the value of ExecStart, and the lines that set the environment.
func (s systemd) settings(job Job) (command, env string) {
	argv := s.argv(job, "watch")
	if strings.ContainsAny(job.Binary, `"'\$`) {
		// systemd takes these in an argument, but not in the program's name.
		argv = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, argv...)
	}
	for i, arg := range argv {
		argv[i] = `"` + strings.ReplaceAll(unitEscapes.Replace(arg), "$", "$$") + `"`
	}
	for _, entry := range job.Env {
		env += `Environment="` + unitEscapes.Replace(entry) + "\"\n"
	}
	return strings.Join(argv, " "), env
}

func (s systemd) ctl(ctx context.Context, args ...string) error {
	_, err := s.run(ctx, "", "systemctl", append([]string{"--user"}, args...)...)
	return err
}

func (s systemd) install(ctx context.Context, job Job) (bool, error) {
	if err := s.ctl(ctx, "show", "--property=Version"); err != nil {
		return false, fmt.Errorf("no systemd user manager answers, so use %s: %w", s.In.Command("setup", "cron"), err)
	}
	text, _ := s.text(job)
	// The job is recorded only after a restart, so a setup that failed halfway is finished.
	recorded, _ := s.Installed()
	recorded.Update = job.Update // which is nothing to the watcher
	started := reflect.DeepEqual(recorded, job)
	return s.installUnits(ctx, started, unitFile{s.where(), text})
}

func (s systemd) remove(ctx context.Context) (bool, error) { return s.removeUnits(ctx, s.where()) }

type unitFile struct{ path, text string }

// installUnits writes files and restarts the last one's unit, unless it is current and already runs on them.
func (s systemd) installUnits(ctx context.Context, isCurrent bool, files ...unitFile) (bool, error) {
	unit := filepath.Base(files[len(files)-1].path)
	var errs []error
	for _, f := range files {
		changed, err := writeFile(f.path, f.text)
		isCurrent, errs = isCurrent && !changed, append(errs, err)
	}
	if isCurrent && s.ctl(ctx, "is-enabled", unit) == nil && s.ctl(ctx, "is-active", unit) == nil {
		return false, nil
	}
	if err := errors.Join(errs...); err != nil {
		return false, err
	}
	for _, args := range [][]string{{"daemon-reload"}, {"enable", unit}, {"restart", unit}} {
		if err := s.ctl(ctx, args...); err != nil {
			return true, err
		}
	}
	return true, nil
}

// removeUnits stops the last one's unit, and removes the files. Without that unit, only the first can be left.
func (s systemd) removeUnits(ctx context.Context, paths ...string) (bool, error) {
	last := paths[len(paths)-1]
	if _, err := os.Lstat(last); os.IsNotExist(err) {
		return removeFile(paths[0])
	}
	if err := s.ctl(ctx, "disable", "--now", filepath.Base(last)); err != nil {
		return false, err
	}
	for _, path := range paths {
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
