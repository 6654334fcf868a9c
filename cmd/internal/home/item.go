package home

import (
	"errors"
	"fmt"
	"slices"
)

// ValidateItem checks the fields by which a queued item is found and filed.
// Damage there would not stop its file from parsing, and would hide it for good.
func ValidateItem[S ~string](file, id, installation string, state S, states []S) error {
	switch {
	case id != file:
		return fmt.Errorf("its id, %q, is not the file's name", id)
	case installation == "":
		return errors.New("it names no installation")
	case !slices.Contains(states, state):
		return fmt.Errorf("its state, %q, is unknown", state)
	}
	return nil
}
