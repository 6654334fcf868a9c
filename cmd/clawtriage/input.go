package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// openInput opens a file that the user named, which may be a pipe. "-" is stdin.
func openInput(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(name)
}

// readInput reads all of such a file as text.
func readInput(name string, limit int64) ([]byte, error) {
	f, err := openInput(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := osutil.ReadAllText(f, limit)
	if _, tooLarge := errors.AsType[*osutil.TooLargeError](err); tooLarge {
		return nil, inputError(name, err.Error())
	}
	return text, err
}

func inputError(name, fault string) error {
	if name == "-" {
		name = "stdin"
	}
	return fmt.Errorf("%s: %s", name, fault)
}
