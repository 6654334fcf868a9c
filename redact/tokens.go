package redact

import (
	"strings"
	"sync"
)

// shape is a kind of token: a prefix, then at least min bytes of body.
type shape struct {
	prefix string
	body   class
	min    int
	kind   shapeKind
}

type shapeKind uint8

const (
	sure    shapeKind = iota // the prefix occurs in nothing else, so even a stump goes
	likely                   // the prefix could start a name, so the body must look random
	webhook                  // the prefix is an address, which stays
)

// shapeRows lists the shapes. A row stands for one with each of its prefixes, which spaces separate.
var shapeRows = []shape{
	// Model providers. The second row is what is left of a key whose start was cut.
	{"sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-v1-", word, 4, sure},
	{"api03- oat01- ort01- admin01-", word, 20, likely},
	{"sk- sk_ gsk_ xai- pplx- hf_ r8_ fw_ csk- nvapi- tvly- tgp_v1_ pcsk_ lsv2_ jina_ fc-", word, 16, likely},
	{"ABSK bedrock-api-key-", base64Any, 24, likely},
	// Code hosts.
	{"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", word, 4, sure},
	{"glpat- gldt- glrt- glrtr- glptt- gloas- glcbt- glsoat- glagent- glft- glimt- glwt- glffct-", dotted, 8, sure},
	{"ATATT ATCTT ATBB", base64Any, 24, likely},
	// Package registries.
	{"npm_", alnum, 16, likely},
	{"pypi-AgE dckr_pat_ dckr_oat_", word, 4, sure},
	{"rubygems_ oy2 AKCp cmVmdGtu", alnum, 40, likely},
	// Clouds and services.
	{"AKIA ASIA ABIA ACCA", upper | digit, 12, sure},
	{"AIza GOCSPX-", word, 8, sure},
	{"ya29. 1//0 hvs. hvb. dp.st. dp.pt. SG.", dotted, 20, likely},
	{"IQoJb3JpZ2lu FwoGZXIvYXdz fm2_ sntrys_ ops_eyJ LS0tLS1CRUdJTi", base64Any, 20, sure},
	{"sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_ dop_v1_ doo_v1_ dor_v1_", word, 8, sure},
	{"sbp_ sb_secret_ shpat_ shpca_ shppa_ shpss_ lin_api_ ntn_ nfp_ glsa_ sntryu_ vcp_ vck_ fo1_ LTAI", word, 20, likely},
	{"glc_", base64Any, 20, likely},
	{"dapi secret_", alnum, 32, likely},
	// Chat bots.
	{"xoxb- xoxp- xoxa- xoxo- xoxr- xoxs- xoxc- xoxd- xoxe- xoxe. xapp-", dotted, 6, sure},
	{"syt_ mct_", word, 20, likely},
	{"EAA", alnum, 80, likely},
	{"hooks.slack.com/ api/webhooks/ webhook.office.com/ office.com/webhook/ " +
		"hooks.zapier.com/ bot/v2/hook/ hc-ping.com/", base64Any, 16, webhook},
	// VPNs and encryption keys.
	{"tskey- AGE-SECRET-KEY-", word, 6, sure},
	{"nsec1", alnum, 40, likely},
	{"privkey: nlpriv:", alnum, 32, likely},
	// JWT, whole or in part.
	{"eyJ", dotted, 17, likely},
}

// shapeIndex finds shapes by a hash of their first two bytes.
type shapeIndex [1024][]shape

func shapeSlot(s string, i int) int { return (int(s[i])*37 + int(at(s, i+1))) % len(shapeIndex{}) }

func (x *shapeIndex) at(s string, i int) []shape { return x[shapeSlot(s, i)] }

var shapesByStart = sync.OnceValue(func() *shapeIndex {
	x := new(shapeIndex)
	for _, row := range shapeRows {
		for prefix := range strings.FieldsSeq(row.prefix) {
			slot := shapeSlot(prefix, 0)
			x[slot] = append(x[slot], shape{prefix, row.body, row.min, row.kind})
		}
	}
	return x
})

// token hides the token of the given shape at start, if there is one.
func (sc *scanner) token(sh shape, start int) {
	s := sc.s
	if start < sc.tokenEnd || !hasAt(s, start, sh.prefix) {
		return
	}
	body := start + len(sh.prefix)
	sample := s[body:skipMax(s, body, sh.body, 128)]
	if len(sample) < sh.min || sh.kind == likely && !hasRandomRun(sample) {
		return
	}
	from, end := start, skip(s, body, sh.body)
	switch {
	case sh.kind == webhook:
		for start = body; at(s, end) == '@'; {
			end = skip(s, end+1, sh.body)
		}
	case sh.prefix == "eyJ" && at(s, start-1) == '.': // the header's start was cut off
		start = runStart(s, start-1, word, 512)
		from = start
	}
	sc.tokenEnd = end
	for s[end-1] == '.' {
		end--
	}
	sc.hide(from, start, end)
}

// hasRandomRun tells a token's body from a name such as "learn-model-v2": it has a
// long stretch without punctuation that is no word, or digits and both cases.
func hasRandomRun(s string) bool {
	for i := 0; i < len(s); i++ {
		end := skip(s, i, alnum)
		if end-i >= 20 || end-i >= 12 && random(s[i:end]) {
			return true
		}
		i = end
	}
	return classesOf(s)&alnum == alnum
}

// telegramToken hides BOT_ID:AA..., given where the colon starts and ends.
func (sc *scanner) telegramToken(colon, body int) {
	s := sc.s
	if !is(s, colon-1, digit) || body < sc.tokenEnd {
		return
	}
	start := back(s, colon, digit, 16)
	n := skipMax(s, body, word, 64) - body
	whole := colon-start >= 6 && n >= 34 && n <= 36 && classesOf(s[body:body+n])&letter == letter
	if whole || hasAt(s, body, "AA") && (n >= 30 || n >= 6 && colon-start >= 6) {
		sc.tokenEnd = skip(s, body, word)
		sc.hide(start, start, sc.tokenEnd)
	}
}

// longWord hides the tokens that are known by their inside, not by a prefix.
func (sc *scanner) longWord(start, end int) {
	s := sc.s
	if start < sc.tokenEnd {
		return
	}
	if strings.Contains(s[start:end], "T3BlbkFJ") { // "OpenAI" in base64, in the middle of its keys
		start, sc.tokenEnd = runStart(s, end, word, end-start+128), skip(s, end, word)
		sc.hide(start, start, sc.tokenEnd)
		return
	}
	// A Discord bot token is its id in base64, a timestamp and a signature.
	if oneOf(s, start, "MNO") && end-start >= 23 && end-start <= 28 && at(s, end) == '.' {
		stamp := skipMax(s, end+1, word, 8)
		if stamp-end >= 7 && at(s, stamp) == '.' && skipMax(s, stamp+1, word, 20) == stamp+21 && random(s[start:stamp+21]) {
			sc.tokenEnd = skip(s, stamp+1, word)
			sc.hide(start, start, sc.tokenEnd)
		}
	}
}
