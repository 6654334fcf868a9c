package main

import (
	"fmt"
	"io"
	"os"
)

// openInput opens a file that the user named, which may be a pipe. "-" is stdin.
func openInput(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(name)
}

func inputError(name, fault string) error {
	if name == "-" {
		name = "stdin"
	}
	return fmt.Errorf("%s: %s", name, fault)
}
