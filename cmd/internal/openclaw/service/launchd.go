package service

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

type launchd struct{}

var (
	plistString    = lazyregexp.MustCompile(`<string>([^<]*)</string>`)
	plistVariables = lazyregexp.MustCompile(`(?s)<key>EnvironmentVariables</key>\s*<dict>.*?</dict>`)
)

func (launchd) candidates(o Owner) []Definition {
	label := cmp.Or(o.Env.Get("OPENCLAW_LAUNCHD_LABEL"), "ai.openclaw."+cmp.Or(o.Profile, "gateway"))
	path := filepath.Join(o.Home, "Library", "LaunchAgents", label+".plist")
	record := filepath.Join(o.StateDir, "logs", "gateway-restart.log")
	return []Definition{{Manager: Launchd, Name: label, Path: path, record: record}}
}

// parse reads the program's arguments and variables from an XML property list.
func (launchd) parse(d *Definition, text, _ string) {
	type element struct {
		XMLName xml.Name
		Text    string   `xml:",chardata"`
		Keys    []string `xml:"key"`
		Strings []string `xml:"string"`
	}
	var plist struct {
		Dict struct {
			Elements []element `xml:",any"`
		} `xml:"dict"`
	}
	if xml.Unmarshal([]byte(text), &plist) != nil {
		return
	}
	key := ""
	for _, e := range plist.Dict.Elements {
		switch {
		case e.XMLName.Local == "key":
			key = e.Text
		case key == "StandardErrorPath" && e.Text != os.DevNull, key == "StandardOutPath" && d.stderr == "":
			d.stderr = e.Text
		case key == "ProgramArguments":
			d.Args = e.Strings
		case key == "EnvironmentVariables" && len(e.Keys) == len(e.Strings):
			for i, name := range e.Keys {
				d.Env = append(d.Env, name+"="+e.Strings[i])
			}
		}
	}
	// OpenClaw starts the job through a wrapper that is given a file of variables.
	d.wrappers = slices.DeleteFunc(slices.Clone(d.Args), func(arg string) bool { return filepath.Ext(arg) != ".sh" })
	isEnvFile := func(arg string) bool { return filepath.Ext(arg) == ".env" && filepath.IsAbs(arg) }
	if i := slices.IndexFunc(d.Args, isEnvFile); i >= 0 {
		d.loadEnv(d.Args[i])
	}
}

func (launchd) replacePath(text, from, to string) string {
	return plistString.ReplaceAllStringFunc(text, func(element string) string {
		if html.UnescapeString(plistString.FindStringSubmatch(element)[1]) == from {
			return "<string>" + html.EscapeString(to) + "</string>"
		}
		return element
	})
}

func (launchd) keepVariables(older, newer string) string {
	return swapBlocks(plistVariables, "<dict>", "", older, newer)
}

func launchdDomain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

func (l launchd) state(ctx context.Context, query Query, d *Definition) State {
	state := l.jobState(ctx, query, d)
	if state == Stopped && l.isParked(ctx, query, d) {
		return GivenUp
	}
	return state
}

// isParked reports a job that the Gateway itself disabled and unloaded, because it needs Doctor or a newer release.
// That is the last thing in OpenClaw's record, and the job has written nothing since.
func (l launchd) isParked(ctx context.Context, query Query, d *Definition) bool {
	tail, _, _ := osutil.ReadTail(d.record, 4096) // no record, no parking
	lines := strings.Split(strings.TrimSpace(string(tail)), "\n")
	if !strings.Contains(lines[len(lines)-1], " service park done ") {
		return false
	}
	parked, err := os.Stat(d.record)
	if output, outputErr := os.Stat(d.stderr); err != nil || (outputErr == nil && output.ModTime().After(parked.ModTime())) {
		return false
	}
	return l.isDisabled(ctx, query, d)
}

func (launchd) isDisabled(ctx context.Context, query Query, d *Definition) bool {
	out, _ := query(ctx, "launchctl", "print-disabled", launchdDomain()) // no answer lists none
	entry := `"` + d.Name + `" => `
	return strings.Contains(out.Stdout, entry+"disabled") || strings.Contains(out.Stdout, entry+"true")
}

func (launchd) jobState(ctx context.Context, query Query, d *Definition) State {
	switch out, err := query(ctx, "launchctl", "print", launchdDomain()+"/"+d.Name); {
	case err == nil && strings.Contains(out.Stderr, "Could not find service"): // stopping unloads the job
		return Stopped
	case err != nil || out.ExitCode != 0:
		return NoAnswer
	case strings.Contains(out.Stdout, "state = spawn scheduled"):
		return Restarting
	case strings.Contains(out.Stdout, "\n\tstate = not running"):
		return GivenUp
	}
	return Running
}

var launchdPID = lazyregexp.MustCompile(`\n\tpid = (\d+)`)

func (launchd) pid(ctx context.Context, query Query, d *Definition) (pid int) {
	out, _ := query(ctx, "launchctl", "print", launchdDomain()+"/"+d.Name) // no answer names none
	if m := launchdPID.FindStringSubmatch(out.Stdout); m != nil {
		pid, _ = strconv.Atoi(m[1])
	}
	return pid
}

func (launchd) explain(_ context.Context, _ Query, r *Report) {
	if r.State == Stopped {
		r.LoadState = "not-found"
	}
}

func (launchd) lastFailure(context.Context, Query, *Definition, time.Time) string { return "" }

// stop unloads even a silent job whose file is gone, or launchd would refuse the restored file.
// It waits, as bootout returns before the job is gone, and bootstrap fails until it is.
func (l launchd) stop(ctx context.Context, h Host, d *Definition) error {
	err := h.Run(ctx, "launchctl", "bootout", launchdDomain()+"/"+d.Name)
	if err != nil && !strings.Contains(err.Error(), "in progress") {
		return err
	}
	if !osutil.Poll(ctx, StopLimit, func() bool { return !l.jobState(ctx, h.Query, d).IsWanted() }) {
		return fmt.Errorf("launchd has not unloaded %s", d.Name)
	}
	return nil
}

// start enables a disabled job, which launchd would refuse to load. If the user disabled it, it is disabled again.
func (l launchd) start(ctx context.Context, h Host, d *Definition) (err error) {
	job := launchdDomain() + "/" + d.Name
	if l.jobState(ctx, h.Query, d).IsWanted() {
		return h.Run(ctx, "launchctl", "kickstart", job)
	}
	if l.isDisabled(ctx, h.Query, d) {
		if !l.isParked(ctx, h.Query, d) {
			defer func() { err = errors.Join(err, h.Run(context.WithoutCancel(ctx), "launchctl", "disable", job)) }()
		}
		if err := h.Run(ctx, "launchctl", "enable", job); err != nil {
			return err
		}
	}
	// Error 5 is also launchd's answer while it still clears the last job away.
	osutil.Poll(ctx, AskLimit, func() bool {
		err = h.Run(ctx, "launchctl", "bootstrap", launchdDomain(), d.Path)
		return err == nil || !strings.Contains(err.Error(), "failed: 5:")
	})
	return cmp.Or(err, ctx.Err())
}
