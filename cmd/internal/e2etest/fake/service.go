//go:build unix

package fake

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// UnitFile is the Gateway's systemd unit, within the home.
const UnitFile = ".config/systemd/user/openclaw-gateway.service"

// Crash, in GatewayChunk or in an enabled plugin's index.js, makes the Gateway die as it starts.
const Crash = "throw new Error('boom');\n"

// loads reports whether Node could import a chunk.
func (s Stage) loads(chunk string) bool {
	return osutil.Exists(s.Pkg(chunk)) && !strings.Contains(Read(s.Pkg(chunk)), "\x00")
}

// stateHeader is the start of the state database, which may be huge.
func (s Stage) stateHeader() string {
	f, err := os.Open(s.State("state/openclaw.sqlite"))
	if err != nil {
		return ""
	}
	defer f.Close()
	return string(must(io.ReadAll(io.LimitReader(f, 100))))
}

// stateOpens reads the database's header, so a test must leave no schema in a WAL.
func (s Stage) stateOpens() bool {
	const schemaOffset = 60
	header := s.stateHeader()
	if header == "" {
		return true
	}
	var manifest struct {
		OpenClaw struct{ SchemaVersions struct{ State uint32 } }
	}
	_ = json.Unmarshal([]byte(Read(s.Pkg("package.json"))), &manifest) // a broken package reads nothing
	return strings.HasPrefix(header, "SQLite format 3\x00") && len(header) >= schemaOffset+4 &&
		binary.BigEndian.Uint32([]byte(header[schemaOffset:])) <= manifest.OpenClaw.SchemaVersions.State
}

// pluginCrashes also writes the record that the real Gateway leaves, whose stack names a copy of the plugin.
func (s Stage) pluginCrashes() bool {
	for _, script := range must(filepath.Glob(s.State("extensions/*/index.js"))) {
		id := filepath.Base(filepath.Dir(script))
		if !strings.Contains(Read(script), Crash) || strings.Contains(Read(s.Config()), Disabled(id)) {
			continue
		}
		copied := s.State("tmp/plugin-captures/0/captures/build/package-0/node_modules", id, "index.js")
		s.recordCrash("boom", "Error: boom\n    at Timeout._onTimeout (file://"+copied+":1:121)")
		return true
	}
	return false
}

func (s Stage) gatewayStarts() bool {
	codeRuns := s.loads(CoreChunk) && s.loads(GatewayChunk) && !strings.Contains(Read(s.Pkg(GatewayChunk)), Crash)
	hostFails := osutil.Exists(s.Fake("cannot-start")) || os.Remove(s.Fake("fails-once")) == nil
	if lock := s.State("tmp/openclaw-0/gateway.1.lock"); osutil.Exists(lock) {
		Write(s.State("logs/stability/openclaw-stability-1.json"), `{"error":{"message":"GatewayLockError: gateway already running"}}`)
		return false
	}
	if os.Rename(s.Fake("fails-twice"), s.Fake("fails-once")) == nil || hostFails || strings.Contains(Read(s.Config()), Fatal) {
		return false
	}
	return codeRuns && !s.ConfigInvalid() && s.stateOpens() && !s.pluginCrashes()
}

// unitRuns reports whether the Node and the script that the unit names exist.
func (s Stage) unitRuns() bool {
	text := Read(s.Home(UnitFile)) + Read(s.Home(UnitFile+".d/override.conf"))
	command := strings.Fields(strings.TrimPrefix(text[max(0, strings.LastIndex(text, "ExecStart=")):], "ExecStart="))
	return len(command) >= 3 && osutil.Exists(command[0]) && osutil.Exists(command[1]) && command[2] == "gateway"
}

// exitStatus is that of a service that has failed.
func (s Stage) exitStatus() int {
	switch {
	case !s.unitRuns():
		return 203
	case s.ConfigInvalid():
		return 78
	}
	return 1
}

// StartGateway does what systemd would: the Gateway serves, or the service has failed.
func (s Stage) StartGateway() {
	state, serving := "failed", ""
	if s.gatewayStarts() && (s.unitRuns() || !osutil.Exists(s.Home(UnitFile))) {
		state, serving = "active", s.version()
	}
	if s.release(s.version()).Crashes {
		s.recordCrash(ReleaseError, "TypeError: "+ReleaseError+"\n    at startGateway (file://"+s.Pkg(GatewayChunk)+":1:7)")
	}
	_ = os.Remove(s.Fake("uptime"))
	_ = os.Rename(s.Fake("has-grace"), s.Fake("in-grace"))
	Write(s.Fake("gateway"), serving)
	Write(s.Fake("service"), state)
}

func fakeSystemctl() {
	s, args := currentStage(), os.Args[1:]
	state := Read(s.Fake("service"))
	if len(args) < 2 || args[0] != "--user" || state == "" {
		exitWith("Failed to connect to bus: No medium found")
	}
	isOurs := len(args) == 3 && args[2] == filepath.Base(UnitFile)
	isLoaded := isOurs && (osutil.Exists(s.Home(UnitFile)) || state == "active")
	switch verb := args[1]; {
	case verb == "is-active":
		if fmt.Println(state); state != "active" {
			os.Exit(3)
		}
	case verb == "daemon-reload":
	case verb == "show" && !osutil.Exists(s.Home(UnitFile)):
		fmt.Println("LoadState=not-found\nResult=success\nExecMainStatus=0")
	case verb == "show":
		if pid := Read(s.Fake("pid-of-gateway")); Read("/proc/"+pid+"/stat") != "" && pid != "" && Read("/proc/"+pid+"/cmdline") != "" {
			fmt.Println("MainPID=" + pid)
		}
		fmt.Printf("LoadState=loaded\nResult=exit-code\nExecMainStatus=%d\n", s.exitStatus())
	case !isLoaded:
		exitWith(fmt.Sprintf("Failed to %s: Unit %s not loaded.", verb, args[len(args)-1]))
	case verb == "reset-failed" && state == "failed":
		Write(s.Fake("service"), "inactive")
	case verb == "reset-failed":
	case verb == "stop":
		s.logChange("systemctl", args[1:2])
		for pid := Read(s.Fake("pid-of-gateway")); pid != "" && Read("/proc/"+pid+"/cmdline") != ""; {
			time.Sleep(20 * time.Millisecond) // the drain
		}
		Write(s.Fake("gateway"), "")
		if state != "failed" {
			Write(s.Fake("service"), "inactive")
		}
	case verb == "start":
		if strings.HasPrefix(s.stateHeader(), "SQLite") && s.version() != "" && !s.stateOpens() {
			Write(s.Fake("old-on-new"), s.version())
		}
		if s.logChange("systemctl", args[1:2]); state != "active" {
			s.StartGateway()
		}
	default:
		exitWith(fmt.Sprintf("the fake systemctl does not know %q", args))
	}
}
