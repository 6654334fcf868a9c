package check

import (
	"context"
	"sync"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// A Memo lets the checks of several incidents share one run of each command.
// Replace it once the installation may have changed. It serves one measurement at a time.
type Memo struct {
	launch         *launch
	status, health func() openclaw.Answer
}

// Used reports whether the next measurement would reuse an earlier one's commands.
func (m *Memo) Used() bool { return m.launch != nil }

// start runs the commands' first part, unless that was done. The rest run when first asked for.
func (m *Memo) start(ctx context.Context, c *checker) launch {
	if m.launch == nil {
		l := c.launch(ctx)
		m.launch = &l
		m.status = sync.OnceValue(func() openclaw.Answer { return l.cli.AskStatus(ctx, c.Limit) })
		m.health = sync.OnceValue(func() openclaw.Answer { return l.cli.AskHealth(ctx, c.Limit) })
	}
	return *m.launch
}
