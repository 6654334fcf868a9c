package openclaw

import (
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// A refusal is a kind of failure that an unattended repair must leave alone,
// known by a reason code or by the failure's text.
type refusal struct {
	what  string
	codes []string
	text  *lazyregexp.Regexp
}

var refusals = []refusal{
	{what: "the update was cancelled",
		codes: []string{"cancelled", "managed-service-handoff-cancelled", "requester-revoked"}},
	{what: "the updater refused on grounds of ownership", codes: []string{
		"service-revalidation-failed", "managed-service-preflight", "global-install-foreign-destination", "rollback-checkout-dirty"}},
	// A bad config also yields database-schema-preflight, so that code alone is no refusal.
	{what: "the updater refused on grounds of the state's schema", codes: []string{"state-migrated-no-rollback"},
		text: lazyregexp.MustCompile(`(?i)newer schema|` +
			`schema (version )?\d+ .{0,60}(supports|newer)|written by (a )?(newer|later)`)},
	{what: "the update needs the owner's consent",
		codes: []string{"downgrade-confirmation-required", "PLUGIN_CAPABILITY_CONSENT_REQUIRED"},
		text:  lazyregexp.MustCompile(`(?i)capability.consent|--accept-capabilities`)},
	{what: "another Gateway holds the lock",
		text: lazyregexp.MustCompile(`(?i)GatewayLockError|gateway (is )?already running|` +
			`another gateway instance|failed to acquire gateway lock`)},
	{what: "an external supervisor manages this installation", codes: []string{"external-supervisor-update-required"}},
}

// Refusal says why the failure rules out an unattended repair, or returns "".
func (f Failure) Refusal() string {
	codes := []string{f.Result.Reason, f.Error, f.Result.PostUpdate.Plugins.Reason}
	if r := f.Result.Recovery; r != nil {
		if isTrue(r.ServiceRestartSafe) && isTrue(r.PackageRollbackVerified) && r.Service == "healthy" {
			return "the updater rolled back and verified the old version"
		}
		codes = append(codes, r.Reason)
	}
	for _, step := range f.FailedSteps() {
		// SIGKILL is the kernel's doing and a timeout the updater's; neither is a change of mind.
		if (step.Signal == "SIGINT" || step.Signal == "SIGTERM") && !strings.Contains(step.Termination, "timeout") && !step.Killed {
			return "the update was cancelled"
		}
		for _, fact := range step.FailureFacts {
			codes = append(codes, fact.Code)
		}
	}
	text := f.Text()
	for _, r := range refusals {
		byCode := slices.ContainsFunc(r.codes, func(code string) bool { return slices.Contains(codes, code) })
		if byCode || (r.text != nil && r.text.MatchString(text)) {
			return r.what
		}
	}
	return ""
}

// Preliminary reports a failure that says nothing new about earlier ones: a
// crash loop or an outage, or an update that never got past being requested.
func (f Failure) Preliminary() bool {
	return f.Kind != UpdateFailure || f.Result.Reason == ReasonNeverStarted ||
		strings.Contains(f.Text(), "Another update executor owns")
}

func isTrue(verdict *bool) bool { return verdict != nil && *verdict }
