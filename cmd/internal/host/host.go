// Package host measures what the machine shows now about an installation. It
// only reads, and starts no process.
package host

import (
	"context"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// Facts is what the host shows.
type Facts struct{}

// A Line is one fact, worded for display.
type Line struct {
	Label   string `json:"label"`
	Text    string `json:"text"`
	Problem bool   `json:"problem"`
}

// Inspect measures the host.
func Inspect(ctx context.Context, in *openclaw.Installation, p openclaw.Program, nodeVersion string, since time.Time) Facts {
	return Facts{}
}

// Lines words the facts for display.
func (f Facts) Lines() []Line { return nil }

// MissingFiles reports whether the package lacks a file or a dependency.
func (f Facts) MissingFiles() bool { return false }

// Shows reports whether the host still shows a cause.
func (f Facts) Shows(id cause.ID) (present, known bool, detail string) { return false, false, "" }
