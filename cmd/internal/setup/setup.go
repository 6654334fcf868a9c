// Package setup makes clawtriage run unattended for one installation. It adds it to the user's
// own scheduler, checks that a scheduled run will work, and installs the OpenClaw plugin.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/agent"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon/liveness"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/queue"
)

// A Scheduler is something that starts programs.
type Scheduler string

// The schedulers.
const (
	Cron          Scheduler = "cron"
	Systemd       Scheduler = "systemd"
	Launchd       Scheduler = "launchd"
	TaskScheduler Scheduler = "schtasks"
)

const (
	// stopTimeout is above the longest grace, and leaves time to record the attempt.
	stopTimeout = 90 * time.Second
	runEvery    = time.Minute
	jobVersion  = 1
)

// An entry is one installation's place in a scheduler. Changes report whether they changed anything.
type entry interface {
	where() string
	text(Job) (string, error)
	install(context.Context, Job) (bool, error)
	remove(context.Context) (bool, error)
}

// A Target is the installation to look after.
type Target struct {
	Home *home.Home
	In   *openclaw.Installation
}

// A Result says what is, or would be, installed.
type Result struct {
	Scheduler Scheduler `json:"scheduler"`
	Where     string    `json:"where"`
	Text      string    `json:"text"`
	Changed   bool      `json:"changed"`
	// Update is the entry that runs update, if there is one. One that was removed has no Text.
	Update *Result `json:"update,omitempty"`
}

// A slot is one of an installation's two entries: for once or watch, or for update.
type slot struct {
	Target
	updates bool
}

func (t Target) entry(s Scheduler) entry { return slot{t, false}.in(s) }

func (t Target) updateEntry(s Scheduler) entry { return slot{t, true}.in(s) }

func (t slot) in(s Scheduler) entry {
	switch s {
	case Systemd:
		return systemd{t}
	case Launchd:
		return launchd{t}
	case TaskScheduler:
		return schtasks{t}
	default:
		return cron{t}
	}
}

// argv is what the entry runs. command is the scheduler's choice of once or watch.
// Of their flags, update shares only one.
func (t slot) argv(job Job, command string) []string {
	if !t.updates {
		return job.argv(command)
	}
	argv := []string{job.Binary, "update", "--yes"}
	if cli := job.flag("--openclaw"); cli != "" {
		argv = append(argv, "--openclaw", cli)
	}
	return argv
}

// name is what the scheduler calls our entry. It differs for each installation.
func (t slot) name() string {
	name := "clawtriage-" + filepath.Base(t.Home.InstallationDir(t.In))
	if t.updates {
		return name + "-update"
	}
	return name
}

func (t Target) file(name string) string { return filepath.Join(t.Home.InstallationDir(t.In), name) }

// Pick returns the scheduler already in use, or else the best one here.
func (t Target) Pick(ctx context.Context) Scheduler {
	switch current := t.scheduled().current(); {
	case current != "":
		return current
	case runtime.GOOS == "windows":
		return TaskScheduler
	case runtime.GOOS == "darwin":
		return Launchd // cron cannot reach logins in the Keychain
	case systemd{slot{Target: t}}.ctl(ctx, "show", "--property=Version") == nil:
		return Systemd
	default:
		return Cron
	}
}

func (t Target) current() Scheduler { return Scheduler(liveness.Read(t.Home, t.In).Scheduler) }

// Print returns what Install would set up, and changes nothing.
func (t Target) Print(s Scheduler, job Job) (Result, error) {
	text, err := t.entry(s).text(job)
	result := Result{Scheduler: s, Where: t.entry(s).where(), Text: text}
	if err == nil && job.Update != "" {
		text, err = t.updateEntry(s).text(job)
		result.Update = &Result{Scheduler: s, Where: t.updateEntry(s).where(), Text: text}
	}
	return result, err
}

