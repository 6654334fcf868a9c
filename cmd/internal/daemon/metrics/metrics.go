// Package metrics measures an installation from what is stored, and exports
// the same gauges as a Prometheus textfile and over OTLP.
package metrics

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/daemon"
	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	formatVersion = 1
	defaultEvery  = time.Minute
)

// A gauge is one metric. Its name is the same in every export.
type gauge struct {
	name, help string
	samples    []sample
}

type sample struct {
	labels []label
	value  float64
}

type label struct{ name, value string }

// add adds to the sample that has these labels.
func (g *gauge) add(value float64, labels ...label) {
	if i := slices.IndexFunc(g.samples, func(s sample) bool { return slices.Equal(s.labels, labels) }); i >= 0 {
		g.samples[i].value += value
	} else {
		g.samples = append(g.samples, sample{labels, value})
	}
}

// An export sends gauges somewhere.
type export func(context.Context, []*gauge) error

// Duties export the metrics at the end of once, and regularly under watch.
// There are none when metrics are off. They never fail: a fault is a warning,
// given once however many runs it lasts.
func Duties(h *home.Home, in *openclaw.Installation, version string, tell event.Tell) []daemon.Duty {
	exports := map[string]export{}
	if dir := h.Config.Metrics.TextfileDir; dir != "" {
		exports["the metrics textfile was not written"] = func(_ context.Context, gauges []*gauge) error {
			user, err := osutil.UserHome(in.Env)
			if err != nil {
				return err
			}
			return writeTextfile(filepath.Join(osutil.Absolute(dir, user), "clawtriage-"+installationID(h, in)+".prom"), gauges)
		}
	}
	if send := otlp(in.Env, h.Config.Metrics.OTLPEndpoint, version); send != nil {
		exports["metrics were not sent"] = send
	}
	if len(exports) == 0 {
		return nil
	}
	every := defaultEvery
	if ms, err := strconv.ParseInt(in.Env.Get("OTEL_METRIC_EXPORT_INTERVAL"), 10, 32); err == nil && ms > 0 {
		every = time.Duration(ms) * time.Millisecond
	}

	var told []string // outlives a record that cannot be saved
	return []daemon.Duty{{Stage: daemon.After, Every: every, Run: func(ctx context.Context) error {
		record, _ := home.Load(filepath.Join(h.InstallationDir(in), "metrics.json"), formatVersion, &told)
		gauges := measure(ctx, h, in)
		var failing []string
		for _, fault := range slices.Backward(slices.Sorted(maps.Keys(exports))) { // the file first: it is quick
			if err := exports[fault](ctx, gauges); err != nil && ctx.Err() == nil {
				if failing = append(failing, fault); !slices.Contains(told, fault) {
					tell.Say(event.Warning, fault+": "+in.Excerpt(err.Error(), 300))
				}
			}
		}
		if ctx.Err() == nil && !slices.Equal(told, failing) {
			if told = failing; record != nil {
				_ = record.Save(told) // at worst the warning is repeated
			}
		}
		return nil
	}}}
}

// installationID tells installations apart without giving away a path.
func installationID(h *home.Home, in *openclaw.Installation) string {
	return filepath.Base(h.InstallationDir(in))
}

func identity(h *home.Home, in *openclaw.Installation) []label {
	return []label{{"installation", installationID(h, in)}, {"profile", cmp.Or(in.Profile, "default")}}
}
