//go:build !linux

package queue

import "errors"

func syncAll(string) error { return errors.ErrUnsupported }
