package triage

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
)

// No redactor can tell a chat from an error message, or know a secret under a
// plugin's own name for it. So text from OpenClaw's files enters the zip only
// where it is known to be a setting or a state.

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
		`users|contacts|identityLinks|toolsBySender)$`)
	// A number under one of these keys may identify a person.
	idKey = lazyregexp.MustCompile(`^(?:ids?|\w+(?:Id|ID|_id)s?|\w*(?i:phone|number|target|account))$`)

	plainKey  = lazyregexp.MustCompile(`^[$A-Za-z_][\w./-]{0,63}$`)
	word      = lazyregexp.MustCompile(`^[\w~./\\$@*][\w~./\\:@*+{}-]{0,199}$`)
	reference = lazyregexp.MustCompile(`^\$\{[A-Z_][A-Z0-9_]*\}$`)
	faultKey  = lazyregexp.MustCompile(`^(?:message|detail|reason|errors?|\w+Error)$`)
	errorCode = lazyregexp.MustCompile(`\b(?:ERR_[A-Z_]{3,40}|SQLITE_[A-Z]{3,12}|MODULE_NOT_FOUND|E(?:ACCES|ADDRINUSE|AI_AGAIN|BUSY|` +
		`CONNREFUSED|CONNRESET|EXIST|HOSTUNREACH|MFILE|NETUNREACH|NOENT|NOMEM|NOSPC|NOTEMPTY|NOTFOUND|PERM|PIPE|ROFS|TIMEDOUT))\b`)
)

// filter copies a decoded JSON value that stood under key, without its free text and identities.
func filter(key string, node any, private bool) any {
	private = private || privateKey.MatchString(key)
	switch node := node.(type) {
	case map[string]any:
		kept := make(map[string]any, len(node))
		for i, name := range slices.Sorted(maps.Keys(node)) {
			shown := name
			if (directoryKey.MatchString(key) && name != "default" && name != "$include") || !plainKey.MatchString(name) {
				shown = fmt.Sprintf("[entry %d]", i+1)
			}
			kept[shown] = filter(name, node[name], private)
		}
		return kept
	case []any:
		kept := make([]any, len(node))
		for i, child := range node {
			kept[i] = filter(key, child, private)
		}
		return kept
	case float64:
		if private || idKey.MatchString(key) || math.IsInf(node, 0) || math.IsNaN(node) {
			return omitted
		}
	case string:
		return filterText(key, node, private)
	}
	return node
}

func filterText(key, text string, private bool) string {
	switch {
	case text == "" || reference.MatchString(text):
		return text
	case private:
		return omitted
	case strings.Contains(text, "://") && !faultKey.MatchString(key):
		// A webhook's secret is in its path.
		if u, err := url.Parse(text); err == nil && u.Host != "" {
			return u.Scheme + "://" + u.Host
		}
	case settingKey.MatchString(key) && word.MatchString(text) && !strings.Contains(text, "://"):
		return text
	case faultKey.MatchString(key):
		if found := signs(text); len(found) > 0 {
			return "[omitted; shows " + strings.Join(found, ", ") + "]"
		}
	}
	return omitted
}

// maxSignText bounds how much of a text is searched for signs.
const maxSignText = 2 << 10

// signs says what a text shows without quoting it: its error codes, and its cause if it has a known one.
func signs(text string) []string {
	text = text[:min(len(text), maxSignText)]
	found := errorCode.FindAllString(text, 4)
	f := openclaw.Failure{Kind: openclaw.UpdateFailure, Result: openclaw.Result{Steps: []openclaw.Step{{StderrTail: text}}}}
	if id := cause.Diagnose(f, cause.Install{}).Cause; id != cause.Unknown {
		found = append(found, string(id))
	}
	slices.Sort(found)
	return slices.Compact(found)
}
