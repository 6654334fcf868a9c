package check

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/redact"
)

const (
	// logWindow is how far from the failure a log may have been written. The
	// updater can wait 30 minutes between npm's exit and its own record.
	logWindow = 35 * time.Minute
	maxLogs   = 20 // that are opened
	logHead   = 8 << 10
	logTail   = 32 << 10
	logLines  = 20
	maxNPMRC  = 1 << 20
)

// NPMLog is the end of npm's log of an install of OpenClaw.
type NPMLog struct {
	Path    string    `json:"path"`
	Written time.Time `json:"written"`
	// Failed means that Lines are npm's errors. Otherwise it logged none.
	Failed bool     `json:"failed"`
	Lines  []string `json:"lines"`
}

type npmConfig struct{ cache, logs string }

// readNPMConfig finds npm's folders as npm does for a global install: by
// environment, the user's npmrc, the prefix's npmrc, then the default.
func readNPMConfig(in *openclaw.Installation, p openclaw.Program) npmConfig {
	fromEnv := func(key string) string {
		name := "npm_config_" + strings.ReplaceAll(key, "-", "_")
		return cmp.Or(in.Env.Get(name), in.Env.Get(strings.ToUpper(name)))
	}
	files := []string{cmp.Or(osutil.Absolute(fromEnv("userconfig"), in.Home), filepath.Join(in.Home, ".npmrc"))}
	if p.Prefix() != "" {
		files = append(files, filepath.Join(p.Prefix(), "etc", "npmrc"))
	}
	folder := func(key string) string {
		value := fromEnv(key)
		for _, file := range files {
			if value == "" {
				value = os.Expand(npmrcValue(file, key), in.Env.Get)
			}
		}
		return osutil.Absolute(value, in.Home)
	}
	cache := filepath.Join(in.Home, ".npm")
	if runtime.GOOS == "windows" {
		cache = filepath.Join(cmp.Or(in.Env.Get("LOCALAPPDATA"), in.Home), "npm-cache")
	}
	cache = cmp.Or(folder("cache"), cache)
	return npmConfig{cache: cache, logs: cmp.Or(folder("logs-dir"), filepath.Join(cache, "_logs"))}
}

func npmrcValue(path, key string) (value string) {
	text, _ := osutil.ReadText(path, maxNPMRC) // most hosts have none
	for line := range strings.Lines(string(text)) {
		if k, v, _ := strings.Cut(line, "="); strings.TrimSpace(k) == key {
			value = strings.Trim(strings.TrimSpace(v), `"'`)
		}
	}
	return value
}

// inspectNPMLog returns the newest log about OpenClaw from around since that
// has errors, or else the newest without.
func inspectNPMLog(in *openclaw.Installation, dir string, since time.Time) *NPMLog {
	entries, _ := os.ReadDir(dir) // npm may never have run
	var logs []fs.FileInfo
	for _, entry := range entries {
		info, err := entry.Info()
		isLog := err == nil && info.Mode().IsRegular() && strings.HasSuffix(entry.Name(), ".log")
		if isLog && info.ModTime().Sub(since).Abs() <= logWindow {
			logs = append(logs, info)
		}
	}
	slices.SortFunc(logs, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })

	var best *NPMLog
	for _, info := range logs[:min(len(logs), maxLogs)] {
		path := filepath.Join(dir, info.Name())
		lines, failed := readNPMLog(path)
		if len(lines) == 0 || (best != nil && !failed) {
			continue
		}
		best = &NPMLog{Path: in.Excerpt(path, maxText), Written: info.ModTime().UTC(), Failed: failed, Lines: excerpt(in, lines)}
		if failed {
			break
		}
	}
	return best
}

// readNPMLog returns the error lines at the end of a log, or all of its last
// lines if there are none. It returns nothing unless npm was asked for OpenClaw.
func readNPMLog(path string) (lines []string, failed bool) {
	f, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, logHead)) // what was read is still worth showing
	if !slices.ContainsFunc(strings.Split(string(head), "\n"), func(line string) bool {
		isCommandLine := strings.Contains(line, " verbose argv ") || strings.Contains(line, " verbose title ")
		return isCommandLine && strings.Contains(line, "openclaw")
	}) {
		return nil, false
	}

	tail, _, _ := osutil.ReadTail(path, logTail) // whole lines, as a cut one may begin inside a secret
	var errs []string
	for line := range strings.Lines(string(tail)) {
		// A line is "NUMBER LEVEL TEXT".
		_, line, _ = strings.Cut(strings.TrimSpace(line), " ")
		if text, ok := strings.CutPrefix(line, "error "); ok {
			errs = append(errs, text)
		} else if line != "" {
			lines = append(lines, line)
		}
	}
	if len(errs) > 0 {
		return errs, true
	}
	return lines, false
}

// excerpt redacts lines together, as a secret may span several, and keeps the
// first few, which hold npm's error code, and the last.
func excerpt(in *openclaw.Installation, lines []string) []string {
	const first = 4
	lines = strings.Split(in.Redact(strings.Join(lines, "\n")), "\n")
	if len(lines) > logLines {
		lines = slices.Replace(lines, first, len(lines)-(logLines-first-1), "...")
	}
	for i, line := range lines {
		lines[i] = redact.Clip(strings.Join(strings.Fields(line), " "), maxText)
	}
	return lines
}
