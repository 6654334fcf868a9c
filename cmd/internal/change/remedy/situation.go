package remedy

import (
	"slices"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/check"
	"github.com/clawtriage/clawtriage/cmd/internal/snapshot"
)

// A Situation is all that a remedy knows of an installation whose checks fail.
type Situation struct {
	Allowed    Consent
	NoCommands bool // the user has turned OpenClaw's own repair commands off
	Now        time.Time

	Report check.Report
	// Cause is the failure's, Recorded what its record alone says, and Shown what the checks show now.
	Cause, Recorded, Shown cause.ID
	Crash                  Crash
	Update                 Update

	// Diff is how the installation differs from its snapshot. It is empty if none was compared.
	Diff   *snapshot.Difference
	Config Config
	// Served is the start of the last Gateway that is known to have worked, and Began when the fault was
	// first seen. Either is zero if it is not known.
	Served, Began   time.Time
	FailingChannels []string
	NewerServed     bool // a version newer than the snapshot's has been serving
	ChannelsWorked  bool // with this very code and config
	ServiceRemoved  bool // on purpose, it seems

	ByHand      bool
	Serves      bool // the Gateway is ready
	MayStart    bool
	LeftStopped bool // we stopped the Gateway, and have not started it
	Installs    Installs
	LostService string // the definition that is gone, if no snapshot has it
	DeadLocks   []string

	// Steps are those of this repair, oldest first.
	Steps []snapshot.Restore
	// Earlier are those of earlier attempts on the same evidence. Of them, only a start is repeated.
	Earlier []snapshot.Restore
}

// A Crash is what is known of the Gateway's last death.
type Crash struct {
	Cause   cause.ID
	Text    string   // its errors and stacks
	InCode  bool     // it did not end with the status by which it asks for Doctor
	Plugins []string // the enabled ones that an error points at
}

func (s Situation) allows(oneOf Consent) bool { return s.Allowed&oneOf != 0 }

// isCausedBy reports whether anything names one of the causes.
func (s Situation) isCausedBy(causes ...cause.ID) bool {
	return slices.Contains(causes, s.Cause) || slices.Contains(causes, s.Recorded) || slices.Contains(causes, s.Shown)
}

func (s Situation) cliLoads() bool {
	return !s.Report.Fails(check.CLI) && len(s.Diff.PackageDamage()) == 0
}

func (s Situation) stateReads() bool {
	isDamaged := func(c snapshot.Change) bool { return c.Fault == snapshot.Damaged }
	return !s.Diff.TooOld && !s.LacksSoundDatabase() && !slices.ContainsFunc(s.Diff.BrokenDatabases(), isDamaged)
}

// HostFault is a fault of the machine, which no older copy would mend, or "".
func (s Situation) HostFault() cause.ID {
	for _, id := range []cause.ID{s.Shown, s.Crash.Cause} {
		if id == cause.PortInUse || id == cause.DiskFull {
			return id
		}
	}
	return ""
}

// hasTried counts a start only since the last change, after which another may succeed.
func (s Situation) hasTried(plan Plan) bool {
	isSame := func(step snapshot.Restore) bool {
		return step.Plan == plan.What && (plan.From == nil || step.Snapshot == plan.From.Snapshot.ID)
	}
	if plan.What != Restart.What && slices.ContainsFunc(s.Earlier, isSame) {
		return true
	}
	for _, step := range slices.Backward(s.Steps) {
		switch {
		case isSame(step):
			return true
		case plan.What == Restart.What && step.MayHaveChanged():
			return step.Start && step.Outcome != snapshot.Held
		}
	}
	return false
}
