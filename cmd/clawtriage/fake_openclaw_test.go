//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/claims"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

const (
	installed = "2026.9.6" // the version of the captures

	goodConfig = "{\n  gateway: { mode: \"local\" },\n}\n"
	// staleKey makes a config invalid, and Doctor can remove it. badKey takes an agent.
	staleKey = "  staleOption: true,\n"
	badKey   = "  badOption: true,\n"

	// Without coreChunk the CLI cannot load. Without gatewayChunk only the Gateway cannot start.
	coreChunk    = "dist/paths-DehQwyE0.mjs"
	gatewayChunk = "dist/gateway.mjs"
)

// A stage is the files that a test and its fakes share. The installation's health follows them.
type stage struct {
	dir      string
	captures string // testdata
}

// currentStage is a fake's way to its world.
func currentStage() stage { return stage{os.Getenv("FAKE_STAGE"), os.Getenv("FAKE_CAPTURES")} }

func (s stage) home(elem ...string) string {
	return filepath.Join(s.dir, "home", filepath.Join(elem...))
}
func (s stage) state(elem ...string) string { return s.home(".openclaw", filepath.Join(elem...)) }
func (s stage) config() string              { return s.state("openclaw.json") }
func (s stage) pkg(elem ...string) string {
	return s.home(".npm-global/lib/node_modules/openclaw", filepath.Join(elem...))
}

// fake names a file of the fakes' own: "gateway" holds the version that the
// Gateway serves, if it is up, "service" what systemctl says of it, and "hang"
// the start of the openclaw command that never ends.
func (s stage) fake(name string) string { return filepath.Join(s.dir, "fake", name) }

func (s stage) version() string { return openclaw.Program{Root: s.pkg()}.Package().Version }

// install writes a whole package.
func (s stage) install(version string) {
	write(s.pkg("package.json"), fmt.Sprintf(`{"name":"openclaw","version":%q,"bin":{"openclaw":"openclaw.mjs"},"engines":{"node":">=22"}}`, version))
	write(s.pkg("openclaw.mjs"), "#!/usr/bin/env node\n")
	write(s.pkg("dist/postinstall-inventory.json"), fmt.Sprintf("[%q,%q]", coreChunk, gatewayChunk))
	write(s.pkg(coreChunk), "")
	write(s.pkg(gatewayChunk), "")
}

func (s stage) configInvalid() bool {
	text := read(s.config())
	return strings.Contains(text, staleKey) || strings.Contains(text, badKey)
}

func (s stage) dropFromConfig(line string) {
	write(s.config(), strings.ReplaceAll(read(s.config()), line, ""))
}

func (s stage) replay(name string) string {
	return strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(s.captures, "openclaw", name)))), installed, s.version())
}

// A change is a command that alters the installation.
type change struct {
	Command string
	Env     osutil.Env
}

// logChange also refuses a change that is made under no claim (invariant 3).
func (s stage) logChange(program string, args []string) {
	if os.Getenv(claims.MarkerEnv) == "" {
		panic("a change outside any claim")
	}
	f := must(os.OpenFile(s.fake("changes"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	defer f.Close()
	must(0, json.NewEncoder(f).Encode(change{program + " " + strings.Join(args, " "), os.Environ()}))
}

func exitWith(complaint string) {
	fmt.Fprintln(os.Stderr, complaint)
	os.Exit(1)
}

func fakeNode() {
	if os.Args[1] == "--version" {
		fmt.Println("v26.10.0")
		return
	}
	fakeOpenClaw(currentStage(), os.Args[2:])
}

func fakeOpenClaw(s stage, args []string) {
	is := func(prefix string) bool { return strings.HasPrefix(strings.Join(args, " "), prefix) }
	switch hang := read(s.fake("hang")); {
	case hang != "" && is(hang):
		signal.Ignore(os.Interrupt, syscall.SIGTERM)
		write(s.fake("hung"), string(must(json.Marshal(must(boot.Self())))))
		s.idle(s.fake("never"))
	case is("--version"):
		fmt.Print(s.replay("version.txt"))
	case !exists(s.pkg(coreChunk)):
		exitWith(s.replay("missing-chunk.txt"))
	case is("doctor --lint") && exists(s.fake("lint-cannot-run")):
		os.Exit(2)
	case is("doctor --lint") && s.configInvalid():
		fmt.Print(s.replay("lint-invalid-config.json"))
		os.Exit(1)
	case is("doctor --lint"):
		fmt.Print(s.replay("lint-healthy.json"))
		os.Exit(1) // warnings alone do that
	case is("gateway status"):
		fmt.Print(s.replay("gateway-status.json"))
	case is("doctor --fix"):
		s.logChange("openclaw", args)
		s.dropFromConfig(staleKey)
	case is("update repair"):
		s.logChange("openclaw", args)
	case is("gateway restart"):
		s.logChange("openclaw", args)
		if s.configInvalid() || !exists(s.pkg(gatewayChunk)) {
			exitWith("the Gateway did not start")
		}
		write(s.fake("service"), "active")
		write(s.fake("gateway"), s.version())
	default:
		exitWith(fmt.Sprintf("the fake openclaw does not know %q", args))
	}
}

func fakeNPM() {
	s := currentStage()
	s.logChange("npm", os.Args[1:])
	s.install(strings.TrimPrefix(os.Args[len(os.Args)-1], "openclaw@"))
}

func fakeSystemctl() {
	state := read(currentStage().fake("service"))
	if len(os.Args) < 3 || os.Args[2] != "is-active" || state == "" {
		exitWith("Failed to connect to bus: No medium found")
	}
	if fmt.Println(state); state != "active" {
		os.Exit(3)
	}
}

// serveGateway answers the Gateway's probes.
func (s stage) serveGateway(w http.ResponseWriter, r *http.Request) {
	switch version := read(s.fake("gateway")); {
	case version == "":
		panic(http.ErrAbortHandler)
	case r.URL.Path == "/readyz":
		fmt.Fprint(w, `{"ready":true,"failing":[],"uptimeMs":5727}`)
	case r.URL.Path == "/startupz":
		fmt.Fprintf(w, `{"ok":true,"status":"started","version":%q,"uptimeMs":5813}`, version)
	default:
		fmt.Fprint(w, "<!doctype html>")
	}
}
