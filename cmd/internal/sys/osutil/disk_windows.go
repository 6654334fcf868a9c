package osutil

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// CanSyncDisk says whether SyncDisk works here. Flushing a volume needs an administrator.
const CanSyncDisk = false

// SyncDisk is not supported here.
func SyncDisk(string) error { return errors.ErrUnsupported }

func lowerThread() {
	const background = 0x00010000 // THREAD_MODE_BACKGROUND_BEGIN
	setPriority := windows.NewLazySystemDLL("kernel32.dll").NewProc("SetThreadPriority")
	_, _, _ = setPriority.Call(uintptr(windows.CurrentThread()), background) // a failure only makes the work quicker
}

// Writable reports whether we may make and remove names in dir. Only trying tells, here.
func Writable(dir string) bool {
	probe, err := os.MkdirTemp(dir, ".clawtriage-")
	return err == nil && os.Remove(probe) == nil
}

// Unwritable knows nothing: only a write would test a Windows ACL.
func Unwritable(string) error { return nil }

// OpenedBy reports whether another process has path open. It cannot name it.
func OpenedBy(path string) (pid int, open bool) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, false
	}
	const shareNothing = 0
	handle, err := windows.CreateFile(name, windows.GENERIC_READ, shareNothing, nil, windows.OPEN_EXISTING, 0, 0)
	if err == nil {
		_ = windows.CloseHandle(handle)
	}
	return 0, errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}
