package redact

import (
	"slices"
	"strings"
)

// keyKind is what a name says about its value.
type keyKind uint8

const (
	plainKey    keyKind = iota
	phoneKey            // a telephone number, if it is digits
	maybeKey            // a secret if it looks random
	tokenKey            // a secret without spaces
	passwordKey         // a secret that may be words
	cookieKey           // a list of secrets
)

// SecretKey reports whether a config key, header, flag or variable of this name
// holds a secret: apiKey, BOT_TOKEN and db.password do, while maxTokens,
// tokenFile and sessionKey do not.
func SecretKey(name string) bool { return kindOf(name) >= tokenKey }

// kindOf judges a name by its last word, and for some by the word before.
func kindOf(name string) keyKind {
	rest, last := lastWord(name)
	var buf [24]byte
	switch w := lowerInto(buf[:0], last); string(w) {
	case "password", "passwords", "passwd", "passphrase", "passcode", "mnemonic", "secret", "pgpassword", "sshpass",
		"storepass", "keypass":
		return unless(rest, passwordKey, notValue)
	case "pass", "pwd", "pw":
		if name == "PWD" {
			return plainKey // the working directory
		}
		if strings.EqualFold(name, "pass") {
			return tokenKey // also a count or a verdict
		}
		return unless(rest, passwordKey, notValue+" first second last next final single multi one tests")
	case "token":
		return unless(rest, tokenKey, notValue+" max min per first last next page continuation "+
			"cancellation unexpected input output eos bos pad stop")
	case "secrets", "credential", "credentials", "creds", "authorization", "bearer", "jwt", "psk", "apikey", "apikeys",
		"accesskey", "secretkey", "privatekey", "privkey", "presharedkey", "authkey", "phpsessid", "jsessionid":
		return unless(rest, tokenKey, notValue)
	case "cookie", "cookies":
		return unless(rest, cookieKey, notValue)
	case "tokens":
		return onlyIf(rest, tokenKey, "access auth api bearer bot refresh")
	case "key", "keys":
		return kindOfKey(name, rest)
	case "auth":
		if rest == "_" || strings.HasSuffix(rest, "__") || wordIn(rest, "basic proxy") {
			return tokenKey
		}
		return maybeKey
	case "pat":
		return onlyIf(rest, tokenKey, "github gh gitlab azure devops")
	case "webhook":
		return maybeKey
	case "url":
		if wordIn(rest, "webhook") {
			return maybeKey
		}
	case "sig", "signature":
		return maybeKey
	case "base", "b", "hex", "value", "data", "json", "pem", "hash", "prod", "dev", "old", "new":
		// The name's true last word comes before such a suffix.
		if _, before := lastWord(rest); before != "" && len(name) < 128 {
			if k := kindOf(rest); k >= tokenKey {
				return k
			}
		}
	case "phone", "telephone", "tel", "mobile", "msisdn", "phonenumber":
		return phoneKey
	case "number":
		return onlyIf(rest, phoneKey, "phone mobile")
	default:
		for _, suffix := range []string{"token", "secret", "password", "apikey"} { // run together, as in AUTHTOKEN
			if len(w) > len(suffix) && string(w[len(w)-len(suffix):]) == suffix {
				return tokenKey
			}
		}
	}
	return plainKey
}

// notValue are the words that make a name a switch, as in hasToken.
const notValue = "has is no use uses with without require requires allow ask show skip include missing"

func kindOfKey(name, rest string) keyKind {
	switch {
	case wordIn(rest, "api access secret private priv auth signing encryption encrypt master license licence account "+
		"subscription shared preshared client app application service role admin consumer deploy ssh tls recovery setup aes hmac gateway"):
		return tokenKey
	case wordIn(rest, "session cache public pub primary foreign sort partition idempotency dedupe config affected "+
		"lock lease claim state store host route thread object map row level unknown unrecognized"):
		return plainKey
	case strings.HasSuffix(name, "_KEY"):
		return tokenKey
	}
	return maybeKey
}

func unless(rest string, k keyKind, words string) keyKind {
	if wordIn(rest, words) {
		return plainKey
	}
	return k
}

func onlyIf(rest string, k keyKind, words string) keyKind {
	if wordIn(rest, words) {
		return k
	}
	return plainKey
}

// wordIn reports whether the last word of name is among the words.
func wordIn(name, words string) bool {
	_, last := lastWord(name)
	return listed(last, words)
}

// listed reports whether w, in any case, is among the space-separated words.
func listed(w, words string) bool {
	if w == "" {
		return false
	}
	for candidate := range strings.SplitSeq(words, " ") {
		if len(candidate) == len(w) && strings.EqualFold(candidate, w) {
			return true
		}
	}
	return false
}

// lastWord splits a name in snake, kebab, dotted or camel case before its last
// word, ignoring a number at its end.
func lastWord(name string) (rest, last string) {
	end := len(name)
	for end > 0 && !is(name, end-1, letter) {
		end--
	}
	start := back(name, end, lower, end)
	if start == end {
		start = back(name, end, upper, end)
	} else if is(name, start-1, upper) {
		start--
	}
	return name[:start], name[start:end]
}

// lowerInto appends the end of a word, in lower case, as far as buf has room.
func lowerInto(buf []byte, w string) []byte {
	for i := max(0, len(w)-cap(buf)); i < len(w); i++ {
		buf = append(buf, w[i]|0x20)
	}
	return buf
}

// describes reports whether a key inside a secret object tells where the secret
// is kept or what sort it is, rather than holding it.
func describes(key string) bool {
	return slices.Contains([]string{"source", "provider", "id", "type", "kind", "mode", "status"}, key)
}

// hidden reports whether the value of a key of this kind has to go.
func (k keyKind) hidden(value string) bool {
	switch k {
	case plainKey:
		return false
	case phoneKey:
		return len(value) >= 7 && classesOf(value)&(digit|letter) == digit
	case maybeKey:
		return len(value) >= 12 && classesOf(value)&space == 0 && hasRandomRun(value) && random(value) && !isUUID(value)
	case tokenKey, cookieKey:
		if len(value) <= 3 && skip(value, 0, digit) == len(value) {
			return false // a count
		}
	}
	return !placeholder(value)
}

func isUUID(s string) bool { return len(s) == 36 && strings.Count(s, "-") == 4 && s[8] == '-' }

// placeholder reports whether a value only stands for a secret.
func placeholder(v string) bool {
	last := len(v) - 1
	switch {
	case strings.Trim(v, "*.… ") == "", v == mark, listed(v, "true false null undefined none nil"):
		return true
	case hasAt(v, 0, "${"):
		return v[last] == '}' && skip(v, 2, dotted) == last
	case v[0] == '$':
		return is(v, 1, upper) && skip(v, 1, upper|digit|dash) == len(v) && (strings.Contains(v, "_") || !random(v))
	case v[0] == '<':
		return v[last] == '>' && skip(v, 1, letter|dash|blank) == last
	}
	return false
}
