package cause

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

type step = openclaw.Step

func failed(name, stderr string) step {
	return step{Name: name, ExitCode: new(int64(1)), StderrTail: stderr}
}

func update(reason string, steps ...step) openclaw.Failure {
	return openclaw.Failure{Kind: openclaw.UpdateFailure, Result: openclaw.Result{Status: "error", Mode: "npm", Reason: reason, Steps: steps}}
}

func install(stderr string) openclaw.Failure {
	return update("global-install-failed", failed("package-install", stderr))
}

func doctor(stderr string) openclaw.Failure {
	return update("doctor-failed", failed("openclaw doctor", stderr))
}

func down(kind openclaw.FailureKind, text string) openclaw.Failure {
	return openclaw.Failure{Kind: kind, Error: "The Gateway is down.", Result: openclaw.Result{Steps: []step{{Name: "gateway start", StderrTail: text}}}}
}

func pluginError(message string) openclaw.Failure {
	f := update("post-update-plugins")
	f.Result.PostUpdate.Plugins.Status = "error"
	f.Result.PostUpdate.Plugins.NPM.Outcomes = []openclaw.PluginNote{{PluginID: "notes", Status: "error", Message: message}}
	return f
}

var neverSettled = step{Name: "gateway recovery verification", FailureFacts: []openclaw.Fact{{Check: "settled", Code: "timeout", Message: "Gateway did not settle"}}}

