package osutil

import (
	"fmt"
	"os"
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
