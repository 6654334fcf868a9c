package keeper

import (
	"errors"
	"syscall"
	"time"

	"github.com/clawtriage/clawtriage/claims"
)

// Owner and keeper talk over two pipes in gob, which unlike JSON keeps
// arguments that are not UTF-8:
//
//	owner   an order
//	keeper  a report: ready
//	owner   true: go
//	keeper  a report: started, with the PID
//	keeper  a report: the tree is gone, with the Result
//
// The end of the owner's pipe, whether closed or lost, means stop. So does the
// order's time limit, since an owner that is suspended closes nothing.

// keeperArg makes this binary a keeper. As an argument it is not inherited. The
// number is the protocol's version, which matters where an upgrade can replace
// the binary under a running owner.
const keeperArg = "--as-keeper-1"

type order struct {
	Path, Dir  string
	Args, Env  []string
	StopSignal syscall.Signal
	Grace      time.Duration
	Limit      time.Duration // from the order's arrival; zero means none
	Foreground bool
	Launch     *claims.Launch // nil without a lease
}

type report struct {
	PID     int
	Result  Result
	Expired bool // the order's Limit had passed
	Error   string
	Errno   syscall.Errno
}

func (r report) with(err error) report {
	if err != nil {
		r.Error = err.Error()
		errors.As(err, &r.Errno)
	}
	return r
}

func (r report) err() error {
	if r.Error == "" {
		return nil
	}
	return &keeperError{r.Error, r.Errno}
}

// A keeperError keeps the errno, so that errors.Is works across the pipe.
type keeperError struct {
	text  string
	errno syscall.Errno
}

func (e *keeperError) Error() string { return e.text }

func (e *keeperError) Unwrap() error {
	if e.errno == 0 {
		return nil
	}
	return e.errno
}
