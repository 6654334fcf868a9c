package home

import (
	"errors"

	"github.com/clawtriage/clawtriage/fsm"
)

// DropRefusal returns err without the refusals of a state table. A worker meets
// one when the operator has steered its item meanwhile, which is no fault.
func DropRefusal(err error) error {
	return Drop(err, func(err error) bool {
		_, refused := errors.AsType[*fsm.RefusedError](err)
		return refused
	})
}

// Drop returns err without the errors that match, and keeps those joined to them.
// match is as errors.Is: it also holds for an error that wraps a matching one.
func Drop(err error, match func(error) bool) error {
	if err == nil || !match(err) {
		return err
	}
	switch wrapper := err.(type) { //nolint:errorlint // this walks the tree itself
	case interface{ Unwrap() []error }:
		var kept []error
		for _, joined := range wrapper.Unwrap() {
			kept = append(kept, Drop(joined, match))
		}
		return errors.Join(kept...)
	case interface{ Unwrap() error }:
		if match(wrapper.Unwrap()) {
			return Drop(wrapper.Unwrap(), match)
		}
	}
	return nil
}
