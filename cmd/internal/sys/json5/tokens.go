package json5

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

const (
	decimal = "0123456789"
	hex     = decimal + "abcdefABCDEF"
)

// key reads a string, or an identifier of ECMAScript 5.1.
func (p *parser) key() string {
	if r := p.peek(); r == '"' || r == '\'' {
		return p.quoted()
	}
	var name []rune
	for {
		start := p.at
		r := p.next()
		if r == '\\' && p.take("u") {
			r = p.code(4)
		}
		begins := r == '$' || r == '_' || unicode.In(r, unicode.L, unicode.Nl)
		continues := r == '\u200c' || r == '\u200d' || unicode.In(r, unicode.Mn, unicode.Mc, unicode.Nd, unicode.Pc)
		switch {
		case p.err != nil:
			return ""
		case begins, continues && len(name) > 0:
			name = append(name, r)
		default:
			p.at = start
			if len(name) == 0 {
				p.fail("a key or }")
			}
			return string(name)
		}
	}
}

// quoted gathers UTF-16, since two escapes may make one character.
func (p *parser) quoted() string {
	var units []uint16
	for quote := p.next(); p.err == nil; {
		switch r := p.peek(); r {
		case end, '\n', '\r':
			p.fail("the closing quote")
		case quote:
			p.next()
			return string(utf16.Decode(units))
		case '\\':
			p.next()
			units = p.appendEscape(units)
		default:
			units = utf16.AppendRune(units, p.next())
		}
	}
	return ""
}

// appendEscape reads what follows a backslash. A character with no meaning there stands for itself.
func (p *parser) appendEscape(units []uint16) []uint16 {
	const names, meanings = "bfnrtv0", "\b\f\n\r\t\v\x00"
	if p.peek() == end || strings.ContainsRune(decimal[1:], p.peek()) {
		p.fail("an escape")
	}
	if p.take("\r\n") {
		return units
	}
	switch r := p.next(); {
	case isLineBreak(r):
		return units
	case r == 'x':
		return append(units, uint16(p.code(2)))
	case r == 'u':
		return append(units, uint16(p.code(4)))
	case r == '0' && strings.ContainsRune(decimal, p.peek()):
		p.fail("no digit")
		return units
	case strings.ContainsRune(names, r):
		return append(units, uint16(meanings[strings.IndexRune(names, r)]))
	default:
		return utf16.AppendRune(units, r)
	}
}

// code reads a character's number, in hex.
func (p *parser) code(digits int) (r rune) {
	for range digits {
		if !strings.ContainsRune(hex, p.peek()) {
			p.fail("a hex digit")
		}
		digit, _ := strconv.ParseUint(string(p.next()), 16, 4) // it was checked
		r = r<<4 | rune(digit)
	}
	return r
}

// digits steps over a run of them, and reports whether there was one.
func (p *parser) digits(set string) bool {
	start := p.at
	for strings.ContainsRune(set, p.peek()) {
		p.next()
	}
	return p.at > start
}

func (p *parser) number() float64 {
	start, exponent := p.at, ""
	_ = p.take("+") || p.take("-")
	switch {
	case p.take("NaN"):
		return math.NaN()
	case p.take("Infinity"):
	case p.take("0x"), p.take("0X"):
		exponent = "p0" // Go's hex floats need an exponent
		if !p.digits(hex) {
			p.fail("a hex digit")
		}
	default:
		whole := p.take("0") || p.digits(decimal)
		if fraction := p.take(".") && p.digits(decimal); !whole && !fraction {
			p.fail("a value")
		}
		if p.take("e") || p.take("E") {
			_ = p.take("+") || p.take("-")
			if !p.digits(decimal) {
				p.fail("a digit")
			}
		}
	}
	n, _ := strconv.ParseFloat(string(p.text[start:p.at])+exponent, 64) // one that is too large is infinite
	return n
}
