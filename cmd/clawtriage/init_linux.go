package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// initDrain is above the longest grace that a keeper gives its tree.
const initDrain = 45 * time.Second

// initMain returns at once unless this is process 1, as in a container. Then
// the command runs as a child, and this process only forwards signals and
// reaps: reaping beside os/exec would steal its exit codes.
func initMain() {
	if os.Getpid() != 1 {
		return
	}
	exits, signals := make(chan os.Signal, 1), make(chan os.Signal, 8)
	signal.Notify(exits, syscall.SIGCHLD)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	binary, err := os.Executable()
	child := 0
	if err == nil {
		child, err = syscall.ForkExec(binary, os.Args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "clawtriage: start as process 1:", err)
		os.Exit(1)
	}
	os.Exit(reap(child, exits, signals))
}

// reap returns child's exit code once nothing else is left. Our exit kills
// every process, and a keeper killed before its receipt leaves a fence.
func reap(child int, exits, signals <-chan os.Signal) (code int) {
	var drained <-chan time.Time // nil while child lives
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			return code
		case pid == child && drained == nil:
			code = status.ExitStatus()
			if status.Signaled() {
				code = 128 + int(status.Signal())
			}
			drained = time.After(initDrain)
			_ = syscall.Kill(-1, syscall.SIGTERM) // the rest of this PID namespace
		case pid == 0:
			select {
			case <-exits:
			case <-drained:
				return code
			case sig := <-signals:
				if number, ok := sig.(syscall.Signal); ok && drained == nil {
					_ = syscall.Kill(child, number)
				}
			}
		}
	}
}
