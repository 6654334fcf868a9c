package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

type systemd struct{}

var (
	unitCommand   = lazyregexp.MustCompile(`(?m)^([ \t]*ExecStart[ \t]*=)((?:.*\\\r?\n)*.*)`)
	unitVariables = lazyregexp.MustCompile(`(?m)^[ \t]*Environment(?:File)?[ \t]*=(?:.*\\\r?\n)*.*\n`)
	unitQuoting   = quoting{
		word:     lazyregexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|\\.|[^\s"\\])+`),
		escape:   strings.NewReplacer("%", "%%", `\`, `\\`, `"`, `\"`),
		unescape: strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\ `, ` `, `"`, ``),
	}
)

var systemdStates = map[string]State{
	"active": Running, "reloading": Running, "deactivating": Stopping, "inactive": Stopped,
	"activating": Restarting, "failed": GivenUp,
}

func (systemd) candidates(o Owner) (all []Definition) {
	dir := filepath.Join(o.Home, ".config", "systemd", "user")
	current := cmp.Or(o.Env.Get("OPENCLAW_SYSTEMD_UNIT"), "openclaw-gateway"+o.Suffix)
	for _, name := range []string{current, "clawdbot-gateway" + o.Suffix} {
		unit := strings.TrimSuffix(name, ".service") + ".service"
		link := filepath.Join(dir, "default.target.wants", unit)
		all = append(all, Definition{Manager: Systemd, Name: unit, Path: filepath.Join(dir, unit), EnableLink: link})
	}
	return all
}

func (systemd) parse(d *Definition, text, home string) {
	specifiers := strings.NewReplacer("%%", "%", "%h", home)
	for line := range strings.Lines(joinContinued.Replace(text)) {
		key, value, _ := strings.Cut(specifiers.Replace(line), "=")
		switch key, value = strings.TrimSpace(key), strings.TrimSpace(value); {
		case key == "ExecStart":
			d.Args = unitQuoting.words(value)
		case key == "Environment":
			d.Env = append(d.Env, unitQuoting.words(value)...)
		case key == "StandardError" && value != "inherit", key == "StandardOutput" && d.stderr == "":
			d.stderr = outputFile(value)
		case key == "EnvironmentFile":
			d.loadEnv(unitQuoting.unescape.Replace(strings.TrimPrefix(value, "-")))
		}
	}
}

// outputFile reads systemd's StandardError= or StandardOutput=.
func outputFile(setting string) string {
	if kind, path, _ := strings.Cut(setting, ":"); kind == "file" || kind == "append" || kind == "truncate" {
		return path
	}
	return ""
}

func (systemd) replacePath(text, from, to string) string {
	return unitCommand.ReplaceAllStringFunc(text, func(setting string) string {
		parts := unitCommand.FindStringSubmatch(setting)
		return parts[1] + unitQuoting.replaceWord(parts[2], from, to)
	})
}

func (systemd) keepVariables(older, newer string) string {
	return swapBlocks(unitVariables, "[Service]\n", "\n", older, newer)
}

func (systemd) state(ctx context.Context, query Query, d *Definition) State {
	out, err := query(ctx, "systemctl", "--user", "is-active", d.Name)
	if err != nil {
		return NoAnswer
	}
	return cmp.Or(systemdStates[strings.TrimSpace(out.Stdout)], NoAnswer)
}

func (systemd) pid(ctx context.Context, query Query, d *Definition) int {
	out, _ := query(ctx, "systemctl", "--user", "show", "--property=MainPID", d.Name) // no answer names none
	pid, _ := strconv.Atoi(osutil.ParseDotenv(out.Stdout)["MainPID"])
	return pid
}

func (systemd) explain(ctx context.Context, query Query, r *Report) {
	const wanted = "LoadState,Result,ExecMainStatus,ExecMainStartTimestampMonotonic,ExecMainExitTimestampMonotonic"
	out, err := query(ctx, "systemctl", "--user", "show", "--property="+wanted, r.Name)
	if err == nil && out.ExitCode != 0 && r.State == NoAnswer {
		r.Unreachable = out.Complaint
	}
	said := osutil.ParseDotenv(out.Stdout)
	r.LoadState, r.Result, r.ExitStatus = said["LoadState"], said["Result"], said["ExecMainStatus"]
	started, _ := time.ParseDuration(said["ExecMainStartTimestampMonotonic"] + "us")
	ended, _ := time.ParseDuration(said["ExecMainExitTimestampMonotonic"] + "us")
	r.Lasted = max(0, ended-started)
}

// lastFailure cuts out of the journal the newest run that ended badly, unless a later one was stopped in good order.
func (systemd) lastFailure(ctx context.Context, query Query, d *Definition, since time.Time) string {
	out, _ := query(ctx, "journalctl", "--user", "--unit", d.Name, "--quiet", "--no-pager", "--output=cat",
		"--lines=400", fmt.Sprint("--since=@", since.Unix())) // there may be no journal
	var run, failed []string
	for line := range strings.Lines(out.Stdout) {
		switch {
		case strings.HasPrefix(line, "Started "):
			run = nil
		case strings.HasPrefix(line, "Stopping "):
			failed = nil
		case strings.Contains(line, ": Main process exited, code="):
			failed = append(slices.Clone(run), line)
		default:
			run = append(run, line)
		}
	}
	return strings.Join(failed, "")
}

func (systemd) stop(ctx context.Context, h Host, d *Definition) error {
	if d.lost && !h.Answers(ctx) {
		return nil
	}
	return h.Run(ctx, "systemctl", "--user", "stop", d.Name)
}

func (systemd) start(ctx context.Context, h Host, d *Definition) error {
	return startUnit(ctx, h, "start", d.Name)
}

func startUnit(ctx context.Context, h Host, verb, unit string) error {
	// The unit may have been replaced, and a crash loop may have used up its starts. If either mattered, start fails.
	_ = h.Run(ctx, "systemctl", "--user", "daemon-reload")
	_ = h.Run(ctx, "systemctl", "--user", "reset-failed", unit)
	return h.Run(ctx, "systemctl", "--user", verb, unit)
}

// Overhear starts a unit that keeps dying once more, and returns its error output, not yet redacted. It is for a
// systemd whose journal cannot be read. A drop-in in runtimeDir redirects that one start. If anything fails, it is "".
func (d *Definition) Overhear(ctx context.Context, h Host, runtimeDir string) string {
	if state := d.State(ctx, h.Query); d.Manager != Systemd || !filepath.IsAbs(runtimeDir) || (state != Restarting && state != GivenUp) {
		return ""
	}
	dir, output := filepath.Join(runtimeDir, "systemd", "user", d.Name+".d"), filepath.Join(runtimeDir, d.Name+".errors")
	dropIn := filepath.Join(dir, "zz-clawtriage.conf")
	setting := "[Service]\nStandardError=file:" + strings.ReplaceAll(output, "%", "%%") + "\n"
	if os.MkdirAll(dir, 0o700) != nil || os.WriteFile(output, nil, 0o600) != nil {
		return ""
	}
	defer func() { _ = os.Remove(output) }()
	_ = os.WriteFile(dropIn, []byte(setting), 0o600)
	_ = startUnit(ctx, h, "restart", d.Name)
	_, _ = os.Remove(dropIn), h.Run(ctx, "systemctl", "--user", "daemon-reload")
	// OpenClaw records by itself a crash that comes later than this.
	osutil.Poll(ctx, AskLimit, func() bool { return d.State(ctx, h.Query) != Running })
	text, _, _ := osutil.ReadTail(output, maxFile)
	return string(text)
}
