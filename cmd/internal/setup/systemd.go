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

// KillMode=mixed signals only the watcher, which then waits for its keeper.
// OOMPolicy=continue keeps an agent's death from stopping both.
const unitFormat = `# Written by clawtriage setup, which overwrites changes.
[Unit]
Description=clawtriage, watching OpenClaw
StartLimitIntervalSec=0

[Service]
ExecStart=%s
%sRestart=always
RestartSec=30
KillMode=mixed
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
	if started && fileHolds(s.where(), text) && s.ctl(ctx, "is-enabled", s.unit()) == nil && s.ctl(ctx, "is-active", s.unit()) == nil {
		return false, nil
	}
	if _, err := writeFile(s.where(), text); err != nil {
		return false, err
	}
	return true, s.activate(ctx, s.unit())
}

func (s systemd) activate(ctx context.Context, unit string) error {
	for _, args := range [][]string{{"daemon-reload"}, {"enable", unit}, {"restart", unit}} {
		if err := s.ctl(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (s systemd) remove(ctx context.Context) (bool, error) {
	if _, err := os.Lstat(s.where()); os.IsNotExist(err) {
		return false, nil
	}
	if err := s.ctl(ctx, "disable", "--now", s.unit()); err != nil {
		return false, err
	}
	if _, err := removeFile(s.where()); err != nil {
		return false, err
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
