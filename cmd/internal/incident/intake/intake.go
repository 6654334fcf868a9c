// Package intake turns what OpenClaw leaves behind into incidents: it parses,
// redacts, merges copies, names the cause, saves the prompt and enqueues. It
// takes no claim, so a busy or fenced installation still gets its diagnosis.
package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/event"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// An Intake feeds one home's queue.
type Intake struct {
	Home      *home.Home
	Tell      event.Tell
	NoRestart bool // for the prompt
	Quiet     bool // nobody reads Tell, so new incidents are marked untold
}

// Quietly is the intake of a command that is about something else. The next once or watch prints its diagnoses.
func Quietly(h *home.Home) Intake { return Intake{Home: h, Tell: func(event.Item) {}, Quiet: true} }

// A pass is one look at every source, made under the journal's lock.
type pass struct {
	Intake
	in      *openclaw.Installation
	store   *incident.Store
	journal *journal
	now     time.Time
	lost    losses

	// update is the incident of an update of our own, which all failures since updateBegan join.
	update      incident.ID
	updateBegan time.Time

	sightings []sighting
	// warnings are told once the journal has recorded that they were.
	warnings []string
	// errs are faults of one source, which do not stop the others.
	errs []error
}

// A sighting is one copy of a failure.
type sighting struct {
	failure openclaw.Failure // redacted
	source  incident.Source
	time    time.Time // when it was recorded
	began   time.Time // when the failing run began, if that is known
	key     string    // identifies the failure; "" leaves that to its run or content

	familiarity familiarity
}

// Run takes in whatever is new, without starting a process, and returns what
// is then known. When nothing has changed it opens none of OpenClaw's files and
// writes nothing. The view is usable even beside an error, unless it is nil.
func (i Intake) Run(ctx context.Context, in *openclaw.Installation) (*View, error) {
	return i.withPass(ctx, in, func(p *pass) { p.scan(ctx) })
}

// FileUpdate is Run, with the failure of an update that we ran. Whatever else has failed since it began joins that.
func (i Intake) FileUpdate(ctx context.Context, in *openclaw.Installation, f openclaw.Failure, began time.Time) (incident.ID, error) {
	name := began.UTC().Format(time.RFC3339Nano)
	s := sighting{failure: f, source: incident.Source{Kind: incident.FromUpdate, Name: name}, time: began, key: "update " + name}
	if f.Result.RunID != "" {
		s.key = "run " + f.Result.RunID
	}
	id := incident.NewID(in.Name(), s.key)
	view, err := i.withPass(ctx, in, func(p *pass) {
		p.update, p.updateBegan = id, began
		p.see(s)
		p.scan(ctx)
	})
	if view == nil {
		return "", err
	}
	return id, nil // a fault of another source is for the next run to report
}

func (p *pass) scan(ctx context.Context) {
	p.journal.locate(p.in)
	_ = p.Home.RecordName(p.in) // the journal, beside it, reports a folder that cannot be written
	// Artifacts come first: the updater finishes its ledger row before it writes them.
	p.scanSupport()
	p.scanState(ctx)
	p.scanTemp()
}

// withPass records incidents before the journal, so a crash between the two
// repeats a merge, which changes nothing, and never loses a failure.
func (i Intake) withPass(ctx context.Context, in *openclaw.Installation, collect func(*pass)) (*View, error) {
	var flush func()
	i.Tell, flush = i.Tell.Deferred()
	defer flush()
	j, err := openJournal(ctx, i.Home.InstallationDir(in), i.Tell.Warn)
	if err != nil {
		return nil, err
	}
	defer j.close()
	p := &pass{Intake: i, in: in, store: incident.Open(i.Home), journal: j, now: time.Now()}
	collect(p)
	if err := p.rebuild(ctx); err != nil {
		return nil, err
	}
	if err := p.merge(ctx); err != nil {
		return nil, err
	}
	j.Orphans = p.lost.orphans
	if len(j.Orphans) > 0 {
		// Some are back. One that has left since has not been looked for.
		left := p.findOrphans()
		j.Orphans = slices.DeleteFunc(left, func(id incident.ID) bool { return !slices.Contains(p.lost.orphans, id) })
	}
	if err := j.save(); err != nil {
		return nil, err
	}
	for _, warning := range p.warnings {
		i.Tell.Say(event.Warning, warning)
	}
	return p.view(), errors.Join(p.errs...)
}

// see records a copy of a failure, redacting it first.
func (p *pass) see(s sighting) {
	s.failure.Rewrite(p.in.Redact)
	if s.time.After(p.now) {
		s.time = p.now // a clock step must not keep a failure young, or newest, for ever
	}
	p.sightings = append(p.sightings, s)
}

// warn tells of a lasting fault once. An empty text says that it has cleared.
func (p *pass) warn(topic, text string) {
	if text == "" {
		delete(p.journal.Warnings, topic)
		return
	}
	text = p.in.Excerpt(text, 600)
	if p.journal.Warnings[topic] != text {
		p.journal.Warnings[topic] = text
		p.warnings = append(p.warnings, text)
	}
}
