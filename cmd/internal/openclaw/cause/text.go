package cause

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// Gap is a line that stands for lines left out of a text. What follows it is a later event.
const Gap = "[lines left out]"

// Two messages belong to one event unless more than this lies between them.
const (
	eventPause = 20 * time.Second
	// maxMessage bounds the lines of a message. A longer one goes on as another.
	maxMessage = 80
)

// A weight says how far a message may be trusted to be the failure.
type weight int

const (
	fatal    weight = iota // it ended a command or a start
	ordinary               // it may have
	aside                  // a warning, or a note of Doctor's
)

// An event is one run of a command or one start of the Gateway: its messages by weight, the last first.
type event [aside + 1][]passage

var (
	startsEvent = []string{"started openclaw", "[gateway] loading configuration", "updating openclaw..."}
	endsCommand = []string{
		"failed to start", "could not start", "start blocked", "start failed", "startup failed", "restart failed",
		"install failed", "update failed", "uncaught", "unhandled", "fatal", "npm err", "err_pnpm", "✗", "reason:",
		"connect failed", "refusing to", "config invalid", "invalid config", "config is invalid", "failed phase", "failing check",
	}
	// A hint counts in free text only beside one of these, since prose and progress use the same words.
	complaints = []string{
		"err", "fail", "fatal", "not", "no ", "cannot", "can't", "couldn't", "unable", "missing", "invalid", "denied",
		"refus", "timed out", "timeout", "disabled", "exit", "status=", "too ", "closed", "requires", "must", "unsafe",
		"changed", "stale", "illegal", "fault", "kill", "typeerror", "syntaxerror", "rangeerror", "econn", "enoent", "✗",
	}
	tellsOfUpdate = []string{
		"update", "updating", "upgrad", "install", "npm ", "pnpm", "err_pnpm", "bun ", "git ", "registry", "fatal: ",
		"curl: ", "rollback", "checkout", "candidate", "commit", "error ts", "package tree",
		"error code e", "error notarget",
	}
	tellsDoctorFailed = []string{
		"$ openclaw doctor --repair", "command failed*doctor --", "✗ running doctor", "doctor could not", "doctor failed",
		"doctor-failed", "failed phase*:doctor", "doctor stopped",
	}
	// tellsFailed show that the command in place of %s has been run, and has not helped.
	tellsFailed = []string{
		"$ openclaw %s", "%% openclaw %s", "# openclaw %s", "> openclaw %s", "command failed*%s", "%s*fail", "%s*did not",
		"%s*does not", "%s*doesn't", "%s*didn't", "%s*no effect",
	}

	// A subsystem's tag, as in [telegram].
	tagPattern   = lazyregexp.MustCompile(`^\[([a-z][\w/:-]*)\]`)
	errorPattern = lazyregexp.MustCompile(`^(?:\w*Error|error)(?: \[\w+\])?: `)
	notePattern  = lazyregexp.MustCompile(`^(?i:[\w \[\]-]{0,40}warnings?\b[^:]{0,20}(?::|$)|⚠|! |✓|·|\[ok\]|warn\b|tip:|note:)`)
	// The ways in which a reason code or a failed step is labelled.
	codePattern = lazyregexp.MustCompile(`(?i)(?:\b(?:reason(?: code)?|failed phase|update fail(?:ed|ure)|update skipped|cause|code|signs)` +
		`\**["']?[:=]\**|failed phase|failing check \S+|shows(?: \w+,)*) *["'(` + "`" + `]?([a-z][a-z:-]*[a-z]( install| build)?)`)
	versionsPattern = lazyregexp.MustCompile(`(?i)\b(before|after|update mode)(?: version)?: +v?([\w.-]*\w)`)
	hopPattern      = lazyregexp.MustCompile("(\\d{4}\\.\\d+\\.\\d+(?:-[\\w.]*\\w)?)`? +(?:to|->|→) +`?v?(\\d{4}\\.\\d+\\.\\d+(?:-[\\w.]*\\w)?)")
)

func examineText(text string, in Install) finding {
	folded := string(lower(text))
	update := find(folded, tellsOfUpdate) >= 0
	f := matchText(splitEvents(text), update)
	if f.advice.text == "" {
		f.advice.text = text
	}
	f.advice.Install, f.advice.update, f.advice.failed = in, update, failedCommands(text)
	f.advice.learn(resultIn(text))
	return f
}

const doctorFix = "doctor --fix"

// failedCommands lists those of the commands that we may advise which a text shows failing.
func failedCommands(text string) (failed []string) {
	folded := string(lower(text))
	for _, command := range []string{doctorFix, "update repair", "gateway restart", "gateway install", "plugins update"} {
		isTold := func(form string) bool { return index(folded, fmt.Sprintf(form, command)) >= 0 }
		if slices.ContainsFunc(tellsFailed, isTold) || (command == doctorFix && find(folded, tellsDoctorFailed) >= 0) {
			failed = append(failed, command)
		}
	}
	return failed
}

