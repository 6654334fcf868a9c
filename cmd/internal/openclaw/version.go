package openclaw

import (
	"cmp"
	"strconv"

	"github.com/Masterminds/semver/v3"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/lazyregexp"
)

var versionPattern = lazyregexp.MustCompile(`\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?`)

// CompareVersions orders two OpenClaw versions; ok is false if either is not
// one. Unlike in semver, a numeric suffix (2026.9.6-1) marks a correction that
// follows its release.
func CompareVersions(a, b string) (order int, ok bool) {
	va, correctionA, okA := splitCorrection(a)
	vb, correctionB, okB := splitCorrection(b)
	if !okA || !okB {
		return 0, false
	}
	return cmp.Or(va.Compare(vb), cmp.Compare(correctionA, correctionB)), true
}

func splitCorrection(version string) (release *semver.Version, correction int, ok bool) {
	v, err := semver.NewVersion(version)
	if err != nil {
		return nil, 0, false
	}
	if n, err := strconv.Atoi(v.Prerelease()); err == nil {
		return semver.New(v.Major(), v.Minor(), v.Patch(), "", ""), n, true
	}
	return v, 0, true
}
