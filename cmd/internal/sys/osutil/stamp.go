package osutil

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Stamp summarises files without opening them. It changes when one is written, created or removed.
func Stamp(paths ...string) string {
	var b strings.Builder
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintf(&b, "%x.%x.%x", info.ModTime().UnixNano(), info.Size(), uint32(info.Mode()))
		}
		b.WriteByte(';')
	}
	return b.String()
}

// ModTime is when path itself last changed, or zero if it is not there.
func ModTime(path string) time.Time {
	info, err := os.Lstat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// SizeOf counts what it can read of a file or folder.
func SizeOf(path string) (bytes int64) {
	_ = filepath.WalkDir(path, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			if info, err := d.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
