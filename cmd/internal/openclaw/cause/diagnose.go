package cause

import (
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// A Source is one account of a failure, already redacted: a record, or else free text.
// Of a log, a stack trace or terminal output, the last failure counts.
type Source struct {
	Failure *openclaw.Failure
	Text    string
}

// Diagnose names the cause of f, which must already be redacted.
func Diagnose(f openclaw.Failure, in Install) Diagnosis {
	return Explain([]Source{{Failure: &f}}, in)
}

// Explain names the cause from the source that is surest of it. Among equals that is the last.
// The cause is Unknown if none shows one.
func Explain(sources []Source, in Install) Diagnosis {
	best := finding{row: Unknown.row()}
	for _, s := range sources {
		var f finding
		if s.Failure != nil {
			f = examineRecord(*s.Failure, in)
		} else {
			f = examineText(s.Text, in)
		}
		if f.rank() >= best.rank() {
			best = f
		}
	}
	evidence := []string{}
	for _, line := range best.evidence {
		if line != "" && !slices.ContainsFunc(evidence, func(have string) bool { return strings.Contains(have, line) }) {
			evidence = append(evidence, line)
		}
	}
	return best.row.diagnosis(best.advice, evidence)
}

// diagnosis advises no repair for turns that fail at the provider.
func (r *row) diagnosis(a advice, evidence []string) Diagnosis {
	d := Diagnosis{Cause: r.id, Summary: r.summary, Evidence: evidence, Next: a.stepsFor(r), Who: r.who}
	if r.id == TurnsFailing && BlamesProvider(strings.Join(evidence, "\n")) {
		d.Summary, d.Who = "The model's provider is down, cannot be reached, or limits its use.", Person
		d.Next = []string{"# Wait, or look at the provider's status page and your quota. No restart or restore would help."}
	}
	return d
}

// A basis is what a finding rests on, the weakest first.
type basis int

const (
	onNothing basis = iota
	onAside         // a warning or note in free text
	onPhase
	onHint
	onCode
	onPhrase
)

// A finding is what one source shows.
type finding struct {
	row      *row
	basis    basis
	evidence []string
	advice   advice
	ofRecord bool
}

// rank orders findings: a specific cause first, then by basis, then a record before text.
func (f finding) rank() int {
	rank := 0
	switch {
	case f.row.id.IsSpecific():
		rank = 2 + 2*int(f.basis)
	case f.row.id == RestartUnhealthy:
		rank = 2
	}
	if f.ofRecord {
		rank++
	}
	return rank
}

func examineRecord(failure openclaw.Failure, in Install) finding {
	rec := read(failure)
	f := rec.match()
	if len(f.evidence) == 0 && len(rec.passages) > 0 {
		first := rec.passages[0]
		f.advice.text = first.text
		if first.name != recoveryPassage && first.text != failure.Result.Reason {
			f.evidence = []string{quote(strings.Join(strings.Fields(first.text), " "), 0)}
		}
	}
	if reason := failure.Result.Reason; reason != "" {
		f.evidence = append(f.evidence, quote("reason: "+reason, 0))
	}
	f.ofRecord, f.advice.Install, f.advice.update, f.advice.failed = true, in, rec.update, failedCommands(failure.Text())
	if rec.doctorFailed {
		f.advice.failed = append(f.advice.failed, doctorFix)
	}
	f.advice.learn(failure.Result)
	return f
}

// match returns the row that fits best. It has no evidence if the failure's reason decided.
func (rec record) match() finding {
	if f, ok := rec.byText(onPhrase); ok {
		return f
	}
	if f, ok := rec.byCode(onCode, rec.codes); ok {
		return f
	}
	if f, ok := rec.byText(onHint); ok {
		return f
	}
	f, _ := rec.byCode(onPhase, rec.phases)
	return f
}

func (rec record) byText(b basis) (finding, bool) {
	for _, p := range rec.passages {
		if f, ok := bestRow(b, rec.update, p); ok {
			return f, true
		}
	}
	return finding{}, false
}

func (rec record) byCode(b basis, codes []string) (finding, bool) {
	for n, code := range codes {
		if r := rowOfCode(b, rec.update, code); r != nil {
			f := finding{row: r, basis: b}
			if n > 0 && rec.update {
				f.evidence = []string{quote("failed: "+code, 0)}
			}
			return f, true
		}
	}
	return finding{row: Unknown.row()}, false
}

// rowOfCode returns the first row that has code among its codes, or for onPhase its phases.
func rowOfCode(b basis, update bool, code string) *row {
	for i := range table {
		r := &table[i]
		codes := r.codes
		if b == onPhase {
			codes = r.phases
		}
		if (update || !r.updateOnly) && hasCode(codes, code) {
			return r
		}
	}
	return nil
}

// bestRow returns the first row that one of the passages says, or for onHint hints at.
func bestRow(b basis, update bool, passages ...passage) (finding, bool) {
	for i := range table {
		r := &table[i]
		if r.routine && b == onAside {
			continue
		}
		var best finding
		for _, p := range passages {
			if r.updateOnly && (!update || p.ofGateway) {
				continue
			}
			if at := r.locate(b, p); at >= 0 {
				r := r.orPlugin(p, at)
				f := finding{row: r, basis: b, evidence: r.quotes(p, at), advice: advice{text: p.fromLine(at)}}
				// A message that names what is at fault beats one that only says so.
				if name, _ := r.subjectIn(f.advice.text); name != "" {
					return f, true
				}
				if best.row == nil {
					best = f
				}
			}
		}
		if best.row != nil {
			return best, true
		}
	}
	return finding{}, false
}

func (r *row) locate(b basis, p passage) int {
	if b != onHint {
		if p.sieve.find(p.search, r.yields) >= 0 {
			return -1
		}
		if at := p.sieve.find(p.search, r.says); at >= 0 {
			return at
		}
		return findCut(p.search, r.says)
	}
	at := p.sieve.find(p.search, r.hints)
	if at < 0 || p.calm || p.name == recoveryPassage || find(p.search, r.unless) >= 0 || find(p.name, r.unless) >= 0 {
		return -1
	}
	return at
}

// pluginFolders are where plugins are installed, apart from those that come with OpenClaw.
var pluginFolders = []string{
	".openclaw/extensions/", ".openclaw/npm/", "state_dir/extensions/", "state_dir/npm/", "/npm/projects/", "/plugin-captures/",
}

// orPlugin lays a fault in code on an installed plugin, if the code is that plugin's.
func (r *row) orPlugin(p passage, at int) *row {
	if r.id != BadRelease && r.id != MissingModule {
		return r
	}
	text := strings.ReplaceAll(strings.ReplaceAll(p.search, `\\`, "/"), `\`, "/")
	ownFileMissing := r.id == MissingModule && index(p.search[at:], "cannot find module*/openclaw/dist/*imported from") == 0
	if !ownFileMissing && (find(text, pluginFolders) >= 0 || find(text, []string{"failed during register"}) >= 0) {
		return PluginFailure.row()
	}
	return r
}

// fromLine is the passage's text, turned so that it begins with the line that holds offset at.
func (p passage) fromLine(at int) string {
	start := strings.LastIndexByte(p.text[:at], '\n') + 1
	return p.text[start:] + "\n" + p.text[:start]
}

// pastBareCode moves on from npm's first line, which has only a code, to the line that spells it out.
func (r *row) pastBareCode(p passage, at int) int {
	line, _, more := strings.Cut(p.search[at:], "\n")
	if !more || !strings.HasSuffix(p.search[:at], " code ") {
		return at
	}
	from := at + len(line)
	if next := find(p.search[from:], slices.Concat(r.says, r.hints, []string{"reason: ", " 404 "})); next >= 0 {
		return from + next
	}
	return at
}

// subjectIn returns what text names as at fault, of the kind that the row's steps need, and where.
func (r *row) subjectIn(text string) (name string, at int) {
	for _, step := range r.next {
		if kind := subjectKind(step); kind != "" && kind != "package" {
			return locateSubject(kind, text)
		}
	}
	return "", -1
}

// quotes returns the line that matched, the line that names what is at fault, and the item under a heading.
func (r *row) quotes(p passage, at int) []string {
	at = r.pastBareCode(p, at)
	quotes := []string{quote(p.text, at)}
	text := p.fromLine(at)
	if name, at := r.subjectIn(text); name != "" && !strings.Contains(quotes[0], name) {
		quotes = append(quotes, quote(text, at))
	}
	if !strings.HasPrefix(quotes[0], "- ") && len(quotes) == 1 {
		if _, item, ok := strings.Cut(p.text[at:], "\n- "); ok && !strings.Contains(p.search[at:], "require stack") {
			quotes = append(quotes, quote("- "+item, 0))
		}
	}
	return quotes
}
