package openclaw

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A FailureKind says what went wrong.
type FailureKind string

// The kinds of failure.
const (
	UpdateFailure FailureKind = "update"
	CrashLoop     FailureKind = "crash-loop"
	Outage        FailureKind = "outage"
	Degraded      FailureKind = "degraded"   // the Gateway serves, and a channel fails
	Unanswered    FailureKind = "unanswered" // the Gateway is ready, and its turns fail
)

// A Failure is a record of something that went wrong, in the shape of
// OpenClaw's failure artifact. Every other source is converted to it. All of
// its text is untrusted.
type Failure struct {
	Kind   FailureKind `json:"kind"`
	Error  string      `json:"error,omitempty"`
	Result Result      `json:"result,omitzero"`
}

// A Result is the updater's account of one run.
type Result struct {
	RunID      string    `json:"runId,omitempty"`
	Status     string    `json:"status"`
	Mode       string    `json:"mode"`
	Reason     string    `json:"reason,omitempty"`
	Root       string    `json:"root,omitempty"`
	Before     Build     `json:"before,omitzero"`
	After      Build     `json:"after,omitzero"`
	Recovery   *Recovery `json:"recovery,omitempty"`
	Steps      []Step    `json:"steps"`
	PostUpdate struct {
		Plugins Plugins `json:"plugins,omitzero"`
	} `json:"postUpdate,omitzero"`
}

// A Build identifies one build of OpenClaw.
type Build struct {
	Version string `json:"version,omitempty"`
	SHA     string `json:"sha,omitempty"`
}

func (b Build) String() string { return cmp.Or(strings.TrimSpace(b.Version+" "+b.SHA), "unknown") }

// Recovery is what the updater could establish after it failed. A nil verdict is unknown.
type Recovery struct {
	ServiceRestartSafe      *bool  `json:"serviceRestartSafe,omitempty"`
	PackageRollbackVerified *bool  `json:"packageRollbackVerified,omitempty"`
	Reason                  string `json:"reason,omitempty"`
	Version                 string `json:"version,omitempty"`
	Service                 string `json:"service,omitempty"`
}

// A Step is one command or phase of an update.
type Step struct {
	Name                string    `json:"name"`
	ExitCode            *int64    `json:"exitCode"`
	StdoutTail          string    `json:"stdoutTail,omitempty"`
	StderrTail          string    `json:"stderrTail,omitempty"`
	Termination         string    `json:"termination,omitempty"`
	Signal              string    `json:"signal,omitempty"`
	Killed              bool      `json:"killed,omitempty"`
	OutputLimitExceeded bool      `json:"outputLimitExceeded,omitempty"`
	Advisory            *Advisory `json:"advisory,omitempty"`
	FailureFacts        []Fact    `json:"failureFacts,omitempty"`
}

// Ending says how the step ended.
func (s Step) Ending() string {
	parts := []string{"no exit code"}
	if s.ExitCode != nil {
		parts[0] = fmt.Sprintf("exit %d", *s.ExitCode)
	}
	if s.Termination != "" && s.Termination != "exit" {
		parts = append(parts, s.Termination)
	}
	if s.Signal != "" {
		parts = append(parts, s.Signal)
	}
	if s.Killed {
		parts = append(parts, "killed")
	}
	if s.OutputLimitExceeded {
		parts = append(parts, "output limit exceeded")
	}
	return strings.Join(parts, ", ")
}

// An Advisory marks a step whose failure did not fail the update.
type Advisory struct {
	Kind    string `json:"kind,omitempty"`
	Message string `json:"message,omitempty"`
}

// A Fact is the updater's structured note on why a step failed.
type Fact struct {
	Check       string `json:"check,omitempty"`
	Code        string `json:"code,omitempty"`
	Message     string `json:"message,omitempty"`
	AffectedKey string `json:"affectedKey,omitempty"`
	PluginID    string `json:"pluginId,omitempty"`
}

