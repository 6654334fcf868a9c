// Package metrics measures an installation from what is stored, and exports
// the same gauges as a Prometheus textfile and over OTLP.
package metrics

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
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

// A sender sends gauges somewhere.
type sender func(context.Context, []*gauge) error

type target struct {
	send    sender
	warning string // for when send fails
}

// An Exporter sends an installation's metrics wherever the config and the environment ask.
type Exporter struct {
	home    *home.Home
	in      *openclaw.Installation
	tell    event.Tell
	targets []target
	told    []string // the warnings given, kept here too in case they cannot be saved
}

// New does no I/O. version is the program's.
func New(h *home.Home, in *openclaw.Installation, version string, tell event.Tell) *Exporter {
	e := &Exporter{home: h, in: in, tell: tell}
	if h.Config.Metrics.TextfileDir != "" { // first, since it is quick
		e.targets = append(e.targets, target{e.writeTextfile, "the metrics textfile was not written"})
	}
	if send := otlp(in.Env, h.Config.Metrics.OTLPEndpoint, version); send != nil {
		e.targets = append(e.targets, target{send, "metrics were not sent"})
	}
	return e
}

// Enabled reports whether there is anywhere to send the metrics.
func (e *Exporter) Enabled() bool { return len(e.targets) > 0 }

// Interval is how often watch should export.
func (e *Exporter) Interval() time.Duration {
	if ms, err := strconv.ParseInt(e.in.Env.Get("OTEL_METRIC_EXPORT_INTERVAL"), 10, 32); err == nil && ms > 0 {
		return time.Duration(ms) * time.Millisecond
	}
	return defaultEvery
}

// Run exports once. It never fails: a fault is a warning, given once however many runs it lasts.
func (e *Exporter) Run(ctx context.Context) error {
	path := filepath.Join(e.home.InstallationDir(e.in), "metrics.json")
	record, _ := home.LoadOrRebuild(path, formatVersion, &e.told, e.tell.Warn)
	gauges := measure(ctx, e.home, e.in)
	var failing []string
	for _, t := range e.targets {
		err := t.send(ctx, gauges)
		if err == nil || ctx.Err() != nil {
			continue
		}
		failing = append(failing, t.warning)
		if !slices.Contains(e.told, t.warning) {
			e.tell.Warn(t.warning + ": " + e.in.Excerpt(err.Error(), 300))
		}
	}
	if ctx.Err() != nil || (slices.Equal(e.told, failing) && !record.Damaged()) {
		return nil
	}
	e.told = failing
	if record != nil {
		_ = record.Save(e.told) // at worst the warning is repeated
	}
	return nil
}

// installationID tells installations apart without giving away a path.
func installationID(h *home.Home, in *openclaw.Installation) string {
	return filepath.Base(h.InstallationDir(in))
}
