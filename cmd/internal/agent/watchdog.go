package agent

import (
	"cmp"
	"fmt"
	"time"
)

// The default allowances for a turn that shows no progress.
const (
	DefaultStall     = 5 * time.Minute
	DefaultToolStall = 15 * time.Minute
)

const (
	// busyShare is the part of one core that counts as activity. An idle event
	// loop uses some, so any use at all would not do.
	busyShare = 0.05
	maxOpen   = 1024 // tool calls followed at once
)

// A treeSample is the agent's process tree at one moment, by process ID.
type treeSample map[int32]processSample

type processSample struct {
	cpu     time.Duration // used since it began
	command bool          // run by the agent, rather than a part of it
}

// A watchdog decides whether a turn has stalled. It reads no clock and no
// process itself: it is told of each event, and look is called at every interval.
type watchdog struct {
	stall, toolStall time.Duration
	hiddenTools      bool // the stream reports no tool start

	open       map[string]bool // the tool calls that have not ended
	retrying   bool
	progressed bool // since the last look
	looked     time.Time
	tree       treeSample    // at the last look, if that found the stream silent
	quiet, cpu time.Duration // since the last progress
}

func newWatchdog(t Turn, now time.Time) *watchdog {
	stall := cmp.Or(t.Stall, DefaultStall)
	return &watchdog{
		stall: stall, toolStall: max(stall, cmp.Or(t.ToolStall, DefaultToolStall)),
		hiddenTools: !t.Agent.hasProtocol() && t.Agent.Name.profile().hiddenTools, open: map[string]bool{}, looked: now,
	}
}

func (w *watchdog) interval() time.Duration {
	return min(max(w.stall/10, 10*time.Millisecond), 5*time.Second)
}

func (w *watchdog) observe(e Event) {
	if e.Progress() {
		w.progressed, w.retrying = true, false
	}
	switch e.Kind {
	case KindToolStart:
		if len(w.open) < maxOpen {
			w.open[e.Call] = true
		}
	case KindToolEnd, KindDenied:
		delete(w.open, e.Call)
	case KindRetry:
		w.retrying = true
	}
}

// look returns the reason to stop the turn, or nil. It samples the tree only if
// the stream has been silent since the last look.
func (w *watchdog) look(now time.Time, take func() treeSample) *stop {
	// A late look means that we were suspended or kept the agent waiting, which
	// is not the agent's silence.
	elapsed := min(now.Sub(w.looked), 2*w.interval())
	w.looked = now
	if w.progressed {
		w.progressed, w.tree, w.quiet, w.cpu = false, nil, 0, 0
		return nil
	}
	tree := take()
	a := tree.since(w.tree)
	w.tree, w.quiet, w.cpu = tree, w.quiet+elapsed, w.cpu+a.cpu

	inTool := len(w.open) > 0 || w.hiddenTools && a.running
	limit, detail := w.stall, ""
	switch {
	case inTool && (a.spawning || busy(a.commandCPU, elapsed)):
		w.quiet, w.cpu = 0, 0
	case inTool:
		limit, detail = w.toolStall, " in a tool call"
	case w.retrying:
		detail = ", only retries"
	case busy(w.cpu, w.quiet):
		// It may be working or spinning, so this earns more time, but not for ever.
		limit, detail = w.toolStall, ", though its processes were busy"
	}
	if w.quiet < limit {
		return nil
	}
	return &stop{SystemAborted, fmt.Sprintf("stalled: no progress for %s%s", limit, detail)}
}

func busy(cpu, during time.Duration) bool {
	return cpu > 0 && cpu.Seconds() >= busyShare*during.Seconds()
}

// activity is what a tree did between two samples.
type activity struct {
	cpu, commandCPU time.Duration
	running         bool // a command is alive
	spawning        bool // a new command started while an earlier one still runs
}

func (c treeSample) since(before treeSample) (a activity) {
	var lasting, fresh bool
	for pid, m := range c {
		earlier, known := before[pid]
		var used time.Duration
		if known {
			used = max(0, m.cpu-earlier.cpu)
		}
		a.cpu += used
		if m.command {
			a.commandCPU += used
			lasting, fresh = lasting || known, fresh || !known
		}
	}
	a.running, a.spawning = lasting || fresh, lasting && fresh
	return a
}
