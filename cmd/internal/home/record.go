package home

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/clawtriage/clawtriage/queue"
)

// A Record is a versioned JSON file of our own that is not in a queue.
type Record struct {
	path    string
	version int
	stored  []byte
}

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Load reads the record at path into v, which it leaves alone if there is none.
// A damaged record, or one of a newer version, is an error and stays untouched.
func Load(path string, version int, v any) (*Record, error) {
	stored, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Record{path: path, version: version}, nil
	}
	if err != nil {
		return nil, err
	}
	var e envelope[json.RawMessage]
	if err = json.Unmarshal(stored, &e); err == nil && e.Version > version {
		return nil, fmt.Errorf("%s was written by a newer version (format %d): upgrade clawtriage", path, e.Version)
	}
	if err == nil {
		err = json.Unmarshal(e.Data, v)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w): move it aside and it is rebuilt", path, err)
	}
	return &Record{path: path, version: version, stored: stored}, nil
}

// Save stores v durably, unless that would change nothing.
func (r *Record) Save(v any) error {
	data, err := json.Marshal(envelope[any]{r.version, v})
	if err != nil || bytes.Equal(data, r.stored) {
		return err
	}
	if err := queue.WriteFile(r.path, data); err != nil {
		return err
	}
	r.stored = data
	return nil
}
