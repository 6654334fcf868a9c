package queue

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// syncAll makes every file on dir's file system durable, in one call.
func syncAll(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(os.NewSyscallError("syncfs", unix.Syncfs(int(f.Fd()))), f.Close())
}
