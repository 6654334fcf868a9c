package osutil

import "io/fs"

// Owner knows none: on Windows a new file inherits its folder's access.
func Owner(fs.FileInfo) (uid int, known bool) { return 0, false }
