package openclaw

import "github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"

// This file has what older releases lack. Where it can, it goes by their answer and not by their version.

var unknownOption = lazyregexp.MustCompile(`unknown option '--|does not recognize option "--`)

// LacksOption reports a complaint, or an error that quotes one, that this release has no such flag.
func LacksOption(complaint string) bool { return unknownOption.MatchString(complaint) }

// IsBefore is false unless both are versions.
func IsBefore(version, first string) bool {
	order, ok := CompareVersions(version, first)
	return ok && order < 0
}

// HidesVersion reports a release whose Gateway may not say which version it is.
func HidesVersion(version string) bool { return IsBefore(version, "2026.8.0") }

// LacksUpdateRepair reports a release that may have only Doctor for that.
func LacksUpdateRepair(version string) bool { return IsBefore(version, "2026.7.0") }

// HasCanary reports a release whose Gateway can be started for a trial only.
func HasCanary(version string) bool { return !IsBefore(version, "2026.9.4") }

// Bridge is the release through which an update must go, or "". Later ones no longer import what releases before July wrote.
func Bridge(from, to string) string {
	if IsBefore(from, "2026.7.0") && IsBefore("2026.9.6", to) {
		return "2026.9.5"
	}
	return ""
}
