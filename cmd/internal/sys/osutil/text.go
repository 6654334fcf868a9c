package osutil

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotRegular is the fault of a folder, pipe, socket or device.
var ErrNotRegular = errors.New("not a regular file")

// A TooLargeError reports input over its limit.
type TooLargeError struct{ Limit int64 }

func (e *TooLargeError) Error() string {
	if e.Limit >= 1<<20 {
		return fmt.Sprintf("larger than %d MiB", e.Limit>>20)
	}
	return fmt.Sprintf("larger than %d KiB", e.Limit>>10)
}

// NewTextReader decodes r to UTF-8. It reads UTF-8 with or without a byte order mark, and UTF-16 with one.
func NewTextReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
}

// ReadAllText decodes r, which may hold at most limit bytes.
func ReadAllText(r io.Reader, limit int64) ([]byte, error) {
	bounded := &io.LimitedReader{R: r, N: limit + 1}
	text, err := io.ReadAll(NewTextReader(bounded))
	if bounded.N == 0 {
		return nil, &TooLargeError{limit}
	}
	return text, err
}

// ReadText decodes the regular file at path, which may hold at most limit bytes.
// It never blocks on a pipe. Every error is an *fs.PathError.
func ReadText(path string, limit int64) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: ErrNotRegular}
	}
	// O_NONBLOCK covers a pipe that has taken the file's place since.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := ReadAllText(f, limit)
	if tooLarge, ok := errors.AsType[*TooLargeError](err); ok {
		return nil, &fs.PathError{Op: "read", Path: path, Err: tooLarge}
	}
	return text, err
}

// ReadJSON stores in v the JSON that ReadText finds at path.
func ReadJSON(path string, limit int64, v any) error {
	text, err := ReadText(path, limit)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, v)
}

// ReadTail returns the whole lines in the last limit bytes of a file, and the file's size.
func ReadTail(path string, limit int64) (text []byte, size int64, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, ErrNotRegular
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, info.Size(), err
	}
	defer file.Close()
	start := max(0, info.Size()-limit)
	text, err = io.ReadAll(io.NewSectionReader(file, start, limit))
	if start > 0 {
		_, text, _ = bytes.Cut(text, []byte("\n"))
	}
	return text, info.Size(), err
}