// matchText is like record.match, but it takes the last event first, and a warning only as a last resort.
func matchText(events []event, update bool) finding {
	best := finding{row: Unknown.row()}
	for _, b := range []basis{onPhrase, onCode, onHint, onPhase, onAside} {
		weights, match := []weight{fatal, ordinary}, bestRow
		switch b {
		case onAside:
			weights = []weight{aside}
		case onCode, onPhase:
			match = labelledRow
		}
		for _, e := range slices.Backward(events) {
			for _, w := range weights {
				if f, ok := match(b, update, e[w]...); ok && f.rank() > best.rank() {
					best = f
				}
				if best.row.id.IsSpecific() {
					return best
				}
			}
		}
	}
	if complaint := lastComplaint(events); complaint != "" {
		best.evidence = append([]string{complaint}, best.evidence...)
	}
	return best
}

// labelledRow returns the row of the first labelled code in the passages. A cause's own id counts as its code.
func labelledRow(b basis, _ bool, passages ...passage) (finding, bool) {
	for _, p := range passages {
		for rest, from := p.search, 0; ; {
			m := codePattern.FindStringSubmatch(rest)
			if m == nil {
				break
			}
			at, code := from+strings.Index(rest, m[0]), strings.TrimSuffix(m[1], ":")
			r := rowOfCode(b, true, code)
			if own := ID(code).row(); own.id != Unknown && (b == onPhase || own.id.IsSpecific()) {
				r = own
			}
			// A connection has a reason too, and it may be a bare "timeout".
			if r != nil && (code != "timeout" || (!p.ofGateway && strings.Contains(p.search, "update"))) {
				return finding{row: r, basis: b, evidence: []string{quote(p.text, at)}}, true
			}
			from = at + len(m[0])
			rest = p.search[from:]
		}
	}
	return finding{}, false
}

// lastComplaint quotes the last of the messages that speak most plainly of a failure.
func lastComplaint(events []event) string {
	for _, phrases := range [][]string{
		{"reason: ", "error: ", ": error", "err_"}, {"failed phase: ", "reason code: "}, {"failed", "fatal", "error", "fail", "closed"},
	} {
		for w := range aside + 1 {
			for _, e := range slices.Backward(events) {
				for _, p := range e[w] {
					if at := find(p.search, phrases); at >= 0 && !strings.HasSuffix(p.search, ": unknown") {
						return quote(p.text, at)
					}
				}
			}
		}
	}
	return ""
}

// splitEvents groups the lines of a text into messages, and those into events.
func splitEvents(text string) []event {
	events := make([]event, 1)
	var message []line
	var stamp line // the last that had a time
	flush := func() {
		if len(message) > 0 {
			p, w := weigh(message)
			events[len(events)-1][w] = append(events[len(events)-1][w], p)
		}
		message = nil
	}
	for raw := range strings.Lines(text) {
		l := parseLine(strings.TrimSuffix(raw, "\n"))
		if l.text == "" {
			if l.boxed {
				flush()
			}
			continue
		}
		paused := l.stamped && stamp.stamped && (l.clock-stamp.clock).Abs() > eventPause
		if l.stamped {
			stamp = l
		}
		if paused || l.text == Gap || find(string(lower(l.text)), startsEvent) == 0 {
			flush()
			events = append(events, event{})
		} else if len(message) == maxMessage || (len(message) > 0 && !l.continues(message[0])) {
			flush()
		}
		message = append(message, l)
	}
	flush()
	for _, e := range events {
		for _, passages := range e {
			slices.Reverse(passages)
		}
	}
	return events
}

func weigh(message []line) (passage, weight) {
	first := message[0]
	texts := make([]string, len(message))
	for i, l := range message {
		texts[i] = l.text
	}
	if first.boxed { // a note is wrapped to fit its box
		texts = []string{strings.Join(strings.Fields(strings.Join(texts, " ")), " ")}
	}
	p := newPassage("", texts...)
	tag := tagPattern.FindStringSubmatch(first.text)
	p.ofGateway = tag != nil && tag[1] != "openclaw" && !strings.HasPrefix(tag[1], "update")
	p.calm = p.sieve.find(p.search, complaints) < 0
	ends := p.sieve.find(p.search, endsCommand) >= 0 || errorPattern.MatchString(first.text)
	switch {
	case first.quiet, first.boxed, notePattern.MatchString(first.text), !ends && holdsOwnPort(p):
		return p, aside
	case ends && (!p.ofGateway || tag[1] == "gateway"):
		return p, fatal
	}
	return p, ordinary
}

// holdsOwnPort reports the remark with which `gateway status` names a Gateway as the listener, healthy or not.
func holdsOwnPort(p passage) bool {
	return index(p.search, "port*already in use") == 0 && strings.Contains(p.search, "openclaw")
}

// resultIn reads what a text says of the update's package manager, versions and state.
func resultIn(text string) (r openclaw.Result) {
	if m := hopPattern.FindStringSubmatch(text); m != nil {
		r.Before.Version, r.After.Version = m[1], m[2]
	}
	for l := range strings.Lines(text) {
		if m := versionsPattern.FindStringSubmatch(l); m != nil {
			switch strings.ToLower(m[1]) {
			case "before":
				r.Before.Version = m[2]
			case "after":
				r.After.Version = m[2]
			default:
				r.Mode = m[2]
			}
		}
	}
	if strings.Contains(text, migratedReason) {
		r.Reason = migratedReason
	}
	return r
}
