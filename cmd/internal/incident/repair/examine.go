package repair

import (
	"context"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
)

// An Examination is the installation as measured now, outside any incident.
type Examination struct {
	Report    check.Report
	Diagnosis *cause.Diagnosis // nil unless something is known to fail
}

// IsWell reports that every check passes, and that the Gateway was not left stopped.
func (e Examination) IsWell() bool { return e.Report.Status() == check.Pass && !e.Report.Stopped }

// Examine measures the installation, takes no claim and writes nothing. It gives the quick checks to
// onQuick, and with quickOnly stops there, having started no Node. It fails only if ctx ends.
func Examine(
	ctx context.Context, h *home.Home, in *openclaw.Installation, tell event.Tell, quickOnly bool, onQuick func(check.Report),
) (Examination, error) {
	view := intake.Now(ctx, h, in)
	w := NewWorker(h, view, tell)
	req := w.CheckRequest(ctx, incident.Incident{})
	req.Channels, req.Turns, req.Tolerated = true, true, nil
	e := Examination{Report: check.RunQuick(ctx, req)}
	if ctx.Err() != nil {
		return e, context.Cause(ctx)
	}
	onQuick(e.Report)
	if !quickOnly {
		req.Patience = w.HangTime(ctx)
		req.Steady = w.steadyTime(ctx)
		if e.Report.Of(check.Gateway).Status == check.Pass {
			req.Gateway = check.Expectation{Running: true}
		}
		slow, err := w.Check(ctx, req)
		if err != nil {
			return e, err
		}
		e.Report = e.Report.Merge(slow.Report)
	}
	site := w.Installation()
	switch _, isBroken := view.DiagnoseReport(e.Report); {
	case !isBroken:
	case quickOnly:
		e.Diagnosis = new(site.Diagnose(ctx, incident.Incident{}, e.Report, site.GlanceAtFiles(ctx)))
	default:
		tell.Say(event.Progress, "Looking for the cause...")
		e.Diagnosis = new(site.Diagnose(ctx, incident.Incident{}, e.Report, site.ReadFiles(ctx, nil, true)))
	}
	return e, context.Cause(ctx)
}
