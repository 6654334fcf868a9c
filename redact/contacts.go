package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// notDomains end the names that only look like addresses: systemd units and files.
const notDomains = "service socket timer target scope slice mount automount path device swap " +
	"js mjs cjs ts json tgz gz tar node patch lock log tmp png jpg svg webp"

// addressRune reports whether r is a letter of an alphabet that spaces its words.
func addressRune(r rune) bool { return r < 0x2000 && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// email hides an address, given where its @ starts and ends.
func (sc *scanner) email(sign, domain int) {
	s := sc.s
	if sign < sc.userinfoEnd {
		return
	}
	start, end := sign, domain
	for sign-start < 64 {
		r, n := utf8.DecodeLastRuneInString(s[:start])
		apostrophe := r == '\'' && is(s, start-2, letter) && is(s, start, letter)
		if !addressRune(r) && !strings.ContainsRune("._+-", r) && !apostrophe {
			break
		}
		start -= n
	}
	if n := escapeTail(s, start); start+n <= sign {
		start += n
	}
	start = skip(s[:sign], start, dot)
	for end-domain < 253 {
		r, n := utf8.DecodeRuneInString(s[end:])
		if !addressRune(r) && r != '.' && r != '-' {
			break
		}
		end += n
	}
	host := strings.TrimRight(s[domain:end], ".-")
	end = domain + len(host)
	top := host[strings.LastIndexByte(host, '.')+1:]
	major := skip(host, len(host)-len(strings.TrimPrefix(host, "v")), digit)
	switch {
	case start == sign, len(top) < 2, top == host, classesOf(top)&(digit|dash) != 0, listed(top, notDomains):
	case is(host, major-1, digit) && at(host, major) == '.' && is(host, major+1, digit): // a version
	case s[start:sign] == "git", at(s, end) == ':' && at(s, skipMax(s, end+1, dotted, maxName)) == '/': // a remote
	default:
		sc.hide(start, start, end)
	}
}

// phoneEnd returns the end of the groups of digits at i, and the count of digits.
func phoneEnd(s string, i int) (end, digits int) {
	for end = i; digits <= 15; {
		gap := i
		for gap-i < 2 && oneOf(s, gap, " -.()") {
			gap++
		}
		i = skipMax(s, gap, digit, 16)
		// A full number ends here if a date, a time or a word with digits follows.
		if i == gap || digits >= 10 && (digits+i-gap > 15 || is(s, i, letter) || at(s, i) == ':') {
			break
		}
		end, digits = i, digits+i-gap
	}
	return end, digits
}

// internationalPhone hides a number, given where its + starts and ends.
func (sc *scanner) internationalPhone(plus, first int) {
	s := sc.s
	if !is(s, first, digit) || s[first] == '0' {
		return
	}
	insideWord := is(s, plus-1, base64Std) && at(s, plus-1) != '=' && at(s, plus-1) != '/'
	if insideWord && !afterEscape(s, plus) {
		return
	}
	end, digits := phoneEnd(s, first)
	year := skipMax(s, first, digit, 5) == first+4 && oneOf(s, first+4, "-.") // an added line of a diff
	zone := skipMax(s, first, digit, 5) == first+4 && at(s, plus-4) == ':' && is(s, plus-2, digit)
	amount := at(s, end) == ' ' && listed(s[end+1:skipMax(s, end+1, letter, 8)], "b bytes ms ns tokens")
	if digits >= 9 && digits <= 15 && !is(s, end, alnum) && !year && !zone && !amount && strings.Count(s[first:end], ".") != 1 {
		sc.hide(plus, plus, end)
	}
}

// nationalPhone hides a North American number whose area code is at i.
func (sc *scanner) nationalPhone(i int) {
	s := sc.s
	for _, form := range []string{"(ddd) ddd-dddd", "(ddd)ddd-dddd", "ddd-ddd-dddd", "ddd.ddd.dddd"} {
		start, n := i-strings.IndexByte(form, 'd'), 0
		for n < len(form) && (form[n] == 'd' && is(s, start+n, digit) || form[n] != 'd' && form[n] == at(s, start+n)) {
			n++
		}
		end := start + n
		joined := is(s, start-1, dash|dot) && !hasAt(s, start-2, "1-") || is(s, end, word) || at(s, end) == '.' && is(s, end+1, alnum)
		if n == len(form) && !joined {
			sc.hide(start, start, end)
		}
	}
}
