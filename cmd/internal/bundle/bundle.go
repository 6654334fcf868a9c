// Package bundle collects what triage needs to know of an installation: the
// checks, and a zip that can be shared. It only reads.
package bundle

import (
	"context"
	"errors"

	"github.com/clawtriage/clawtriage/cmd/internal/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/check"
	"github.com/clawtriage/clawtriage/cmd/internal/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// A Request says what to collect.
type Request struct {
	View  *intake.View
	Check check.Request
	// Failure and Diagnosis are redacted already. Either may be nil.
	Failure   *openclaw.Failure
	Diagnosis *cause.Diagnosis
	Export    bool   // whether to make the zip
	Version   string // clawtriage's
	// Progress, if set, is told of each step, never by two goroutines at once.
	Progress func(string)
}

// A Collection is what was collected.
type Collection struct {
	Report check.Report
	CLI    openclaw.CLI
	Zip    []byte
	Err    error // why there is no zip, though one was asked for
}

// Collect runs the checks and makes the zip.
func Collect(ctx context.Context, req Request) Collection {
	var c Collection
	c.Report, c.CLI = check.Run(ctx, req.Check)
	if req.Export {
		c.Err = errors.New("the zip cannot be made yet")
	}
	return c
}
