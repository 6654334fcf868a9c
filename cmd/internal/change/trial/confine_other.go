//go:build !linux

package trial

import (
	"errors"
	"os/exec"
)

func confinedCommand(order) *exec.Cmd { return nil }

func confine(order) error { return errors.ErrUnsupported }
