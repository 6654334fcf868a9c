package agent

import (
	"strconv"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

// Class is the kind of a provider's failure.
type Class string

// The classes of provider failure.
const (
	ClassAuth        Class = "auth"
	ClassRateLimited Class = "rateLimited"
	ClassUnhealthy   Class = "unhealthy"
	ClassNotFound    Class = "notFound"
	ClassTimeout     Class = "timeout"
	ClassNetwork     Class = "network"
	ClassOther       Class = "other"
)

// Known reports whether c is one of the classes.
func (c Class) Known() bool { return c == ClassOther || classPhrases[c] != "" }

var statusClasses = map[int]Class{
	401: ClassAuth, 403: ClassAuth, 404: ClassNotFound, 408: ClassTimeout, 429: ClassRateLimited, 504: ClassTimeout,
}

// statusInText finds an HTTP status only where it is introduced as one, so that
// a port or a token count cannot pass for it.
var statusInText = lazyregexp.MustCompile(`(?im)(?:^|\b(?:status(?: code)?|http|api error):? )([45]\d\d)\b`)

// classWords is searched in order: a dropped connection that timed out is a timeout.
var classWords = []struct {
	class Class
	words *lazyregexp.Regexp
}{
	{ClassAuth, lazyregexp.MustCompile(`(?i)authenticat|unauthori[sz]ed|not logged in|(log|sign) ?in again|` +
		`(invalid|incorrect|missing|no) api[ _-]?key|api[ _-]?key is missing|ProviderAuthError|token (has |is )?expired`)},
	{ClassRateLimited, lazyregexp.MustCompile(`(?i)rate[ _-]?limit|too many requests|usage limit|quota`)},
	{ClassNotFound, lazyregexp.MustCompile(`(?i)model[ _]?not[ _]?found|unknown model|model \S+ (not found|does not exist)`)},
	{ClassTimeout, lazyregexp.MustCompile(`(?i)timed out|\btimeout\b|ETIMEDOUT`)},
	{ClassNetwork, lazyregexp.MustCompile(`(?i)ECONN|ENOTFOUND|EAI_AGAIN|E(NET|HOST)UNREACH|UND_ERR_|` +
		`connection (error|failed|refused|reset|dropped|closed)|(cannot|unable to) connect|` +
		`network error|stream disconnected|fetch failed|error sending request`)},
	{ClassUnhealthy, lazyregexp.MustCompile(`(?i)overloaded|high demand|at capacity|server[ _]error|service unavailable|bad gateway`)},
}

// Classify names a provider's failure by its HTTP status, which is 0 if
// unknown, and otherwise by its message.
func Classify(status int, message string) Class {
	if m := statusInText.FindStringSubmatch(message); status == 0 && m != nil {
		status, _ = strconv.Atoi(m[1]) // three digits
	}
	if class, ok := statusClasses[status]; ok {
		return class
	} else if status >= 500 {
		return ClassUnhealthy
	}
	for _, c := range classWords {
		if c.words.MatchString(message) {
			return c.class
		}
	}
	return ClassOther
}
