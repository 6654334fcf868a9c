package cause

import (
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
)

// Diagnose names the cause of f, which must already be redacted.
func Diagnose(f openclaw.Failure, in Install) Diagnosis {
	rec := read(f)
	r, clue := rec.match()
	evidence := []string{clue}
	if clue == "" && len(rec.passages) > 0 {
		if first := rec.passages[0]; first.name != recoveryPassage && first.text != f.Result.Reason {
			evidence[0] = quote(strings.Join(strings.Fields(first.text), " "), 0)
		}
	}
	if f.Result.Reason != "" {
		evidence = append(evidence, quote("reason: "+f.Result.Reason, 0))
	}
	return Diagnosis{
		Cause:    r.id,
		Summary:  r.summary,
		Evidence: slices.DeleteFunc(evidence, func(s string) bool { return s == "" }),
		Next:     in.complete(f).steps(r.next, rec.update),
		Who:      r.who,
	}
}

// match returns the row that fits best, and the words that decided it unless
// they are the failure's reason.
func (rec record) match() (*row, string) {
	if r, clue := rec.byText(said); r != nil {
		return r, clue
	}
	if r, clue := rec.byCode(rec.codes, func(r *row) []string { return r.codes }); r != nil {
		return r, clue
	}
	if r, clue := rec.byText(hinted); r != nil {
		return r, clue
	}
	if r, clue := rec.byCode(rec.phases, func(r *row) []string { return r.phases }); r != nil {
		return r, clue
	}
	return Unknown.row(), ""
}

func said(r *row, p passage) int { return p.sieve.find(p.search, r.says) }

func hinted(r *row, p passage) int {
	at := p.sieve.find(p.search, r.hints)
	if at < 0 || p.name == recoveryPassage || find(p.search, r.unless) >= 0 || find(p.name, r.unless) >= 0 {
		return -1
	}
	return at
}

func (rec record) byText(locate func(*row, passage) int) (*row, string) {
	for _, p := range rec.passages {
		for i := range table {
			if r := &table[i]; rec.update || !r.updateOnly {
				if at := locate(r, p); at >= 0 {
					return r, quote(p.text, at)
				}
			}
		}
	}
	return nil, ""
}

func (rec record) byCode(codes []string, of func(*row) []string) (*row, string) {
	for n, code := range codes {
		for i := range table {
			r := &table[i]
			if (r.updateOnly && !rec.update) || !hasCode(of(r), code) {
				continue
			}
			if n == 0 || !rec.update {
				return r, ""
			}
			return r, quote("failed: "+code, 0)
		}
	}
	return nil, ""
}
