//go:build unix

package e2etest

import (
	"os"
	"path/filepath"
)

// Must returns v, or panics. Must(0, err) checks a lone error.
func Must[T any](v T, err error) T {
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
	Must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(0, os.WriteFile(path+".tmp", []byte(text), 0o700))
	Must(0, os.Rename(path+".tmp", path))
}

func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
