package mend

import (
	"slices"
	"strings"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/json5"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/spelling"
	"github.com/clawtriage/clawtriage/redact"
)

// guardWord fits a key that decides who may do what, or that holds credentials. All beneath it is guarded too.
// It errs towards guarding, which costs only a wait for the user.
var guardWord = lazyregexp.MustCompile(`(?i)access|allow|den(y|ied)|(block|black|white)list|blocked|polic|sandbox|` +
	`approv|tool|exec|elevat|secur|auth|bind|trust|tls|tailscale|role|owner|admin|require|mention|group|guild|` +
	`command|scope|visib|redact|permi|danger|restrict|only|privat|proxy|abled|actions|writes|network|` +
	`join|invite|isolat|audit|verif|encrypt|expose|grant|cidr|symlink|roots|autonom|pairing|collection|vaultmode|` +
	`serviceaccount|appserver|inlinebuttons|(token|secret|password|key)(file|ref)|` +
	`^(dms?|direct|users|friends|nodes|discovery|driver|ask|code|zdr|hooks|env|headers|args|secrets|\$include)$`)

// openValue fits a value that lifts a restriction, whatever its key. A plugin names its own keys.
var openValue = lazyregexp.MustCompile(`(?i)^(\*|yolo|open|any|(unsafe|unrestricted|danger|bypass|permissive)[\w-]*)$`)

// guardNames are the keys whose misspellings guardWord would miss.
var guardNames = []string{
	"allow", "allowFrom", "alsoAllow", "deny", "policy", "dmPolicy", "dmScope", "sandbox", "approvals", "tools", "exec",
	"elevated", "security", "auth", "bind", "tls", "tailscale", "roles", "groups", "guilds", "commands", "enabled",
	"hooks", "users", "visibility", "profile", "token", "botToken", "appToken", "apiKey", "password", "secret", "headers",
}

func isGuardName(key string) bool {
	return guardWord.MatchString(key) || redact.SecretKey(key) ||
		slices.ContainsFunc(guardNames, func(name string) bool { return spelling.IsTypo(key, name) })
}

func isGuarded(path []string) bool {
	isSkillList := len(path) > 0 && path[0] == "agents" && slices.Contains(path, "skills")
	return isSkillList || slices.ContainsFunc(path, isGuardName)
}

// holdsSecret reports a text that looks like a credential whatever its key, such as a URL with a password.
func holdsSecret(n *json5.Node) bool {
	text, _ := valueOf(n).(string)
	return (*redact.Redactor)(nil).Text(text) != text
}

// strictest holds, by the end of a key, the value that no other would tighten.
var strictest = map[string]any{
	"dmPolicy": "disabled", "groupPolicy": "disabled", "dm.policy": "disabled", "requireMention": true,
	"dmScope": "per-account-channel-peer", "sessions.visibility": "self", "configWrites": false,
	"gateway.bind": "loopback", "tailscale.mode": "off",
	"sandbox.mode": "all", "workspaceAccess": "none", "docker.network": "none", "workspaceOnly": true, "noSandbox": false,
	"exec.security": "deny", "exec.mode": "deny", "exec.ask": "always", "tools.profile": "minimal", "commands.bash": false,
}

// protection fits what is strictest when it is enabled. All else is when it is not.
var protection = lazyregexp.MustCompile(`(?i)tls|approv|audit|proxy|sandbox|limit|detect|polic|secur|guard|redact|auth`)

func isStrictest(path []string, value any) bool {
	key, parent := path[len(path)-1], ""
	if len(path) > 1 {
		parent = path[len(path)-2]
	}
	for _, end := range []string{parent + "." + key, key} {
		if want, known := strictest[end]; known {
			return value == want
		}
	}
	on, isSwitch := value.(bool)
	switch {
	case !isSwitch:
		return false
	case key == "enabled":
		return on == protection.MatchString(parent)
	}
	return !on && (strings.HasPrefix(key, "allow") || strings.HasPrefix(key, "dangerously"))
}

// guardedKey returns a key that may be loosened, or get an older credential, if now became was. Either may be nil.
func guardedKey(path []string, now, was *json5.Node) []string {
	if isSame(now, was) {
		return nil
	}
	if was != nil {
		if earlier := with(path[:len(path)-1], was.Key); isGuarded(earlier) {
			path = earlier
		}
	}
	var keys []string
	for _, n := range []*json5.Node{now, was} {
		for i := 0; n != nil && i < len(n.Children); i++ {
			keys = append(keys, n.Children[i].Key)
		}
	}
	mayLoosen := len(keys) == 0 && isGuarded(path) && (was == nil || !isStrictest(path, was.Value))
	text, _ := valueOf(was).(string)
	if mayLoosen || openValue.MatchString(text) || holdsSecret(was) {
		return path
	}
	for _, key := range keys {
		if found := guardedKey(with(path, key), now.Child(key), was.Child(key)); found != nil {
			if !isObject(now) && !isObject(was) && isGuarded(path) {
				return path // a list is named as a whole
			}
			return found
		}
	}
	return nil
}
