//go:build unix

package osutil

import "golang.org/x/sys/unix"

// Unwritable says why no file can be created in dir, if that is known without trying.
func Unwritable(dir string) error { return unix.Access(dir, unix.W_OK|unix.X_OK) }
