package claims

import "os"

// abandon frees a file that bbolt panicked on.
func abandon(f *os.File) { _ = f.Close() }
