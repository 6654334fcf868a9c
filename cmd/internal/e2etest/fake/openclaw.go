//go:build unix

package fake

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	Installed = "2026.9.6" // the version of the captures

	Old = "2026.5.7"

	// Without CoreChunk the CLI cannot load. Without GatewayChunk only the Gateway cannot start.
	CoreChunk    = "dist/paths-DehQwyE0.mjs"
	GatewayChunk = "dist/gateway.mjs"
	chunkText    = "export {};\n"

	// Schema is the newest that the package can read of the state database.
	Schema = 18
)

// A Stage is the files that a test and its fakes share. The installation's health follows them.
type Stage struct {
	Dir      string
	Captures string // testdata
}

// currentStage is a fake's way to its world.
func currentStage() Stage { return Stage{os.Getenv("FAKE_STAGE"), os.Getenv("FAKE_CAPTURES")} }

func (s Stage) Home(elem ...string) string {
	return filepath.Join(s.Dir, "home", filepath.Join(elem...))
}
func (s Stage) State(elem ...string) string { return s.Home(".openclaw", filepath.Join(elem...)) }
func (s Stage) Config() string              { return s.State("openclaw.json") }
func (s Stage) Pkg(elem ...string) string {
	return s.Home(".npm-global/lib/node_modules/openclaw", filepath.Join(elem...))
}

// Fake names a file of the fakes' own: "gateway" holds the version that the
// Gateway serves, if it is up, "service" what systemctl says of it, and "hang"
// the start of the openclaw command that never ends. With "doctor-empties" Doctor
// drops every setting, and with "cannot-start" the Gateway fails whatever its files hold.
// "fails-twice" has two starts fail, "lint-minds" gives lint a harmless error, and "uptime" is the Gateway's, in ms.
// With "has-grace", a channel looks well to /readyz from the next start on.
// "old-on-new" appears if the service is started on state that its code cannot read.
func (s Stage) Fake(name string) string { return filepath.Join(s.Dir, "fake", name) }

func (s Stage) version() string {
	var manifest struct{ Version string }
	_ = json.Unmarshal([]byte(Read(s.Pkg("package.json"))), &manifest) // a broken package has no version
	return manifest.Version
}

// Install writes a whole package.
func (s Stage) Install(version string) { Release{Version: version}.installAt(s.Pkg()) }

func (s Stage) Replay(name string) string {
	return strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(s.Captures, "openclaw", name)))), Installed, s.version())
}

// A Change is a command that alters the installation.
type Change struct {
	Command string
	Env     osutil.Env
}

// logChange also refuses a change that is made under no claim (invariant 3).
func (s Stage) logChange(program string, args []string) {
	if os.Getenv("CLAWTRIAGE_CLAIM") == "" {
		panic("a change outside any claim")
	}
	appendJSON(s.Fake("changes"), Change{program + " " + strings.Join(args, " "), os.Environ()})
}

// Lints counts the runs of doctor --lint so far.
func (s Stage) Lints() int { return strings.Count(Read(s.Fake("lints")), "\n") }

func exitWith(complaint string) {
	fmt.Fprintln(os.Stderr, complaint)
	os.Exit(1)
}

func fakeNode() {
	if os.Args[1] == "--version" {
		fmt.Println("v26.10.0")
		return
	}
	if inTrial() {
		currentStage().playInTrial(os.Args[1], os.Args[2:])
		return
	}
	fakeOpenClaw(currentStage(), os.Args[2:])
}