// Install has s run job, in place of whatever an earlier Install set up.
func (t Target) Install(ctx context.Context, s Scheduler, job Job) (Result, error) {
	result, err := t.Print(s, job)
	if err = cmp.Or(err, job.CheckBinary()); err != nil {
		return result, err
	}
	record, err := home.LoadOrRebuild(t.file("job.json"), jobVersion, new(Job), nil)
	if err != nil {
		return result, err
	}
	previous := t.current()
	if result.Changed, err = t.entry(s).install(ctx, job); err != nil {
		return result, err
	}
	if result.Update == nil {
		result.Update, err = t.removeUpdate(ctx, s)
	} else {
		result.Update.Changed, err = t.updateEntry(s).install(ctx, job)
	}
	if err != nil {
		return result, err
	}
	err = errors.Join(record.Save(job), t.Home.RecordName(t.In), liveness.Expect(t.Home, t.In, string(s), runEvery))
	if err != nil {
		return result, err
	}
	if old, err := t.removeInherited(ctx, ""); err != nil {
		return result, fmt.Errorf("%s is set up, but an earlier entry remains in %s (%w): run setup again", s, old.Where, err)
	}
	if previous != "" && previous != s {
		if _, err := t.removeOwn(ctx, previous); err != nil {
			return result, fmt.Errorf("%s is set up, but the %s entry remains (%w): run %s",
				s, previous, err, t.In.Command("setup", string(previous), "--remove"))
		}
	}
	return result, nil
}

// Remove undoes Install. Incidents and settings stay.
func (t Target) Remove(ctx context.Context, s Scheduler) (Result, error) {
	old, oldErr := t.removeInherited(ctx, s)
	result, err := t.removeOwn(ctx, s)
	if old.Changed && !result.Changed {
		result = old
	}
	return result, errors.Join(err, oldErr)
}

// removeOwn removes the entries in s, and forgets the job unless another scheduler runs it.
func (t Target) removeOwn(ctx context.Context, s Scheduler) (Result, error) {
	changed, err := t.entry(s).remove(ctx)
	var update *Result
	if err == nil {
		update, err = t.removeUpdate(ctx, s)
	}
	if err == nil && cmp.Or(t.current(), s) == s {
		_, err = removeFile(t.file("job.json"))
		err = errors.Join(err, liveness.Forget(t.Home, t.In))
	}
	return Result{Scheduler: s, Where: t.entry(s).where(), Changed: changed, Update: update}, err
}

// removeUpdate returns nil if there was no such entry.
func (t Target) removeUpdate(ctx context.Context, s Scheduler) (*Result, error) {
	changed, err := t.updateEntry(s).remove(ctx)
	if !changed {
		return nil, err
	}
	return &Result{Scheduler: s, Where: t.updateEntry(s).where(), Changed: true}, err
}

// Installed returns the job that Install set up. Its Binary is "" if there is none.
func (t Target) Installed() (Job, error) { return t.scheduled().ownJob() }

func (t Target) ownJob() (job Job, err error) {
	_, err = home.Load(t.file("job.json"), jobVersion, &job)
	return job, err
}

// run runs one of the scheduler's own tools. Its error holds what the tool said.
func (t Target) run(ctx context.Context, stdin, program string, args ...string) (string, error) {
	path := agent.Locate(program, t.In.Env)
	if path == "" {
		return "", fmt.Errorf("%s is not on PATH: install it, or choose another scheduler", program)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*stopTimeout)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = t.In.Env.With("LC_ALL", "C"), strings.NewReader(stdin), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		said := t.In.Excerpt(strings.TrimSpace(stderr.String()), 400)
		return "", fmt.Errorf("%s %s failed (%w): %s", program, strings.Join(args, " "), err, said)
	}
	return string(out), nil
}

func fileHolds(path, text string) bool {
	old, err := os.ReadFile(path)
	return err == nil && string(old) == text
}

func writeFile(path, text string) (changed bool, err error) {
	if fileHolds(path, text) {
		return false, nil
	}
	return true, queue.WriteFile(path, []byte(text))
}

func removeFile(path string) (changed bool, err error) {
	if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
