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
		if line = strings.TrimSpace(line); line != "" {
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
