package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/clawtriage/clawtriage/cmd/internal/daemon"
	"github.com/clawtriage/clawtriage/cmd/internal/daemon/retention"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/postmortem"
	"github.com/clawtriage/clawtriage/cmd/internal/gateway/stalls"
	"github.com/clawtriage/clawtriage/cmd/internal/home"
	"github.com/clawtriage/clawtriage/cmd/internal/incident"
	"github.com/clawtriage/clawtriage/cmd/internal/incident/intake"
	"github.com/clawtriage/clawtriage/cmd/internal/notify"
	"github.com/clawtriage/clawtriage/cmd/internal/notify/alert"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
	"github.com/clawtriage/clawtriage/cmd/internal/task"
)

// A Part is something of our own that can come to need a person.
type Part struct {
	Name  string
	Fault error  // nil if it needs nobody
	Fix   string // what to do about a fault; the fault of a store says that itself
	store bool
	// scheduled is set if setup check has findings of its own for it, made with the scheduled run's environment.
	scheduled bool
}

// CheckHome is the one list of what can need a person in our own home, which both
// debug check and setup check print. It changes nothing.
func CheckHome(ctx context.Context, t Target) []Part {
	h := t.Home
	return []Part{
		store("claims", h.Claims.Check(ctx)),
		store("incidents", incident.Open(h).Check()),
		store("outbox", notify.Open(h).Check()),
		store("probes", postmortem.Open(h).Check()),
		store("tasks", task.Open(h).Check()),
		store("records", checkRecords(ctx, t)),
		part("disk", checkDisk(ctx, h), "until then, failures are told but not repaired"),
		part("snapshots", snapshot.Open(h, t.In).Check(ctx), "once it is removed, run "+t.In.Command("snapshot")),
		part("config", h.ConfigFault, "correct it; until then failures are only diagnosed"),
		part("messages", notify.Open(h).CheckRecorded(),
			"free some space or make "+h.Path("outbox")+" writable; the next run records it"),
		part("ownership", h.CheckOwners(), h.OwnerFix()),
		part("privacy", h.CheckPrivate(), "its mode cannot be changed from here: run chmod go= on it where it can"),
		part("artifacts", intake.CheckArtifacts(t.In), "make it readable to this account; the next run reads it"),
		{Name: "alerts", Fault: daemon.Unreached(h, t.In), scheduled: true},
	}
}

// checkRecords finds those of a newer version, and their stuck locks. A damaged one is rebuilt, and needs nobody.
func checkRecords(ctx context.Context, t Target) error {
	_, stallsErr := stalls.Recorded(t.Home, t.In)
	_, probesErr := postmortem.Warnings(t.Home, t.In)
	return errors.Join(intake.Check(ctx, t.Home, t.In), alert.CheckMemory(ctx, t.Home, t.In),
		retention.CheckMemory(t.Home, t.In), stallsErr, probesErr)
}

// checkDisk finds a home that is full, or that has a folder in which no file can be made.
func checkDisk(ctx context.Context, h *home.Home) error {
	if full := retention.CheckSpace(ctx, h); full != nil {
		return full
	}
	for _, name := range []string{"", "installations", "incidents", "queue", "outbox", "tasks"} {
		if err := osutil.Unwritable(h.Path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is not a writable folder (%w). Make it one", h.Path(name), err)
		}
	}
	return nil
}

func store(name string, fault error) Part { return Part{Name: name, Fault: fault, store: true} }

func part(name string, fault error, fix string) Part { return Part{Name: name, Fault: fault, Fix: fix} }

// homeFindings gives one finding for all the stores, and one for each other part that needs a person.
func homeFindings(ctx context.Context, t Target) []Finding {
	var stores error
	var others []Finding
	for _, p := range CheckHome(ctx, t) {
		switch {
		case p.store:
			stores = errors.Join(stores, p.Fault)
		case p.Fault != nil && !p.scheduled:
			others = append(others, findingOf(p.Name, "", p.Fault, p.Fix))
		}
	}
	return append([]Finding{findingOf("stores", t.Home.Dir, stores, "see "+t.In.Command("debug", "check"))}, others...)
}
