package osutil

import "io/fs"

// Owner knows none: on Windows a new file inherits its folder's access.
func Owner(fs.FileInfo) (uid int, known bool) { return 0, false }

// Ownership is the same for every file, since Windows does not list an owner with one.
func Ownership(fs.FileInfo) string { return "" }
