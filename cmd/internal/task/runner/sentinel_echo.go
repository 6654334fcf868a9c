package runner

import (
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

var startsSentinel = lazyregexp.MustCompile(`(?i)` + lineStart + `<?automode[._:]`)

// ownWords drops the lines of a reply that are quoted, fenced or repeated from the prompt.
func ownWords(reply, prompt string) string {
	given := map[string]bool{} // each line of the prompt, and whether it was quoted there
	for line := range strings.Lines(prompt) {
		bare, wasQuoted := strings.CutPrefix(strings.TrimSpace(line), ">")
		bare = strings.TrimSpace(bare)
		given[bare] = given[bare] || wasQuoted
	}
	var lines []string
	for line := range strings.Lines(reply) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	repeated := func(i int) bool {
		if i < 0 || i >= len(lines) {
			return false
		}
		_, found := given[lines[i]]
		return found
	}

	var kept strings.Builder
	fence := ""
	for i, line := range lines {
		// A goal may dictate the very sentinel to use. Said alone, that is obedience and no echo.
		echo := repeated(i) && (given[line] || repeated(i-1) || repeated(i+1) || !startsSentinel.MatchString(line))
		// Some models fence their sentinel: it then stands alone in the block that ends the reply.
		ending := i == len(lines)-2 && i > 0 && fenceOf(lines[i-1]) != "" && fenceOf(lines[i+1]) != ""
		switch mark := fenceOf(line); {
		case fence == "" && mark != "":
			fence = mark
		case fence != "" && mark == line && strings.HasPrefix(mark, fence):
			fence = ""
		case !echo && !strings.HasPrefix(line, ">") && (fence == "" || ending):
			kept.WriteString(line + "\n")
		}
	}
	return kept.String()
}

// fenceOf returns the run of backticks or tildes with which a line opens or closes a block.
func fenceOf(line string) string {
	for _, char := range []string{"`", "~"} {
		if rest := strings.TrimLeft(line, char); len(line)-len(rest) >= 3 && !strings.Contains(rest, char) {
			return line[:len(line)-len(rest)]
		}
	}
	return ""
}

func lineBefore(text string, at int) string {
	return text[strings.LastIndexByte(text[:at], '\n')+1 : at]
}

var (
	sentenceEnd = lazyregexp.MustCompile(`[.!?]\s+`)
	clauseEnd   = lazyregexp.MustCompile(`[,;:—–]\s*|\s-\s|\b(so|and|therefore|thus|hence)\b`)
	conditional = lazyregexp.MustCompile(`(?i)^\W*(only )?(when|once|if|until|unless|as soon as)\b`)
	denying     = lazyregexp.MustCompile(`(?i)\b(no|not|never|nor|cannot|without|instead|rather|until|unless|before|when|once|if|` +
		`will|would|should|must|might|then|later|yet|premature|e\.g|like|say|says|said|write|print|emit|output|marker|sentinel)\b|n['’]t\b|['’]ll\b`)
	notYet = lazyregexp.MustCompile(`(?i)^\W*(not (yet|done|complete|finished)\b|incomplete\b|(no|false|n/a)(\W*$|[,.;:]|\s+[-—–]))`)
	future = lazyregexp.MustCompile(`(?i)\b(will|would)\b|['’]ll\b`)
	// leadsIn ends the words before a sentinel that is used. After any other word, it is the object of a sentence.
	leadsIn  = lazyregexp.MustCompile("(?i)([^\\pL\\s*_`]|\\b(so|therefore|thus|hence|done|finished|fixed|pass|passes))[\\s*_`]*$")
	openMark = lazyregexp.MustCompile(`(^|\s)['‘«„“][^'’»“”]*$`)
)

// withheld reports words before a sentinel that deny it, put it off or only talk of it.
func withheld(before string) bool {
	sentence := afterLast(sentenceEnd, before)
	clause := afterLast(clauseEnd, strings.TrimRight(sentence, " \t*_`:"))
	return conditional.MatchString(sentence) || denying.MatchString(clause)
}

// isPromised reports a sentinel on a line of its own, which the line before announces for later.
func isPromised(text string, at int) bool {
	sentence := afterLast(sentenceEnd, lineBefore(text, max(at-1, 0)))
	return at > 0 && text[at-1] == '\n' && strings.HasSuffix(sentence, ":") && future.MatchString(sentence)
}

func afterLast(end *lazyregexp.Regexp, text string) string {
	if all := end.FindAllStringSubmatchIndex(text, -1); len(all) > 0 {
		return text[all[len(all)-1][1]:]
	}
	return text
}

// isQuoted reports a sentinel within quotation marks, or in inline code that is not a sentence of its own.
func isQuoted(before, sentinel string) bool {
	standsAlone := afterLast(sentenceEnd, before) == "`" && strings.HasSuffix(sentinel, "`")
	return strings.Count(before, `"`)%2 == 1 || openMark.MatchString(before) || (strings.Count(before, "`")%2 == 1 && !standsAlone)
}