// Each case's quote must be in the evidence.
var cases = []struct {
	name    string
	want    ID
	quote   string
	failure openclaw.Failure
}{
	{"launcher", UpdaterDefect, "launcher backup", install("Package rollback launcher backup changed: ~/bin/openclaw")},
	{"prefix inside a path", UpdaterDefect, `\?\`, doctor(`ENOENT: mkdir 'D:\tmp\snap\?\D:\state'`)},
	{"prefix that starts a path", InstallDirBlocked, "EBUSY", install(`EBUSY: rename '\\?\C:\npm\openclaw' -> '\\?\C:\npm\old'`)},
	{"errno", DiskFull, "ENOSPC", install("npm error code ENOSPC")},
	{"sqlite full", DiskFull, "disk is full", doctor("database or disk is full")},
	{"npm only warns of a full disk", DiskFull, "ENOSPC", install("npm warn tar TAR_ENTRY_ERROR ENOSPC: no space left on device, write")},
	{"heap", OutOfMemory, "heap", doctor("FATAL ERROR: JavaScript heap out of memory")},
	{"killed", OutOfMemory, "SIGKILL", update("build-failed", step{Name: "build", Signal: "SIGKILL", Termination: "signal"})},
	{"newer schema", SchemaNewer, "version 9", doctor("database uses newer schema version 9; this build supports 7")},
	{"engine", NodeUnsupported, "EBADENGINE", install("npm error code EBADENGINE")},
	{"no node", NodeUnsupported, "env:", down(openclaw.Outage, "/usr/bin/env: 'node': No such file or directory")},
	{"no node on macOS", NodeUnsupported, "env:", down(openclaw.Outage, "env: node: No such file or directory")},
	{"unsafe sqlite", NodeUnsupported, "WAL-reset", doctor("SQLite 3.46 has the WAL-reset database corruption bug")},
	{"malformed", DatabaseCorrupt, "malformed", doctor("Failed migrating sessions: database disk image is malformed")},
	{"leftover", InstallDirBlocked, "ENOTEMPTY", install("npm error code ENOTEMPTY npm error syscall rename")},
	{"loaded library", InstallDirBlocked, "EPERM", install(`EPERM: operation not permitted, unlink 'C:\npm\vec.node'`)},
	{"eacces", PermissionDenied, "EACCES", install("ERR_PNPM_EACCES mkdir '/usr/lib/x'")},
	{"npm's exit code alone", PermissionDenied, "243", update("global-install-failed", step{Name: "global update", ExitCode: new(int64(243))})},
	{"port", PortInUse, "EADDRINUSE", down(openclaw.CrashLoop, "listen EADDRINUSE 127.0.0.1:4000")},
	{"handoff", ServiceOwnership, "handoff", update("managed-service-handoff-failed")},
	{"no bus", ServiceManagerUnavailable, "bus", update("update-failed", failed("stop", "Failed to connect to bus: No medium found"))},
	{"busy", StateLocked, "locked", doctor("migration failed: database is locked")},
	{"waiting for a lease", StateLocked, "lease", doctor("timed out waiting for the plugin lease")},
	{"gyp", NativeBuild, "gyp ERR!", install("npm error gyp ERR! stack Error: Cannot find module 'nan'")},
	{"local changes", DirtyCheckout, "overwritten", update("preflight-no-good-commit", failed("checkout", "error: files would be overwritten by checkout"))},
	{"dns", SourceUnreachable, "EAI_AGAIN", install("npm error code EAI_AGAIN")},
	{"bad download", SourceUnreachable, "EINTEGRITY", install("npm error code EINTEGRITY")},
	{"slow registry", SourceUnreachable, "ETIMEDOUT", install("npm error code ETIMEDOUT")},
	{"bun", SourceUnreachable, "manifest", install("error: ConnectionRefused downloading package manifest openclaw")},
	{"ssh key", SourceUnreachable, "publickey", update("fetch-failed", failed("git fetch", "Permission denied (publickey)."))},
	{"compiler", SourceBuildFailed, "TS2307", update("build-failed", failed("build", "a.ts(1,1): error TS2307: Cannot find module 'b'"))},
	{"step name as the reason", SourceBuildFailed, "deps install", update("deps install")},
	{"chunk", MissingModule, "dist/a.mjs", down(openclaw.CrashLoop, "throw new ERR_MODULE_NOT_FOUND(\nCannot find module 'dist/a.mjs'")},
	{"killed for time", Timeout, "termination", update("doctor-failed", step{Name: "doctor", Signal: "SIGKILL", Termination: "timeout"})},
	{"ledger detail", Timeout, "termination", update(openclaw.ReasonAbandoned, failed("doctor", "timeout; checking plugins"))},
	{"the cap", Timeout, "300 s", update("doctor-failed", failed("candidate doctor", "schema migration pending (299500ms)"))},
	{"lint finding", InvalidConfig, "Unrecognized", down(openclaw.Outage, `core/doctor/final-config-validation: Unrecognized key: "old"`)},
	{"migration", StateMigration, "migrations", doctor("startup migrations did not complete cleanly")},
	{"advice with a reason", StateMigration, "migrate", doctor("store is old; run openclaw doctor --fix to migrate its rows")},
	{"no plugin release", PluginFailure, "notes", pluginError("npm error code E404")},
	{"plugin behind a dead network", SourceUnreachable, "ENOTFOUND", pluginError("getaddrinfo ENOTFOUND registry")},
	{"dead driver", AbandonedRun, "abandoned", update(openclaw.ReasonAbandoned)},
	{"dead before it began", AbandonedRun, "abandoned", update(openclaw.ReasonNeverStarted)},
	{"failed before it died", VersionUnavailable, "E404", update(openclaw.ReasonAbandoned, failed("package-install", "npm error code E404"))},
	{"refused probe", RestartUnhealthy, "restart-unhealthy", update("restart-unhealthy", failed("gateway verification", "ECONNREFUSED, timed out"))},
	{"silent crash loop", RestartUnhealthy, "exit 1", down(openclaw.CrashLoop, "exit 1")},
	{"outage with network noise", RestartUnhealthy, "", down(openclaw.Outage, "getaddrinfo ENOTFOUND chat.example, timed out")},
	{"own code", BadRelease, "ReferenceError", down(openclaw.CrashLoop, "ReferenceError: x is not defined\n at file:///lib/openclaw/dist/a.js")},
	{"a plugin's code", PluginFailure, "not a function", down(openclaw.CrashLoop, "TypeError: x is not a function\n at ~/.openclaw/extensions/notes/a.js")},
	{"no unit", ServiceNotLoaded, "not found", down(openclaw.Outage, "Unit openclaw-gateway.service not found.")},
	{"no git", MissingTool, "spawn git", install("npm error code ENOENT npm error syscall spawn git")},
	{"no variable", SecretMissing, "BOT_KEY", down(openclaw.Outage, `Invalid config: Missing env var "BOT_KEY"`)},
	{"revoked bot", ChannelFailing, "telegram", down(openclaw.Degraded, "the Gateway serves, with failing channels: telegram")},
	{"stale token", AuthMismatch, "mismatch", down(openclaw.Outage, "unauthorized: gateway token mismatch")},
	{"cut inside the phrase", UpdaterDefect, "backup changed", install("…uncher backup changed: ~/bin/openclaw")},

	{"phase only", Unknown, "global-install-failed", update("global-install-failed", neverSettled)},
	{"a consequence is no cause", Unknown, "", update("state-migrated-no-rollback")},
	{"error beats reason", InvalidConfig, "Unrecognized", update("database-schema-preflight", failed("schema", `Unrecognized key: "x"`))},
	{"first failure wins", PermissionDenied, "EACCES", update("", failed("a", "EACCES"), failed("b", "ENOSPC"))},
	{"a silent step yields", DiskFull, "ENOSPC", update("", failed("a", "it broke"), failed("b", "ENOSPC"))},
	{"recovery is noise", Unknown, "it broke", update("", failed("a", "it broke"), failed("gateway recovery verification", "Cannot find module 'x'"))},
	{"advisory step", Unknown, "", update("", step{Name: "a", StderrTail: "EACCES", Advisory: &openclaw.Advisory{}})},
	{"npm warning", Unknown, "", install("npm warn EBADENGINE Unsupported engine npm warn cleanup EPERM npm error code 1")},
	{"error after a cut warning", DiskFull, "ENOSPC", install("npm warn deprecated a@1: use...ror code ENOSPC")},
	{"lint warning", Unknown, "", doctor(`{"severity":"warning","message":"Unrecognized key"}`)},
	{"advice", Unknown, "", doctor("It broke. Run `openclaw doctor --fix` if the config is invalid")},
	{"a key's cooldown, as OpenClaw cuts it", ModelAuth, "auth/billing",
		down(openclaw.Unanswered, "the last 2 turns failed: Inline API key is temporari ... rovider auth/billing failure.")},
	{"revoked key", ModelAuth, "401", down(openclaw.Unanswered, "the last 2 turns failed: 401 authentication_error")},
	{"hung", GatewayHung, "no progress", down(openclaw.Outage, openclaw.ErrHung.Error())},
	{"slow", SlowStart, "still starting", down(openclaw.Outage, "It is meant to run, and "+openclaw.ErrSlow.Error())},
	{"unanswered", TurnsFailing, "dispatched", down(openclaw.Unanswered, "messages arrive and are never dispatched")},
	{"inside a word", Unknown, "", doctor("filePermissions and filebusy look fine")},
}

func TestDiagnose(t *testing.T) {
	untested := All()
	for _, c := range cases {
		untested = slices.DeleteFunc(untested, func(id ID) bool { return id == c.want })
		t.Run(c.name, func(t *testing.T) {
			got := Diagnose(c.failure, Install{})
			if got.Cause != c.want || !strings.Contains(strings.Join(got.Evidence, "\n"), c.quote) {
				t.Errorf("got %s %q, want %s quoting %q", got.Cause, got.Evidence, c.want, c.quote)
			}
		})
	}
	if len(untested) > 0 {
		t.Errorf("no case for %v", untested)
	}
}

func TestListsAreNeverNull(t *testing.T) {
	text, err := json.Marshal(Diagnose(openclaw.Failure{}, Install{}))
	if err != nil || strings.Contains(string(text), "null") {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestEvidenceIsShortPlainLines(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"ENOSPC", " npm warn ", "\n", "\x1b[2J", "...", "İ", "\xff", `\?\`, strings.Repeat("é", 200)}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(t, "text"), "")
		for _, line := range Diagnose(update(text, failed(text, text)), Install{}).Evidence {
			if line == "" || len(line) > quoteBefore+quoteAfter+3 || !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
				t.Fatalf("bad evidence %q", line)
			}
		}
	})
}

// The worst case: three full steps that match nothing.
func BenchmarkDiagnose(b *testing.B) {
	s := failed("package-install", strings.Repeat("npm error the command did something that nobody has seen ", 25))
	f := update("global-install-failed", s, s, s)
	for b.Loop() {
		Diagnose(f, Install{})
	}
}
