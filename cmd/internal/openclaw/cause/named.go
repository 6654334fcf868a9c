package cause

import (
	"slices"
	"strings"
)

// Named is the diagnosis of an outage whose cause was measured, not read from text.
func Named(id ID, in Install, evidence ...string) Diagnosis {
	a := in.advice()
	a.text = strings.Join(evidence, "\n")
	return id.row().diagnosis(a, evidence)
}

// Lead puts a command of ours first, in place of any other.
func (d *Diagnosis) Lead(step string) {
	rest := slices.DeleteFunc(d.Next, func(step string) bool { return strings.HasPrefix(step, "clawtriage ") })
	d.Next = append([]string{step}, rest[:min(len(rest), MaxSteps-1)]...)
}

// advice keeps only the versions that are safe to put in a command.
func (in Install) advice() advice {
	in.Version, in.Target, in.Previous = firstVersion(in.Version), firstVersion(in.Target), firstVersion(in.Previous)
	return advice{Install: in}
}

// providerFaults are the words of a model provider that is down, slow or out of patience.
var providerFaults = []string{
	"rate limit", "rate_limit", "rate-limit", "429", "too many requests", "overloaded", "529", "503", "502", "504",
	"http 500", "internal server error", "service unavailable", "temporarily unavailable", "quota", "resource_exhausted",
	"usage limit", "credit balance", "billing", "connection error", "network error", "fetch failed", "econnrefused",
	"econnreset", "enotfound", "eai_again", "etimedout", "request timed out", "idle timeout", "cooldown",
	"network request", "unauthorized", "logged out", "409: conflict", "provider endpoint", "network connection",
	"returned an internal error", "invalid streaming response", "blocked the provider request",
}

// BlamesProvider reports a failing turn's error that only the provider, the network or time can mend.
func BlamesProvider(text string) bool { return find(string(lower(text)), providerFaults) >= 0 }

// IsOutside reports a fault of a login, the network or the host, which says nothing against a release.
func (id ID) IsOutside() bool {
	return slices.Contains([]ID{SourceUnreachable, DiskFull, PortInUse, ModelAuth, OutOfMemory, PermissionDenied, Timeout, SlowStart}, id)
}
