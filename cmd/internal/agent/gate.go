package agent

import "errors"

// ErrUnguarded means that a turn's guard did not load, so the turn was refused or stopped.
var ErrUnguarded = errors.New("the guard did not load")
