//go:build unix

package fake

import (
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Read returns a file's text, or "" if it is missing.
func Read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// Write replaces a file at once, since other processes are watching.
func Write(path, text string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path+".tmp", []byte(text), 0o700))
	must(0, os.Rename(path+".tmp", path))
}

// WriteJSON is Write for a value.
func WriteJSON(path string, v any) { Write(path, string(must(json.Marshal(v)))) }

// appendJSON adds a line of JSON to a file.
func appendJSON(path string, v any) {
	f := must(os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))
	defer f.Close()
	must(0, json.NewEncoder(f).Encode(v))
}

// lockForLife takes a lock that lasts until this process, and all that inherit it, have ended. It is false if another has it.
func lockForLife(path string) bool {
	fd := must(syscall.Open(path, syscall.O_CREAT|syscall.O_RDWR, 0o600))
	return syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB) == nil
}
