package service

import (
	"cmp"
	"context"
	"encoding/xml"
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
	return []Definition{{Manager: Launchd, Name: label, Path: path}}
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

func (launchd) state(ctx context.Context, query Query, d *Definition) State {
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
func (launchd) stop(ctx context.Context, h Host, d *Definition) error {
	err := h.Run(ctx, "launchctl", "bootout", launchdDomain()+"/"+d.Name)
	if err != nil && !strings.Contains(err.Error(), "in progress") {
		return err
	}
	if !osutil.Poll(ctx, StopLimit, func() bool { return !d.State(ctx, h.Query).IsWanted() }) {
		return fmt.Errorf("launchd has not unloaded %s", d.Name)
	}
	return nil
}

func (launchd) start(ctx context.Context, h Host, d *Definition) error {
	if d.State(ctx, h.Query).IsWanted() {
		return h.Run(ctx, "launchctl", "kickstart", launchdDomain()+"/"+d.Name)
	}
	return h.Run(ctx, "launchctl", "bootstrap", launchdDomain(), d.Path)
}
