// Package cause names why a failure happened, from its text alone. It does no
// I/O and uses no model.
package cause

import (
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/shell"
)

// An ID names a cause.
type ID string

// The causes.
const (
	PermissionDenied  ID = "permission-denied"
	DiskFull          ID = "disk-full"
	NodeUnsupported   ID = "node-unsupported"
	SourceUnreachable ID = "source-unreachable"
	InstallDirBlocked ID = "install-dir-blocked"
	MissingModule     ID = "missing-module"
	NativeBuild       ID = "native-build"
	InvalidConfig     ID = "invalid-config"
	PluginFailure     ID = "plugin-failure"
	SchemaNewer       ID = "schema-newer"
	StateMigration    ID = "state-migration"
	StateLocked       ID = "state-locked"
	DatabaseCorrupt   ID = "database-corrupt"
	PortInUse         ID = "port-in-use"
	ServiceOwnership  ID = "service-ownership"
	DirtyCheckout     ID = "dirty-checkout"
	SourceBuildFailed ID = "source-build-failed"
	OutOfMemory       ID = "out-of-memory"
	Timeout           ID = "timeout"
	AbandonedRun      ID = "abandoned-run"
	UpdaterDefect     ID = "updater-defect"
	RestartUnhealthy  ID = "restart-unhealthy"
	Unknown           ID = "unknown"

	BadRelease                ID = "bad-release"
	ServiceNotLoaded          ID = "service-not-loaded"
	ServiceManagerUnavailable ID = "service-manager-unavailable"
	MissingTool               ID = "missing-tool"
	SecretMissing             ID = "secret-missing"
	AuthMismatch              ID = "auth-mismatch"
	VersionUnavailable        ID = "version-unavailable"
	ChannelFailing            ID = "channel-failing"

	ModelAuth    ID = "model-auth"
	GatewayHung  ID = "gateway-hung"
	SlowStart    ID = "slow-start"
	TurnsFailing ID = "turns-failing"
)

// Who says who must act.
type Who string

// Those who can act.
const (
	Agent  Who = "agent"  // safe unattended
	Person Who = "person" // needs privilege, consent or a choice about data
	Mixed  Who = "mixed"  // some steps are safe, and some need a person
)

// An Install is what the next steps must fit. Any field may be empty.
type Install struct {
	Manager  openclaw.PackageManager
	Profile  string
	StateDir string // as in an openclaw.Address
	Prefix   string // npm's prefix
	Root     string // the package root, or the checkout
	Version  string // the installed version
	Target   string // the intended version
	Previous string // the version that was installed before
	Snapshot bool   // whether clawtriage restore has a snapshot to go back to
	Shell    shell.Dialect
}

// A Diagnosis says why a failure happened and what to do about it.
type Diagnosis struct {
	Cause   ID     `json:"cause"`
	Summary string `json:"summary"`
	// Evidence quotes the failure, one line each.
	Evidence []string `json:"evidence"`
	// Next can be pasted into a POSIX shell: each entry is a command, which may
	// end in "  # why", or a "# sentence" for what only a person can do.
	Next []string `json:"next"`
	Who  Who      `json:"who"`
}

// All lists the causes.
func All() []ID {
	ids := make([]ID, len(table))
	for i, r := range table {
		ids[i] = r.id
	}
	return ids
}

// IsSpecific reports whether the cause says why, and not only that something failed.
func (id ID) IsSpecific() bool { return id != RestartUnhealthy && id.row().id != Unknown }

// row returns the row of id, or that of Unknown, which is last.
func (id ID) row() *row {
	for i := range table {
		if table[i].id == id {
			return &table[i]
		}
	}
	return &table[len(table)-1]
}
