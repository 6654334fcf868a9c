package keeper

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/clawtriage/clawtriage/boot/crashpoint"
	"github.com/clawtriage/clawtriage/claims"
)

// Main runs the keeper and exits if this process was started as one, and
// otherwise returns at once. Call it first in main and in TestMain.
func Main() {
	if len(os.Args) != 4 || os.Args[1] != keeperArg {
		return
	}
	control, err1 := strconv.ParseUint(os.Args[2], 10, 64)
	reports, err2 := strconv.ParseUint(os.Args[3], 10, 64)
	if err1 != nil || err2 != nil {
		return
	}
	keep(inherit(uintptr(control)), inherit(uintptr(reports)))
	syscall.Exit(0) // os.Exit would add the race detector's pause to every launch
}

// keep is the keeper's main function. It never writes to the standard streams,
// which are the program's, and a report that cannot be sent is dropped: the
// owner's death must not stop the cleanup.
func keep(control io.Reader, reports io.Writer) {
	orders, encoder := gob.NewDecoder(control), gob.NewEncoder(reports)
	send := func(r report, err error) { _ = encoder.Encode(r.with(err)) }
	var o order
	if orders.Decode(&o) != nil {
		return
	}
	limit := context.Background()
	if o.Limit > 0 {
		var cancel context.CancelFunc
		limit, cancel = context.WithTimeout(limit, o.Limit)
		defer cancel()
	}
	o.crashPoint("before hold")
	signals := stopSignals(o.Foreground)
	t, err := newTree(o)
	if err == nil && o.Launch != nil {
		var release func()
		if release, err = o.Launch.Hold(); err == nil {
			defer release()
		}
	}
	o.crashPoint("after hold")
	send(report{}, err)
	if err != nil {
		return
	}

	result := Result{ExitCode: -1}
	var proceed bool
	if orders.Decode(&proceed) == nil && proceed {
		cmd := &exec.Cmd{
			Path: o.Path, Args: o.Args, Dir: o.Dir,
			Env:   append([]string{}, o.Env...), // nil would inherit
			Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		}
		o.crashPoint("before start")
		pid, startErr := t.start(cmd)
		o.crashPoint("after start")
		send(report{PID: pid}, startErr)
		if startErr == nil {
			wanted, ownerGone := context.WithCancel(limit)
			go func() {
				_, _ = io.Copy(io.Discard, control)
				ownerGone()
			}()
			result, err = supervise(t, o, signals, wanted.Done())
			o.crashPoint("after cleanup")
		}
	}
	// A launch that never started has a receipt too: it may have been committed.
	if err == nil {
		result.Proof = t.proof(result.Forced)
		if result.Proof == claims.ProofNone {
			err = errors.New("it had to be killed, and this system cannot show that nothing escaped")
		} else if o.Launch != nil {
			err = o.Launch.WriteReceipt(result.Proof)
		}
	}
	send(report{Result: result, Expired: limit.Err() != nil}, err)
}

// crashPoint lets a test kill the process at this moment of a launch under a claim.
func (o order) crashPoint(moment string) {
	if o.Launch != nil {
		crashpoint.At(moment, o.Path)
	}
}

// stopSignals catches signals rather than ignoring them, since the program
// would inherit that.
func stopSignals(foreground bool) <-chan os.Signal {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(stop, syscall.SIGHUP)
	}
	keyboard := stop
	if foreground {
		keyboard = make(chan os.Signal, 1)
	}
	signal.Notify(keyboard, syscall.SIGINT, syscall.SIGQUIT)
	return stop
}

// An exit is how the program itself ended.
type exit struct {
	code   int
	signal string
}

// supervise returns when the tree is empty, or cannot be emptied. It alone
// reaps and signals, so the PID of a child cannot be reused in between.
//
// Each system's tree has these methods:
//
//	poll       collect exits; return the program's, if any, and whether the tree is empty
//	changed    a channel that hints at when to poll
//	stop       ask the program to stop
//	terminate  ask each process not yet asked to stop, and count them
//	kill       kill what can be reached now
func supervise(t *tree, o order, signals <-chan os.Signal, unwanted <-chan struct{}) (Result, error) {
	result := Result{ExitCode: -1}
	var killAt time.Time // zero while the program runs undisturbed
	for {
		ended, empty := t.poll()
		if ended != nil {
			result.ExitCode, result.Signal = ended.code, ended.signal
			if empty {
				return result, nil
			}
			if killAt.IsZero() {
				o.crashPoint("before cleanup")
				killAt = time.Now().Add(min(leftoverGrace, o.Grace))
			}
			if !result.Forced {
				result.Leftovers += t.terminate()
			}
		}
		var tick <-chan time.Time
		if !killAt.IsZero() {
			tick = time.After(20 * time.Millisecond)
			if late := time.Since(killAt); late > killLimit && result.Forced {
				return result, fmt.Errorf("some processes outlived %v of being killed", killLimit)
			} else if late >= 0 {
				result.Forced, tick = true, time.After(time.Millisecond)
				t.kill()
			}
		}
		select {
		case <-t.changed():
			continue
		case <-tick:
			continue
		case <-signals:
		case <-unwanted: // the owner is gone, or the time is up
			unwanted = nil
		}
		if killAt.IsZero() {
			result.Stopped, killAt = true, time.Now().Add(o.Grace)
			t.stop(o.StopSignal)
		}
	}
}
