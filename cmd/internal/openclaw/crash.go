package openclaw

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const maxStabilityFile = 8 << 20

// LastCrash is the error and stack of the Gateway's newest crash or failed start, if that
// came after since. It is not yet redacted.
func (in *Installation) LastCrash(since time.Time) string {
	for _, path := range slices.Backward(in.StabilityFiles()) {
		if info, err := os.Stat(path); err != nil || info.ModTime().Before(since) {
			break
		}
		var record struct {
			Error struct{ Message, Stack string }
		}
		if osutil.ReadJSON(path, maxStabilityFile, &record) == nil && record.Error.Message+record.Error.Stack != "" {
			if strings.Contains(record.Error.Stack, record.Error.Message) {
				return record.Error.Stack
			}
			return record.Error.Message + "\n" + record.Error.Stack
		}
	}
	return ""
}

// NamedIn reports whether an error points at the plugin: by a file of it, which OpenClaw may run from a copy, or by its id.
func (p Plugin) NamedIn(text string) bool {
	text = strings.ReplaceAll(text, `\`, "/")
	marks := []string{
		"/extensions/" + p.ID + "/", `plugin "` + p.ID + `"`, "plugin " + p.ID + " ", "plugin " + p.ID + ":",
		"[plugins] " + p.ID + " ", "plugin-errors: " + p.ID + ":",
	}
	if strings.Contains(text, "/plugin-captures/") || strings.Contains(text, "/npm/projects/") {
		marks = append(marks, "/node_modules/"+p.ID+"/", "/node_modules/"+p.Package+"/")
	}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

// Blames reports whether the updater named a plugin as what failed.
func (f Failure) Blames(plugin string) bool {
	return slices.ContainsFunc(f.FailedSteps(), func(s Step) bool {
		return slices.ContainsFunc(s.FailureFacts, func(fact Fact) bool { return fact.PluginID == plugin })
	})
}

// HasServed reports that the Gateway is ready on a version, and has been for minutes.
func (g Gateway) HasServed(ctx context.Context, version string) bool {
	s := g.Readiness(ctx)
	return s.Down == nil && s.Uptime >= statedb.StableAfter && g.Version(ctx) == version
}

// StaysReady watches a ready Gateway until it has been up for life, and fails if it goes down or starts anew.
func (g Gateway) StaysReady(ctx context.Context, life time.Duration) (err error) {
	var last time.Duration
	osutil.Poll(ctx, life, func() bool {
		s := g.Readiness(ctx)
		err = s.Down
		if err == nil && s.Uptime < last {
			err = errors.New("it has started anew")
		}
		last = s.Uptime
		return err != nil || s.Uptime >= life
	})
	if err != nil {
		return fmt.Errorf("the Gateway did not stay up: %w", err)
	}
	return nil
}
