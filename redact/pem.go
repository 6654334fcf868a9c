package redact

import "strings"

const (
	pemBegin = "-----BEGIN "
	pemEnd   = "-----END "
	// maxPEM bounds the distance within which a BEGIN and an END are a pair,
	// whatever lies between. Further apart, only lines of base64 are taken.
	maxPEM = 16 << 10
	// maxGap bounds the text between two lines of a key.
	maxGap = 160
)

// pemBlocks hides private keys, also one that has lost its first or last line.
func (sc *scanner) pemBlocks() {
	s, done := sc.s, 0
	for i := 0; ; {
		n := strings.Index(s[i:], "-----")
		if n < 0 {
			return
		}
		i += n
		if body := pemLine(s, i, pemBegin); body > 0 {
			end := pemClose(s, body, maxPEM)
			if end == 0 {
				end = pemBodyEnd(s, body)
				end = max(end, pemClose(s, end, maxGap))
			}
			if end > body {
				sc.hide(i, i, end)
			}
			i, done = end, end
		} else if end := pemLine(s, i, pemEnd); end > 0 {
			if start := done + pemBodyStart(s[done:i]); start < i {
				sc.hide(start, start, end)
			}
			i, done = end, end
		} else {
			i++
		}
	}
}

// pemLine returns the end of the BEGIN or END line of a secret block at i, or 0.
func pemLine(s string, i int, prefix string) int {
	if !hasAt(s, i, prefix) {
		return 0
	}
	start := i + len(prefix)
	end := skipMax(s, start, alnum|blank, 48)
	name := strings.ToUpper(s[start:end])
	if !strings.Contains(name, "KEY") || strings.Contains(name, "PUBLIC") {
		return 0
	}
	return skipMax(s, end, dash, 5)
}

// pemClose returns the end of an END line that is the next dashed line after i and
// within n bytes, or 0.
func pemClose(s string, i, n int) int {
	n = strings.Index(s[i:min(len(s), i+n)], "-----")
	if n < 0 {
		return 0
	}
	return pemLine(s, i+n, pemEnd)
}

// pemData reports whether a run of base64 can be a full line of a key.
func pemData(run string) bool {
	return len(run) >= 32 && (classesOf(run)&upper != 0 || len(run) == 32 && random(run))
}

// pemBodyEnd returns the end of the last base64 of a block with no END line. It
// steps over what lies between the lines: breaks, headers and a logger's prefixes.
func pemBodyEnd(s string, i int) int {
	end := i
	for adjacent := true; i < len(s) && i-end < maxGap; {
		if n := lineBreak(s, i); n > 0 {
			i += n
			continue
		}
		next := skip(s, i, base64Std)
		if next == i {
			if hasAt(s, i, "-----") {
				break
			}
			adjacent = adjacent && (is(s, i, blank) || s[i] == '\\')
			i++
			continue
		}
		run := s[i:next]
		stump := adjacent && len(run) >= 4 && (random(run) || classesOf(run[1:])&upper != 0 && !is(s, next, blank))
		adjacent = pemData(run) || stump
		if adjacent {
			end = next
		}
		i = next
	}
	return end
}

// pemBodyStart returns the start of the lines of base64 that end s.
func pemBodyStart(s string) int {
	start := len(s)
	for i, adjacent := len(s), true; i > 0 && start-i < maxGap/2; {
		first := back(s, i, base64Std, i)
		if first == i {
			adjacent = adjacent && (is(s, i-1, space) || s[i-1] == '\\')
			i--
			continue
		}
		run := s[runStart(s, i, base64Std, i):i]
		if run != "" {
			adjacent = pemData(run) || adjacent && (random(run) || strings.HasSuffix(run, "="))
			if adjacent {
				start = i - len(run)
			}
		}
		i = first
	}
	return start
}
