//go:build !crash

package crashpoint

// At marks a moment at which a test may kill the process. In this build it does nothing.
func At(moment, subject string) {} //nolint:revive // the names document the other build
