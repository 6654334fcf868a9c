//go:build unix

package fake

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// A StateChange is what a fake asks its test to write to the state database, as it has no SQLite of its own.
type StateChange struct {
	Migrate bool
	// The rest is a row of the update ledger.
	Run, Status, Reason, Before, Target string
	Driver                              boot.Instance
}

// StatePath is where a world takes a StateChange, on the Gateway's port.
const StatePath = "/fake/state"

// changeState does without net/http, which would make every fake slower to start.
func changeState(c StateChange) {
	conn, body := must(net.Dial("tcp", os.Getenv("FAKE_ADDRESS"))), must(json.Marshal(c))
	defer conn.Close()
	must(fmt.Fprintf(conn, "POST %s HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s", StatePath, len(body), body))
	must(io.Copy(io.Discard, conn))
}

// hold waits at a step that the file "hold" names, until there is a file "go on". It says so in "held".
func (s Stage) hold(step string) {
	if Read(s.Fake("hold")) == step {
		WriteJSON(s.Fake("held"), must(boot.Self()))
		s.idle(s.Fake("go on"))
	}
}

// beOnlyUpdater keeps a lock until the process ends, and leaves the file "overlap" if another has it.
func (s Stage) beOnlyUpdater() {
	if !lockForLife(s.Fake("updater")) {
		Write(s.Fake("overlap"), "two updaters")
		exitWith("Another update executor owns this installation")
	}
}

// migrate is what a release's Doctor does to the state.
func (s Stage) migrate() {
	if s.release(s.version()).Migrates {
		changeState(StateChange{Migrate: true})
	}
}

// fakeUpdater lets the old Gateway serve while it stages, and leaves it down on a release that crashes.
// Its holds are "staged", "stopped", "swapping" and "migrated".
func (s Stage) fakeUpdater(args []string) {
	s.logChange("openclaw", args)
	restarts := !slices.Contains(args, "--no-restart")
	if len(args) < 4 || args[2] != "--tag" || (restarts && len(args) > 4) || len(args) > 5 {
		exitWith(fmt.Sprintf("the fake updater does not know %q", args))
	}
	s.beOnlyUpdater()
	self := must(boot.Self())
	r := s.release(args[3])
	run := StateChange{Run: fmt.Sprint("run-", self.PID), Status: "running", Before: s.version(), Target: r.Version, Driver: self}
	changeState(run)
	fail := func(reason, step, complaint string) {
		run.Status, run.Reason = "failed", reason
		changeState(run)
		Write(s.State("logs/support", "openclaw-update-failure-"+run.Run+".json"), fmt.Sprintf(
			`{"result":{"runId":%q,"status":"error","mode":"npm","reason":%q,"steps":[{"name":%q,"exitCode":1,"stderrTail":%q}]}}`,
			run.Run, reason, step, complaint))
		exitWith(complaint)
	}

	fmt.Println("Staging", r.Version)
	if r.Corrupt {
		fail("global-install-failed", "global update", integrityError)
	}
	s.hold("staged")
	if restarts {
		Write(s.Fake("gateway"), "")
		Write(s.Fake("service"), "inactive")
	}
	fmt.Println("Activating", r.Version)
	s.hold("stopped")
	s.unpack(r)
	s.migrate()
	s.hold("migrated")
	if restarts {
		if s.StartGateway(); Read(s.Fake("gateway")) == "" {
			fail("restart-unhealthy", "restart", "The Gateway did not become healthy.")
		}
	}
	run.Status = "succeeded"
	changeState(run)
}

// printHealth reports the installed plugins, and the channel that the file "channel" names.
func (s Stage) printHealth() {
	serving := Read(s.Fake("gateway"))
	if serving == "" {
		exitWith("gateway closed (1006)")
	}
	broken := s.release(serving).Breaks
	if s.release(serving).Late && !osutil.Exists(s.Fake("asked")) {
		Write(s.Fake("asked"), "")
		broken = ""
	}
	s.reportHealth(s.State(), broken)
}

// reportHealth gives the channel the error in the file "channel-error".
func (s Stage) reportHealth(state, broken string) {
	channel := Read(s.Fake("channel"))
	loaded, failing := []string{}, []map[string]string{}
	for _, dir := range must(filepath.Glob(filepath.Join(state, "extensions/*"))) {
		if id := filepath.Base(dir); id == broken {
			failing = append(failing, map[string]string{"id": id, "error": "api.register is not a function"})
		} else {
			loaded = append(loaded, id)
		}
	}
	printJSON(map[string]any{
		"ok": true, "plugins": map[string]any{"loaded": loaded, "errors": failing},
		"channels": map[string]any{channel: map[string]any{
			"running": channel != broken && !osutil.Exists(s.Fake("channel-held")), "connected": channel != s.failing(), "lastError": Read(s.Fake("channel-error")),
		}},
	})
}