// Plugins is the outcome of the plugin phase that follows the core update.
type Plugins struct {
	Status string `json:"status,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Warnings ends with the final Doctor warning, if there was one.
	Warnings []PluginNote `json:"warnings,omitempty"`
	Sync     struct {
		Errors []string `json:"errors,omitempty"`
	} `json:"sync,omitzero"`
	NPM struct {
		Outcomes []PluginNote `json:"outcomes,omitempty"`
	} `json:"npm,omitzero"`
	IntegrityDrifts []PluginNote `json:"integrityDrifts,omitempty"`
}

// A PluginNote is a warning, an install outcome or an integrity drift.
type PluginNote struct {
	PluginID string `json:"pluginId,omitempty"`
	Spec     string `json:"spec,omitempty"`
	Status   string `json:"status,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Message  string `json:"message,omitempty"`
}

func (n PluginNote) String() string {
	parts := slices.Compact([]string{n.PluginID, n.Spec, n.Reason, n.Message})
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

// Failures lists what went wrong with plugins, warnings aside.
func (p Plugins) Failures() []string {
	failures := slices.Clone(p.Sync.Errors)
	for _, outcome := range p.NPM.Outcomes {
		if outcome.Status == "error" {
			failures = append(failures, outcome.String())
		}
	}
	for _, drift := range p.IntegrityDrifts {
		failures = append(failures, drift.String()+": integrity changed")
	}
	return failures
}

// FailedSteps lists the steps that failed or were cut short, advisories aside.
func (f Failure) FailedSteps() []Step {
	return slices.DeleteFunc(slices.Clone(f.Result.Steps), func(s Step) bool {
		cutShort := s.Killed || s.OutputLimitExceeded || s.Signal != "" || (s.Termination != "" && s.Termination != "exit")
		failed := s.ExitCode == nil || *s.ExitCode != 0 || len(s.FailureFacts) > 0
		return s.Advisory != nil || (!failed && !cutShort)
	})
}

// Rewrite replaces each text in the failure with fn's result. A list of texts is
// passed as one, an item to a line, since a secret's label may be in the item before it.
func (f *Failure) Rewrite(fn func(string) string) {
	eachText(reflect.ValueOf(f), func(v reflect.Value) {
		if items, ok := v.Interface().([]string); ok {
			v.Set(reflect.ValueOf(rewriteItems(items, fn)))
		} else {
			v.SetString(fn(v.String()))
		}
	})
}

// rewriteItems keeps the items apart, unless fn changes the number of lines.
func rewriteItems(items []string, fn func(string) string) []string {
	before := strings.Join(items, "\n")
	after := fn(before)
	lines := strings.Split(after, "\n")
	if len(lines) != strings.Count(before, "\n")+1 {
		return []string{after}
	}
	rewritten := make([]string, len(items))
	for i, item := range items {
		n := strings.Count(item, "\n") + 1
		rewritten[i], lines = strings.Join(lines[:n], "\n"), lines[n:]
	}
	return rewritten
}

// Text is every text in the failure, one per line.
func (f Failure) Text() string {
	var b strings.Builder
	eachText(reflect.ValueOf(f), func(v reflect.Value) {
		if items, ok := v.Interface().([]string); ok {
			b.WriteString(strings.Join(items, "\n") + "\n")
		} else {
			b.WriteString(v.String() + "\n")
		}
	})
	return b.String()
}

// eachText visits each string and list of strings. It walks by reflection so that a
// field added later cannot escape redaction.
func eachText(v reflect.Value, visit func(reflect.Value)) {
	switch v.Kind() {
	case reflect.String:
		if v.Len() > 0 {
			visit(v)
		}
	case reflect.Pointer:
		eachText(v.Elem(), visit)
	case reflect.Slice:
		if v.Type() == reflect.TypeFor[[]string]() && v.Len() > 0 {
			visit(v)
			return
		}
		for i := range v.Len() {
			eachText(v.Index(i), visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			eachText(v.Field(i), visit)
		}
	}
}
