//go:build unix

package fake

import (
	"os"
	"path/filepath"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// read returns a file's text, or "" if it is missing.
func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// write replaces a file at once, since other processes are watching.
func write(path, text string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	must(0, os.WriteFile(path+".tmp", []byte(text), 0o700))
	must(0, os.Rename(path+".tmp", path))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
