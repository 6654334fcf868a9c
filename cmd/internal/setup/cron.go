package setup

import (
	"context"
	"fmt"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// maxCronLine keeps within the 998 bytes that Vixie cron and its successors allow a command.
const maxCronLine = 990

// cron runs once, or update, from one crontab line, which a trailing comment marks as ours.
type cron struct{ slot }

func (c cron) marker() string { return " # " + c.name() }

func (c cron) where() string {
	if c.updates {
		return "the line for updates in your crontab"
	}
	return "the line in your crontab"
}

func (c cron) scriptPath() string {
	if c.updates {
		return c.file("cron-update.sh")
	}
	return c.file("cron.sh")
}

func (c cron) schedule(job Job) string {
	switch {
	case !c.updates:
		return "* * * * *"
	case job.Update == Weekly:
		return fmt.Sprintf("%d %d * * %d", updateMinute, updateHour, updateDay)
	}
	return fmt.Sprintf("%d %d * * *", updateMinute, updateHour)
}

// plan returns the line and, if the command cannot stand in it, the script that it runs instead.
func (c cron) plan(job Job) (line, script string, err error) {
	var variables string
	for _, entry := range job.Env {
		name, value, _ := strings.Cut(entry, "=")
		variables += name + "=" + shell.Join(value) + " "
	}
	command := shell.Join(c.argv(job, "once")...)
	if line, ok := c.line(job, variables+command); ok {
		return line, "", nil
	}
	if line, ok := c.line(job, shell.Join("/bin/sh", c.scriptPath())); ok {
		return line, "export " + strings.TrimSpace(variables) + "\nexec " + command + "\n", nil
	}
	return "", "", fmt.Errorf("a crontab cannot name %s: set CLAWTRIAGE_HOME to a shorter path without backslashes", c.Home.Dir)
}

// line fails if cron would cut the command. Crons also differ on a backslash before \ or %.
func (c cron) line(job Job, command string) (line string, ok bool) {
	line = fmt.Sprintf("%s %s%s\n", c.schedule(job), strings.ReplaceAll(command, "%", `\%`), c.marker())
	return line, len(line) <= maxCronLine && !strings.Contains(command, `\\`) && !strings.Contains(command, `\%`)
}

func (c cron) text(job Job) (string, error) {
	line, script, err := c.plan(job)
	if script != "" {
		line += "# That script holds:\n"
		for text := range strings.Lines(script) {
			line += "#   " + text
		}
	}
	return line, err
}

func (c cron) install(ctx context.Context, job Job) (bool, error) {
	line, script, err := c.plan(job)
	if err != nil {
		return false, err
	}
	return c.put(ctx, line, script)
}

func (c cron) remove(ctx context.Context) (bool, error) { return c.put(ctx, "", "") }

// put installs line. Its script is written before it, and one that is no longer needed is removed after.
func (c cron) put(ctx context.Context, line, script string) (written bool, err error) {
	if script != "" {
		if written, err = writeFile(c.scriptPath(), script); err != nil {
			return false, err
		}
	}
	edited, err := c.edit(ctx, line)
	if err == nil && script == "" {
		_, err = removeFile(c.scriptPath())
	}
	return written || edited, err
}

// edit puts line where ours is, or else last, and keeps every other byte.
func (c cron) edit(ctx context.Context, line string) (bool, error) {
	old, err := c.run(ctx, "", "crontab", "-l")
	// Any other failure must not pass for an empty crontab, which we would then overwrite.
	if err != nil && !saysNoCrontab(err.Error()) {
		return false, err
	}
	var table string
	for text := range strings.Lines(old) {
		if strings.HasSuffix(strings.TrimSpace(text), c.marker()) {
			text, line = line, ""
		}
		table += text
	}
	if line != "" && table != "" && !strings.HasSuffix(table, "\n") {
		table += "\n"
	}
	table += line
	if table == old {
		return false, nil
	}
	_, err = c.run(ctx, table, "crontab", "-")
	return err == nil, err
}

// saysNoCrontab recognises how Vixie cron, its successors and BusyBox say that the user has no crontab.
func saysNoCrontab(message string) bool {
	busyBox := strings.Contains(message, "can't open") && strings.HasSuffix(message, "No such file or directory")
	return busyBox || strings.Contains(message, "no crontab for")
}
