package openclaw

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// MaxArtifact is the most bytes a failure artifact may hold. OpenClaw writes at most 8 KiB.
const MaxArtifact = 64 << 10

// ErrIncomplete is the fault of an artifact that may still be being written.
var ErrIncomplete = errors.New("the JSON is empty or cut short")

// SupportDir is where the updater leaves its failure artifacts.
func (in *Installation) SupportDir() string { return filepath.Join(in.StateDir, "logs", "support") }

// IsArtifact reports whether a file name is that of a failure artifact.
func IsArtifact(name string) bool {
	return strings.HasPrefix(name, "openclaw-update-failure-") && strings.HasSuffix(name, ".json")
}

// ParseFailure reads a failure artifact of any release. The error names the fault.
func ParseFailure(text []byte) (Failure, error) {
	var f Failure
	dec := json.NewDecoder(bytes.NewReader(text))
	err := dec.Decode(&f)
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return Failure{}, ErrIncomplete
	case isMistyped && mistyped.Field == "":
		return Failure{}, fmt.Errorf("not a failure record: it holds a JSON %s, not an object", mistyped.Value)
	case isMistyped && slices.Contains([]string{"error", "result", "result.status", "result.mode", "result.steps"}, mistyped.Field):
		return Failure{}, fmt.Errorf("not a failure record: %q cannot be a JSON %s", mistyped.Field, mistyped.Value)
	case isMistyped:
		// A detail that changed shape in another release costs that detail, not the failure.
	case err != nil:
		return Failure{}, fmt.Errorf("invalid JSON: %w", err)
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return Failure{}, errors.New("invalid JSON: more text follows the record")
	}
	f.Kind = UpdateFailure
	return f, f.validate()
}

// UnmarshalJSON leaves an exit code that is no whole number unknown. The
// default would make it 0, and a failed step would pass for a good one.
func (s *Step) UnmarshalJSON(data []byte) error {
	type plain Step
	wire := struct {
		*plain
		ExitCode json.RawMessage `json:"exitCode"`
	}{plain: (*plain)(s)}
	_ = json.Unmarshal(data, &wire) // data is valid JSON, so this can only be a mistyped detail
	if code, err := strconv.ParseFloat(strings.Trim(string(wire.ExitCode), `"`), 64); err == nil && code == float64(int64(code)) {
		s.ExitCode = new(int64(code))
	}
	return nil
}

func (f Failure) validate() error {
	r := f.Result
	switch {
	case strings.TrimSpace(f.Error) != "":
		return nil
	case r.Status == "":
		return errors.New(`not a failure record: it has neither "error" nor "result.status"`)
	case !failedOutcome(r.Status, r.Reason):
		return fmt.Errorf("not a failure: the update's status is %q", strings.TrimSpace(r.Status+" "+r.Reason))
	case r.Mode == "":
		return errors.New(`not a failure record: "result.mode" is missing`)
	case r.Steps == nil:
		return errors.New(`not a failure record: "result.steps" is missing`)
	}
	return nil
}

// harmlessSkips are the reasons that make a skipped update pending or a no-op.
var harmlessSkips = []string{
	"managed-service-handoff-started", "restart-health-pending",
	"already-current", "gateway-readiness-unverified", "still-starting",
	"managed-service-handoff-already-running", "managed-service-handoff-cancelled",
	"container-image-install", "unmanaged-package-install", "package-update-requires-cli",
	"external-supervisor-update-required", "update-ledger-busy",
}

func failedOutcome(status, reason string) bool {
	return status == "error" || (status == "skipped" && !slices.Contains(harmlessSkips, reason))
}
