package cause

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// What a record says in fields is put in these words, so that the table ranks it with the rest.
const (
	saysTimedOut = "ran out of time"
	saysKilled   = "was killed outright"
	saysPlugin   = "plugin error:"
)

// A passage is all that a record says about one thing that failed.
type passage struct {
	name   string // of the step, if it is one
	text   string
	search string // text made searchable, with the same offsets
	sieve  sieve  // of search
	// ofGateway marks a line that a running Gateway logged, which cannot be why an update failed.
	ofGateway bool
	calm      bool // it complains of nothing, so its hints do not count
}

func newPassage(name string, lines ...string) passage {
	text := strings.Join(slices.DeleteFunc(lines, func(s string) bool { return s == "" }), "\n")
	search := searchable(text)
	return passage{name: name, text: text, search: search, sieve: newSieve(search)}
}

// A record is a failure arranged for matching. Each list has the first failure first.
type record struct {
	update       bool
	passages     []passage
	codes        []string // the reason, then the codes of facts
	phases       []string // the codes, then the names of steps, then the kind
	doctorFailed bool
}

func read(f openclaw.Failure) record {
	r := record{update: f.Kind == "" || f.Kind == openclaw.UpdateFailure}
	r.codes = []string{f.Result.Reason}
	if !strings.Contains(strings.TrimSpace(f.Error), " ") {
		r.codes = append(r.codes, f.Error)
	}

	var names []string
	var recovery []passage
	for _, step := range f.FailedSteps() {
		if isRecoveryStep(step.Name) {
			recovery = append(recovery, stepPassage(step, f))
			continue
		}
		r.passages = append(r.passages, stepPassage(step, f))
		names = append(names, step.Name)
		r.doctorFailed = r.doctorFailed || (r.update && isDoctorFix(step.Name))
		// npm exits with the errno that stopped it, which survives any cut.
		installs := hasCode([]string{"global update*", "package-install*"}, step.Name)
		if installs && f.Result.Mode == string(openclaw.NPM) && step.ExitCode != nil {
			names = append(names, "npm exit "+strconv.FormatInt(*step.ExitCode, 10))
		}
		for _, fact := range step.FailureFacts {
			if fact.Check != "settled" { // its "timeout" is a Gateway that never came up
				r.codes = append(r.codes, fact.Code)
			}
		}
	}
	if f.Error != "" {
		r.passages = append(r.passages, newPassage("", f.Error))
	}

	plugins := f.Result.PostUpdate.Plugins
	for _, failure := range plugins.Failures() {
		r.passages = append(r.passages, newPassage("", saysPlugin+" "+failure))
	}
	if plugins.Status == "error" {
		// The phase failed, and its last warning is often the only account of why.
		r.codes = append(r.codes, plugins.Reason)
		for _, warning := range slices.Backward(plugins.Warnings) {
			r.passages = append(r.passages, newPassage("", warning.String()))
		}
		names = append(names, "post-update-plugins")
	}

	if len(names) == 0 {
		// With no failed step before it, what the recovery ran into may be the fault itself.
		for _, p := range recovery {
			p.name = recoveryPassage
			r.passages = append(r.passages, p)
		}
	}
	r.phases = slices.Concat(r.codes, names, []string{string(f.Kind)})
	return r
}

// isDoctorFix reports a step in which Doctor tried to repair.
func isDoctorFix(step string) bool {
	step = strings.ToLower(step)
	return strings.Contains(step, "doctor") && !strings.Contains(step, "lint")
}

// recoveryPassage names a passage from the recovery, whose hints do not count.
const recoveryPassage = "recovery"

// isRecoveryStep reports a step that ran only because the update had already failed.
func isRecoveryStep(step string) bool {
	step = strings.ToLower(step)
	return strings.HasPrefix(step, "repair") || find(step, []string{"recovery", "rollback", "restore", "backup-retention", "triage"}) >= 0
}

func stepPassage(s openclaw.Step, f openclaw.Failure) passage {
	lines := []string{s.StderrTail}
	for _, fact := range s.FailureFacts {
		if fact.PluginID != "" {
			lines = append(lines, saysPlugin+" "+fact.PluginID)
		}
		if !strings.Contains(fact.Message, fact.Code) || !strings.Contains(s.StderrTail, fact.Message) {
			labels := slices.Compact(strings.Fields(fact.Check + " " + fact.Code + " " + fact.AffectedKey))
			lines = append(lines, strings.Join(labels, " ")+": "+fact.Message)
		}
	}
	p := newPassage(s.Name, append(lines, s.StdoutTail)...)

	// The ledger has no termination field: it begins a step's detail with it.
	if first, _, _ := strings.Cut(s.StderrTail, ";"); first == "timeout" || first == "no-output-timeout" {
		s.Termination = first
	}
	var ending string
	switch killed := s.Signal == "SIGKILL" || (s.ExitCode != nil && *s.ExitCode == 137); {
	case strings.Contains(s.Termination, "timeout"):
		ending = saysTimedOut + " (termination: " + s.Termination + ")"
	case strings.Contains(s.Name, "candidate") && endsAtCap(p.search):
		ending = saysTimedOut + " (it ended at the 300 s cap)"
	case killed && !s.OutputLimitExceeded && !mentionsTimeout(p, f):
		ending = saysKilled + " (SIGKILL), with no timeout"
	default:
		return p
	}
	return newPassage(s.Name, p.text, "step "+strconv.Quote(s.Name)+" "+ending)
}

func mentionsTimeout(p passage, f openclaw.Failure) bool {
	text := p.search + "\n" + string(lower(f.Error+" "+f.Result.Reason))
	return find(text, []string{"timed out", "timeout", "deadline"}) >= 0
}

// endsAtCap reports a duration of about 300 s, which some updaters allow for
// all candidate checks together. They say nothing else when it runs out.
func endsAtCap(text string) bool {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if digits, ok := strings.CutSuffix(word, "ms"); ok {
			if ms, err := strconv.Atoi(digits); err == nil && 295_000 <= ms && ms <= 310_000 {
				return true
			}
		}
	}
	return false
}

// How much of a line a quote keeps around the match, in bytes.
const (
	quoteBefore = 110
	quoteAfter  = 210
)

// quote returns the words around offset at, on one line.
func quote(text string, at int) string {
	before := text[strings.LastIndexByte(text[:at], '\n')+1 : at]
	if i := strings.LastIndex(before, ". "); i >= 0 && len(before) > quoteBefore {
		before = before[i+2:]
	}
	if len(before) > quoteBefore {
		_, before, _ = strings.Cut(before[len(before)-quoteBefore:], " ")
	}
	after, _, _ := strings.Cut(text[at:], "\n")
	if len(after) > quoteAfter {
		after = after[:quoteAfter]
		if i := strings.LastIndexByte(after, ' '); i > quoteAfter/2 {
			after = after[:i]
		}
		after += "..."
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(before+after, ""), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return strings.Join(words, " ")
}
