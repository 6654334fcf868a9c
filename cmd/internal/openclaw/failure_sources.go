package openclaw

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/boot"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/statedb"
)

// Reasons that we give to a run whose updater died.
const (
	ReasonAbandoned    = "abandoned"
	ReasonNeverStarted = "abandoned-while-requested"
)

type ledgerStep struct {
	Step         string `json:"step"`
	Status       string `json:"status"`
	Detail       string `json:"detail"`
	ExitCode     *int64 `json:"exitCode"`
	FailureFacts []Fact `json:"failureFacts"`
}

// RunFailure converts a run that failed, or whose updater died.
func RunFailure(r statedb.Run, now time.Time) (Failure, bool) {
	f := Failure{Kind: UpdateFailure, Result: Result{
		RunID: r.ID, Status: "error", Mode: "unknown", Reason: r.Reason, Steps: []Step{},
	}}
	var steps []ledgerStep
	_ = json.Unmarshal(r.Steps, &steps) // a malformed detail costs only that detail
	_, _ = json.Unmarshal(r.Before, &f.Result.Before), json.Unmarshal(r.After, &f.Result.After)
	for _, m := range []PackageManager{NPM, PNPM, Bun, Git} {
		if strings.HasPrefix(r.Method, string(m)) {
			f.Result.Mode = string(m)
		}
	}
	switch r.Status {
	case "failed", "rolled-back":
	case "skipped":
		if r.Reason == "dry-run" || r.Reason == "cancelled" || !failedOutcome(r.Status, r.Reason) {
			return Failure{}, false
		}
	case "running":
		if liveness, _ := r.Liveness(now); liveness != boot.Dead {
			return Failure{}, false
		}
		f.Error = fmt.Sprintf("The updater (pid %d) is gone, but its run was never finished; it stopped in phase %q.",
			r.Driver.PID, r.Phase)
		f.Result.Reason = ReasonAbandoned
		if r.Phase == "requested" {
			f.Result.Reason = ReasonNeverStarted
		}
	default:
		return Failure{}, false
	}
	for _, s := range steps {
		if s.Status == "failed" && (s.Detail != "" || s.ExitCode != nil || s.FailureFacts != nil) {
			step := Step{Name: s.Step, ExitCode: s.ExitCode, StderrTail: s.Detail, FailureFacts: s.FailureFacts}
			f.Result.Steps = append(f.Result.Steps, step)
		}
	}
	return f, true
}

// NoticeFailure converts a notice, if there is one and it tells of a failed update.
func NoticeFailure(n *statedb.Notice) (Failure, bool) {
	if n == nil {
		return Failure{}, false
	}
	var p struct {
		Status string `json:"status"`
		Stats  struct {
			Result
			Steps []struct {
				Name    string `json:"name"`
				Facts   []Fact `json:"failureFacts"`
				Log     Step   `json:"log"`
				Advised bool   `json:"advisory"`
			} `json:"steps"`
		} `json:"stats"`
	}
	_ = json.Unmarshal(n.Payload, &p) // a mistyped detail costs only that detail
	result := p.Stats.Result
	result.Status = p.Status
	if !failedOutcome(result.Status, result.Reason) {
		return Failure{}, false
	}
	for _, s := range p.Stats.Steps {
		if !s.Advised {
			s.Log.Name, s.Log.FailureFacts = s.Name, s.Facts
			result.Steps = append(result.Steps, s.Log)
		}
	}
	f := Failure{Kind: UpdateFailure, Result: result}
	f.Result.Steps = f.FailedSteps()
	return f, true
}

// LoopFailure converts a crash loop.
func LoopFailure(loop statedb.Loop) Failure {
	f := Failure{Kind: CrashLoop, Error: "The Gateway keeps failing to start and has tripped its crash-loop breaker."}
	if loop.Fault != "" {
		f.Result.Steps = []Step{{Name: "gateway start", StderrTail: loop.Fault}}
	}
	return f
}
