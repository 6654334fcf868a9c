package setup

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// launchd runs watch, or update, as an agent of the login session, where the Keychain is open.
type launchd struct{ slot }

const plistFormat = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>EnvironmentVariables</key>
	<dict>
%s	</dict>
%s	<key>ExitTimeOut</key><integer>%.0f</integer>
	<key>StandardOutPath</key><string>%s</string>
	<key>StandardErrorPath</key><string>%[6]s</string>
</dict>
</plist>
`

const (
	keepAlive = `	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><true/>
	<key>ThrottleInterval</key><integer>30</integer>
`
	calendarFormat = `	<key>StartCalendarInterval</key>
	<dict>%s<key>Hour</key><integer>%d</integer><key>Minute</key><integer>%d</integer></dict>
`
)

func (launchd) domain() string    { return fmt.Sprint("gui/", os.Getuid()) }
func (l launchd) service() string { return l.domain() + "/" + l.name() }

func (l launchd) where() string {
	return filepath.Join(l.In.Home, "Library", "LaunchAgents", l.name()+".plist")
}

func (l launchd) text(job Job) (string, error) {
	var args, env string
	for _, arg := range l.argv(job, "watch") {
		args += "\t\t<string>" + html.EscapeString(arg) + "</string>\n"
	}
	for _, entry := range job.Env {
		name, value, _ := strings.Cut(entry, "=")
		env += "\t\t<key>" + name + "</key><string>" + html.EscapeString(value) + "</string>\n"
	}
	when, log := keepAlive, "watch.log"
	if l.updates {
		day := ""
		if job.Update == Weekly {
			day = fmt.Sprintf("<key>Weekday</key><integer>%d</integer>", updateDay)
		}
		when, log = fmt.Sprintf(calendarFormat, day, updateHour, updateMinute), "update.log"
	}
	return fmt.Sprintf(plistFormat, l.name(), args, env, when, stopTimeout.Seconds(), html.EscapeString(l.file(log))), nil
}

func (l launchd) ctl(ctx context.Context, args ...string) error {
	_, err := l.run(ctx, "", "launchctl", args...)
	return err
}

func (l launchd) loaded(ctx context.Context) bool { return l.ctl(ctx, "print", l.service()) == nil }

// unload waits, since bootout may return while the watcher is still stopping.
func (l launchd) unload(ctx context.Context) error {
	if !l.loaded(ctx) {
		return ctx.Err()
	}
	err := l.ctl(ctx, "bootout", l.service())
	for deadline := time.Now().Add(stopTimeout); l.loaded(ctx); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("launchd has not stopped %s: try again", l.service()), err)
		}
	}
	return ctx.Err()
}

func (l launchd) install(ctx context.Context, job Job) (bool, error) {
	if err := l.ctl(ctx, "print", l.domain()); err != nil {
		return false, fmt.Errorf("launchd needs you logged in on a Mac's desktop: %w", err)
	}
	text, _ := l.text(job)
	if fileHolds(l.where(), text) && l.loaded(ctx) {
		return false, nil
	}
	if err := l.unload(ctx); err != nil {
		return false, err
	}
	if err := os.MkdirAll(l.file(""), 0o700); err != nil { // for the log
		return false, err
	}
	if _, err := writeFile(l.where(), text); err != nil {
		return false, err
	}
	if err := l.ctl(ctx, "enable", l.service()); err != nil {
		return true, err
	}
	return true, l.ctl(ctx, "bootstrap", l.domain(), l.where())
}

func (l launchd) remove(ctx context.Context) (bool, error) {
	if _, err := os.Lstat(l.where()); l.updates && os.IsNotExist(err) {
		return false, nil
	}
	if err := l.unload(ctx); err != nil {
		return false, err
	}
	return removeFile(l.where())
}
