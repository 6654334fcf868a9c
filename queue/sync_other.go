//go:build !linux

package queue

import "errors"

const canSyncAll = false

func syncAll(string) error { return errors.ErrUnsupported }
