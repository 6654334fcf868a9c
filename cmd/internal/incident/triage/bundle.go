package triage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
)

// A bundleRequest says what triage is to collect: the checks, and a zip that can
// be shared. Collecting only reads the installation.
type bundleRequest struct {
	View  *intake.View
	Check check.Request
	// Failure and Diagnosis are redacted already. Either may be nil.
	Failure   *openclaw.Failure
	Diagnosis *cause.Diagnosis
	Export    bool   // whether to make the zip
	Version   string // clawtriage's
	// Progress is told of each step, on the caller's goroutine.
	Progress func(string)
}

// A collection is what was collected.
type collection struct {
	check.Survey
	Zip []byte
	Err error // why there is no zip, though one was asked for
}

// A part is one file of the zip, or why it is missing.
type part struct {
	name string
	data any
	err  error
}

// collectBundle runs the checks and makes the zip. A part that cannot be collected
// is named in the manifest, with why, and stops nothing.
func collectBundle(ctx context.Context, req bundleRequest) collection {
	if !req.Export {
		req.Progress("Running Doctor and the checks")
		return collection{Survey: check.Run(ctx, req.Check)}
	}

	req.Progress("Running Doctor and the checks, and reading the config and logs")
	in := req.View.In
	var config, logs, stability, ledger part
	var wg sync.WaitGroup
	wg.Go(func() { config = configPart(in) })
	wg.Go(func() { logs = logsPart(in) })
	wg.Go(func() { stability = stabilityPart(in) })
	wg.Go(func() { ledger = ledgerPart(ctx, in) })
	req.Check.AskAnyway = true
	survey := check.Run(ctx, req.Check)
	wg.Wait()

	c := collection{Survey: survey}
	if ctx.Err() != nil {
		c.Err = fmt.Errorf("collection was interrupted: %w", context.Cause(ctx))
		return c
	}
	req.Progress("Packing the zip")
	c.Zip, c.Err = pack(in, newManifest(req.Version, c.Report), []part{
		optional("failure.json", req.Failure, "no failure is recorded"),
		optional("diagnosis.json", req.diagnosis(c.Report), "no failure is recorded and no check fails"),
		doctorPart(c.Report),
		{name: "host.json", data: c.Host},
		ledger,
		config,
		answerPart("gateway-status.json", survey.StatusAnswer),
		answerPart("gateway-health.json", survey.HealthAnswer),
		logs,
		stability,
	})
	return c
}

func (r bundleRequest) diagnosis(report check.Report) *cause.Diagnosis {
	if now, ok := r.View.DiagnoseReport(report); ok && r.Diagnosis == nil {
		return &now
	}
	return r.Diagnosis
}

func optional[T any](name string, data *T, whyNot string) part {
	if data == nil {
		return part{name: name, err: errors.New(whyNot)}
	}
	return part{name: name, data: data}
}

func doctorPart(report check.Report) part {
	return part{name: "doctor.json", data: struct {
		Checks   []check.Check      `json:"checks"`
		Findings []openclaw.Finding `json:"findings"`
	}{report.Checks, append([]openclaw.Finding{}, report.Findings...)}}
}

func ledgerPart(ctx context.Context, in *openclaw.Installation) part {
	p := part{name: "ledger.json"}
	state, err := in.ReadState(ctx)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.err = errors.New("OpenClaw has no state database")
	case err != nil && len(state.Runs) == 0:
		p.err = err
	}
	runs := append([]statedb.Run{}, state.Runs...)
	for i := range runs {
		runs[i].Driver.Host = ""
	}
	p.data = runs
	return p
}
