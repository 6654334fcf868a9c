// Package harmless picks out of OpenClaw's files what may leave the machine.
//
// No redactor can tell a chat from an error message, or know a secret under a plugin's
// own name for it. So a value is kept only where it is known to be a setting or a state.
package harmless

import (
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/openclaw"
	"github.com/clawtriage/clawtriage/cmd/internal/openclaw/cause"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/redact"
)

const omitted = "[omitted]"

var (
	// A word under one of these keys is kept.
	settingKey = lazyregexp.MustCompile(`^(?:id|agentId|defaultAgentId|pluginId|buildId|api|arch|ask|auth|bind|` +
		`capability|channel|code|every|fallbacks|format|host|allow|alsoAllow|deny|input|loaded|node|outcome|` +
		`phase|platform|primary|reasons|role|runtime|security|source|workspace|generatedAt|\$include)$|` +
		`^(?:[a-z]\w*(?:Dir|File|Kind|Level|Mode|Model|Paths?|Policy|Profile|Provider|Reason|Scope|State|Status|Type|Version)|` +
		`dir|file|kind|level|mode|model|paths?|policy|profile|provider|reason|scope|state|status|type|version)$`)
	// Nothing under one of these keys is kept but its shape: it names people, or may be any secret.
	privateKey = lazyregexp.MustCompile(`^(?i:env|headers|args|programArguments|environment|recent|peer|bot|self|` +
		`identity|identityLinks|to|users|\w*(?:allow|deny)(?:From|To)|pin|passcode|\w*hookPath)$`)
	// The keys of these objects are the ids of people and chats.
	directoryKey = lazyregexp.MustCompile(`^(?:accounts|groups|guilds|rooms|teams|topics|direct|dms|` +
		`users|contacts|identityLinks|toolsBySender|tokens|keys|apiKeys)$`)
	// A number under one of these keys may identify a person.
	idKey = lazyregexp.MustCompile(`^(?:ids?|\w+(?:Id|ID|_id)s?|\w*(?i:phone|number|target|account))$`)
	// In the config, where any number may be a PIN, only those under these keys are kept.
	quantityKey = lazyregexp.MustCompile(`^(?:port|temperature|contextWindow|(?:max|min|timeout)(?:[A-Z]\w*)?|` +
		`[a-z]\w*(?:Port|Ms|Sec|Seconds|Minutes|Hours|Days|Bytes|Mb|Chars|Limit|Tokens))$`)
	// generated fits a key or a setting that holds an id or a credential, rather than words and versions.
	generated = lazyregexp.MustCompile(`^[\d.:-]+$|\d{9}|[A-Za-z]\d+[A-Za-z]+\d|[A-Za-z\d]{25}|` +
		`[A-Z][A-Z\d]{6,}\d|[A-Z]\d[A-Z\d]{6}`)

	plainKey  = lazyregexp.MustCompile(`^[$A-Za-z_][\w./-]{0,63}$`)
	word      = lazyregexp.MustCompile(`^[\w~./\\$@*][\w~./\\:@*+{}-]{0,199}$`)
	reference = lazyregexp.MustCompile(`^\$\{[A-Z_][A-Z0-9_]*\}$`)
	variable  = lazyregexp.MustCompile(`^[A-Z][A-Z\d]*(?:_[A-Z\d]{1,12})+$`)
	version   = lazyregexp.MustCompile(`^\d{1,4}\.\d+\.\d+(?:-\d)?$`)
	faultKey  = lazyregexp.MustCompile(`^(?:message|detail|reason|errors?|\w+Error)$`)
	errorCode = lazyregexp.MustCompile(`\b(?:ERR_[A-Z_]{3,40}|SQLITE_[A-Z]{3,12}|MODULE_NOT_FOUND|E(?:ACCES|ADDRINUSE|AI_AGAIN|BUSY|` +
		`CONNREFUSED|CONNRESET|EXIST|HOSTUNREACH|MFILE|NETUNREACH|NOENT|NOMEM|NOSPC|NOTEMPTY|NOTFOUND|PERM|PIPE|ROFS|TIMEDOUT))\b`)
)

// Config copies a config as it was written, without the values that may be private.
func Config(c openclaw.WrittenConfig) any { return place{config: true}.filter(map[string]any(c)) }

// Answer copies decoded JSON that the Gateway wrote, without its free text and identities.
func Answer(tree any) any { return place{}.filter(tree) }

// A place is where a value stands.
type place struct {
	key     string
	config  bool // in the config, so that a person chose the value
	private bool // only booleans and the shape are kept
}

func (p place) under(key string) place {
	// What a plugin or a skill keeps under "config" follows no schema that we know.
	unknown := p.config && (key == "config" || key == "code" || redact.SecretKey(key))
	return place{key, p.config, p.private || unknown || privateKey.MatchString(key)}
}

// name is how the i-th key of the object at p is shown.
func (p place) name(i int, key string) string {
	isID := directoryKey.MatchString(p.key) && key != "default" && key != "$include"
	if isID || !plainKey.MatchString(key) || p.config && generated.MatchString(key) && !variable.MatchString(key) {
		return fmt.Sprintf("[entry %d]", i+1)
	}
	return key
}

func (p place) filter(node any) any {
	switch node := node.(type) {
	case nil, bool:
		return node
	case map[string]any:
		kept := make(map[string]any, len(node))
		for i, key := range slices.Sorted(maps.Keys(node)) {
			kept[p.name(i, key)] = p.under(key).filter(node[key])
		}
		return kept
	case []any:
		kept := make([]any, len(node))
		for i, child := range node {
			kept[i] = p.filter(child)
		}
		return kept
	case float64:
		isQuantity := !idKey.MatchString(p.key) && (!p.config || quantityKey.MatchString(p.key))
		if isQuantity && !p.private && !math.IsInf(node, 0) && !math.IsNaN(node) {
			return node
		}
	case string:
		return p.text(node)
	}
	return omitted
}

func (p place) text(text string) string {
	switch {
	case text == "" || reference.MatchString(text):
		return text
	case p.private:
	case strings.Contains(text, "://") && !faultKey.MatchString(p.key):
		// A webhook's secret is in its path, and a private server's may be in its host.
		if u, err := url.Parse(text); err == nil && u.Host != "" && (!p.config || p.key == "baseUrl") {
			return u.Scheme + "://" + u.Host
		}
	case p.config && (p.key == "auth" || generated.MatchString(text) && !version.MatchString(text)):
	case settingKey.MatchString(p.key) && word.MatchString(text) && !strings.Contains(text, "://"):
		return text
	case faultKey.MatchString(p.key):
		if found := Signs(text); len(found) > 0 {
			return "[omitted; shows " + strings.Join(found, ", ") + "]"
		}
	}
	return omitted
}

// maxSignText bounds how much of a text is searched for signs.
const maxSignText = 2 << 10

// Signs says what a text shows without quoting it: its error codes, and its cause if it has a known one.
func Signs(text string) []string {
	text = text[:min(len(text), maxSignText)]
	found := errorCode.FindAllString(text, 4)
	f := openclaw.Failure{Kind: openclaw.UpdateFailure, Result: openclaw.Result{Steps: []openclaw.Step{{StderrTail: text}}}}
	if id := cause.Diagnose(f, cause.Install{}).Cause; id != cause.Unknown {
		found = append(found, string(id))
	}
	slices.Sort(found)
	return slices.Compact(found)
}
