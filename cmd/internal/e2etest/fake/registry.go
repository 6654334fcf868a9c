//go:build unix

package fake

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// ReleaseError is what the Gateway of a release that crashes says.
const ReleaseError = "Cannot read properties of undefined (reading 'listen')"

// restartEvery is the life, in milliseconds, of a Gateway that restarts.
const restartEvery = 1000

// A Release is a version in the registry. The zero value of each other field is a good release's.
type Release struct {
	Version     string
	Node        string // its engines
	Migrates    bool   // it raises the state's schema
	Corrupt     bool   // its tarball fails its checksum
	Crashes     bool   // its Gateway dies as it starts as a service, and so passes a trial
	Mute        bool   // in a trial, it fails each turn
	LosesLogins bool   // in a trial, its Doctor removes them
	Restarts    bool   // its Gateway serves, but starts anew every second
	Breaks      string // the plugin or channel that does not work with it
	Tag         string // one that names it, besides latest
	// Late makes Breaks hold only outside a trial, from the second time that its health is asked.
	Late bool
	// Unreachable has its dependencies fail to download.
	Unreachable bool
}

// Publish replaces the registry's releases. The last is the latest. Until then the registry is unreachable.
func (s Stage) Publish(releases ...Release) {
	WriteJSON(s.Fake("registry"), releases)
}

// release finds a version or tag. It has no version if there is none.
func (s Stage) release(name string) Release {
	var all []Release
	_ = json.Unmarshal([]byte(Read(s.Fake("registry"))), &all) // no registry has none
	for i, r := range all {
		if r.Version == name || (r.Tag == name && name != "") || (name == "latest" && i == len(all)-1) {
			return r
		}
	}
	return Release{}
}

func (r Release) manifest() string {
	schema := Schema
	if r.Migrates {
		schema++
	}
	return fmt.Sprintf(`{"name":"openclaw","version":%q,"bin":{"openclaw":"openclaw.mjs"},`+
		`"engines":{"node":%q},"openclaw":{"schemaVersions":{"state":%d,"agent":23}}}`, r.Version, cmp.Or(r.Node, ">=22"), schema)
}

// unpack replaces the package. It is half there at the hold "swapping".
func (s Stage) unpack(r Release) {
	if Read(s.Fake("gateway")) != "" {
		panic("an install under a running Gateway")
	}
	must(0, os.RemoveAll(s.Pkg()))
	Write(s.Pkg("package.json"), r.manifest())
	s.hold("swapping")
	r.installAt(s.Pkg())
}

func (r Release) installAt(root string) {
	Write(filepath.Join(root, "package.json"), r.manifest())
	Write(filepath.Join(root, "openclaw.mjs"), "#!/usr/bin/env node\n")
	Write(filepath.Join(root, "dist/postinstall-inventory.json"), fmt.Sprintf("[%q,%q]", CoreChunk, GatewayChunk))
	Write(filepath.Join(root, CoreChunk), chunkText)
	Write(filepath.Join(root, GatewayChunk), chunkText)
	if r.Crashes {
		Write(filepath.Join(root, GatewayChunk), Crash)
	}
}

// integrityError has the length and order of npm's own: the line that decides is in the middle.
var (
	digest         = "sha512-" + strings.Repeat("A", 86) + "=="
	integrityError = strings.Repeat("npm warn tarball tarball data for openclaw ("+digest+") seems to be corrupted. Trying again.\n", 2) +
		"npm error code EINTEGRITY\n" +
		"npm error " + digest + " integrity checksum failed when using sha512: wanted " + digest + " but got " + digest + ". (4096 bytes)\n" +
		"npm error A complete log of this run can be found in: ~/.npm/_logs/2026-12-29T23_14_47_483Z-debug-0.log"
)

func (s Stage) npmWithRegistry(args []string) {
	i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "openclaw@") })
	spec := args[i]
	r := s.release(strings.TrimPrefix(spec, "openclaw@"))
	switch command := strings.Join(args, " "); {
	case !osutil.Exists(s.Fake("registry")):
		exitWith("npm error code ECONNREFUSED\nnpm error FetchError: request to http://registry.invalid/openclaw failed, " +
			"reason: connect ECONNREFUSED")
	case r.Version == "":
		exitWith("npm error code E404\nnpm error 404 No match found for version " + strings.TrimPrefix(spec, "openclaw@"))
	case command == "view "+spec+" --json":
		fmt.Println(r.manifest())
	case r.Corrupt:
		exitWith(integrityError)
	case command == "cache add "+spec:
	case r.Unreachable:
		exitWith("npm error code ECONNRESET\nnpm error network request to http://registry.invalid/zod failed")
	case strings.HasPrefix(command, "install --global --prefix "+s.Home(".npm-global")+" "):
		s.logChange("npm", args)
		s.beOnlyUpdater()
		s.unpack(r)
	case strings.HasPrefix(command, "install --global --prefix "):
		r.installAt(rootOf(args))
		s.hold("staging")
	default:
		exitWith(fmt.Sprintf("the fake npm does not know %q", args))
	}
}

// recordCrash leaves the record that the real Gateway does as it dies.
func (s Stage) recordCrash(message, stack string) {
	name := fmt.Sprintf("openclaw-stability-%d-uncaught_exception.json", time.Now().UnixNano())
	Write(s.State("logs/stability", name), fmt.Sprintf(`{"version":1,"error":{"message":%q,"stack":%q}}`, message, stack))
}
