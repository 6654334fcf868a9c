//go:build unix

package e2etest

import (
	"github.com/clawtriage/clawtriage/cmd/internal/e2etest/fake"
	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// Must returns v, or panics. Must(0, err) checks a lone error.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Tests handle files as the fakes do.
var (
	Read   = fake.Read
	Write  = fake.Write
	Exists = osutil.Exists
)
