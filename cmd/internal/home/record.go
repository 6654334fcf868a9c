package home

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/clawtriage/clawtriage/queue"
)

// A Record is a versioned JSON file of our own that is not in a queue.
type Record struct {
	path    string
	version int
	stored  []byte

	damaged bool         // stored is, and Save has yet to replace it
	warn    func(string) // told when it has
}

var errDamaged = errors.New("is damaged")

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Load reads the record at path into v, which it leaves alone if there is none.
// A damaged record, or one of a newer version, is an error and stays untouched.
func Load[T any](path string, version int, v *T) (*Record, error) {
	r := &Record{path: path, version: version}
	if err := read(r, v); err != nil {
		return nil, err
	}
	return r, nil
}

// LoadOrRebuild is Load for a record that its owner can rebuild: a damaged one counts as none.
// It stays in place until Save, so that no crash hides the loss. Save keeps it as
// NAME.damaged and calls warn, unless that is nil.
func LoadOrRebuild[T any](path string, version int, v *T, warn func(string)) (*Record, error) {
	r := &Record{path: path, version: version, warn: warn}
	err := read(r, v)
	r.damaged = errors.Is(err, errDamaged)
	if err != nil && !r.damaged {
		return nil, err
	}
	return r, nil
}

func read[T any](r *Record, v *T) (err error) {
	if r.stored, err = os.ReadFile(r.path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var e envelope[json.RawMessage]
	if err = json.Unmarshal(r.stored, &e); err == nil && e.Version > r.version {
		return fmt.Errorf("%s was written by a newer version (format %d): upgrade clawtriage", r.path, e.Version)
	}
	if err == nil {
		err = json.Unmarshal(e.Data, new(T)) // a failure half-way must not reach v
	}
	if err != nil {
		return fmt.Errorf("%s %w (%w): fix it or move it aside", r.path, errDamaged, err)
	}
	if string(e.Data) == "null" {
		return nil // it would make a map nil
	}
	return json.Unmarshal(e.Data, v)
}

// Damaged reports that what the record held is lost, until Save replaces it. A nil record is not.
func (r *Record) Damaged() bool { return r != nil && r.damaged }

// Save stores v durably, unless that would change nothing.
func (r *Record) Save(v any) error {
	data, err := json.Marshal(envelope[any]{r.version, v})
	if err != nil || bytes.Equal(data, r.stored) {
		return err
	}
	aside := r.path + ".damaged"
	if r.damaged {
		if err := queue.WriteFile(aside, r.stored); err != nil {
			return err
		}
	}
	if err := queue.WriteFile(r.path, data); err != nil {
		return err
	}
	if r.damaged && r.warn != nil {
		r.warn(fmt.Sprintf("%s was damaged and has been rebuilt; the old one is beside it as %s", r.path, filepath.Base(aside)))
	}
	r.stored, r.damaged = data, false
	return nil
}