func fakeOpenClaw(s Stage, args []string) {
	is := func(prefix string) bool { return strings.HasPrefix(strings.Join(args, " "), prefix) }
	if is("doctor --lint") {
		appendJSON(s.Fake("lints"), "lint")
	}
	switch hang := Read(s.Fake("hang")); {
	case hang != "" && is(hang):
		signal.Ignore(os.Interrupt, syscall.SIGTERM)
		WriteJSON(s.Fake("hung"), must(boot.Self()))
		s.idle(s.Fake("never"))
	case is("--version"):
		fmt.Print(s.Replay("version.txt"))
	case !s.loads(CoreChunk):
		exitWith(s.Replay("missing-chunk.txt"))
	case s.isOld() && is("doctor --lint"):
		exitWith("error: unknown option '--lint'")
	case is("config validate --json"):
		s.validateConfig()
	case s.isOld() && is("gateway status"):
		fmt.Println(`{"rpc":{"ok":true,"kind":"connect"}}`)
	case is("doctor --lint") && osutil.Exists(s.Fake("lint-cannot-run")):
		os.Exit(2)
	case is("doctor --lint") && s.ConfigInvalid():
		fmt.Print(s.Replay("lint-invalid-config.json"))
		os.Exit(1)
	case is("doctor --lint") && osutil.Exists(s.Fake("lint-minds")):
		fmt.Println(`{"findings":[{"checkId":"core/doctor/skills","severity":"error","message":"a skill lacks its tool"}]}`)
		os.Exit(1)
	case is("doctor --lint"):
		fmt.Print(s.Replay("lint-healthy.json"))
		os.Exit(1) // warnings alone do that
	case is("gateway status"):
		fmt.Print(s.Replay("gateway-status.json"))
	case is("doctor --fix"):
		s.logChange("openclaw", args)
		s.hold("doctor")
		s.doctor()
	case is("health --json"):
		s.printHealth()
	case is("gateway call channels.start --params"):
		s.logChange("openclaw", args)
		_ = os.Remove(s.Fake("channel-held")) // it may not have been
	case is("update --yes"):
		s.fakeUpdater(args)
	case is("update repair"), is("plugins update --all"):
		s.logChange("openclaw", args)
	case is("gateway install --force"):
		s.logChange("openclaw", args)
		Write(s.Home(UnitFile), "[Service]\nExecStart="+s.Home(".npm-global/bin/node")+" "+s.Pkg("openclaw.mjs")+" gateway\n")
		s.StartGateway()
	case is("gateway restart"):
		s.logChange("openclaw", args)
		if !s.gatewayStarts() {
			exitWith("the Gateway did not start")
		}
		s.StartGateway()
	case is("plugins disable -- "), is("plugins enable -- "):
		s.logChange("openclaw", args)
		s.DropFromConfig(Disabled(args[3]))
		if args[1] == "disable" {
			Write(s.Config(), strings.Replace(Read(s.Config()), "{\n", "{\n"+Disabled(args[3]), 1))
		}
	default:
		exitWith(fmt.Sprintf("the fake openclaw does not know %q", args))
	}
}

func fakeNPM() {
	s := currentStage()
	if os.Args[1] == "config" {
		fmt.Println(s.Home(".npm", os.Args[3]))
		return
	}
	if osutil.Exists(s.Fake("registry")) || os.Args[1] == "view" {
		s.npmWithRegistry(os.Args[1:])
		return
	}
	if slices.Contains(os.Args, "--offline") && !osutil.Exists(s.Fake("npm-cache")) {
		exitWith("npm error code ENOTCACHED")
	}
	s.logChange("npm", os.Args[1:])
	Release{Version: strings.TrimPrefix(os.Args[len(os.Args)-1], "openclaw@")}.installAt(rootOf(os.Args))
}

// rootOf is where npm installs the package, given its arguments.
func rootOf(args []string) string {
	if !slices.Contains(args, "--prefix") {
		return currentStage().Pkg()
	}
	return filepath.Join(args[slices.Index(args, "--prefix")+1], "lib/node_modules/openclaw")
}

// failing is what /readyz lists: the text of the file "failing", or the channel of a config with BadRoot.
func (s Stage) failing() string {
	if strings.Contains(Read(s.Config()), BadRoot) {
		return "telegram"
	}
	return Read(s.Fake("failing"))
}

// isOld reports a release from before /startupz and doctor --lint.
func (s Stage) isOld() bool { return s.version() == Old }

// Probe is the Gateway's answer to a GET. The status is 0 if it is down.
func (s Stage) Probe(path string) (status int, body string) {
	const ok, unavailable = 200, 503
	switch version := Read(s.Fake("gateway")); {
	case version == "":
		return 0, ""
	case path == "/readyz" && s.release(version).Restarts:
		return ok, fmt.Sprintf(`{"ready":true,"failing":[],"uptimeMs":%d}`, time.Now().UnixMilli()%restartEvery)
	case path == "/readyz" && osutil.Exists(s.Fake("uptime")):
		return ok, `{"ready":true,"failing":[],"uptimeMs":` + Read(s.Fake("uptime")) + `}`
	case path == "/readyz" && s.failing() != "" && !osutil.Exists(s.Fake("in-grace")):
		return unavailable, fmt.Sprintf(`{"ready":false,"failing":[%q],"uptimeMs":300000}`, s.failing())
	case path == "/readyz":
		return ok, fmt.Sprintf(`{"ready":true,"failing":[],"uptimeMs":%d}`, time.Since(osutil.ModTime(s.Fake("gateway"))).Milliseconds())
	case path == "/startupz" && !s.isOld():
		return ok, fmt.Sprintf(`{"ok":true,"status":"started","version":%q,"uptimeMs":5813}`, version)
	}
	return ok, "<!doctype html>"
}
