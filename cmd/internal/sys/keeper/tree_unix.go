//go:build unix

package keeper

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// detach passes the pipes, and takes the keeper out of reach of signals meant
// for the owner's terminal or process group.
func detach(cmd *exec.Cmd, foreground bool, control, reports *os.File) error {
	cmd.ExtraFiles = []*os.File{control, reports}
	cmd.Args = append(cmd.Args, "3", "4")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !foreground}
	return nil
}

func inherit(fd uintptr) *os.File {
	syscall.CloseOnExec(int(fd))
	return os.NewFile(fd, "pipe")
}

// A parent starts the program and reaps the keeper's children.
type parent struct {
	foreground bool
	pid        int
	ended      *exit
	sigchld    chan os.Signal
}

func newParent(o order) parent {
	p := parent{foreground: o.Foreground, sigchld: make(chan os.Signal, 1)}
	signal.Notify(p.sigchld, syscall.SIGCHLD)
	if p.foreground { // awake, so that it never passes on a stop that is already over
		signal.Notify(make(chan os.Signal, 1), syscall.SIGTSTP)
	}
	return p
}

func (p *parent) start(cmd *exec.Cmd) (int, error) {
	// In a group of its own, the program's "kill 0" spares the keeper.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: !p.foreground}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	p.pid = cmd.Process.Pid
	return p.pid, nil
}

func (p *parent) changed() <-chan os.Signal { return p.sigchld }

// reap collects children that have exited, and reports whether none is left.
// It takes a limited number, so that a stream of exits cannot starve a stop.
func (p *parent) reap(options int) (childless bool) {
	if p.foreground {
		options |= unix.WUNTRACED
	}
	for range 1024 {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG|options, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if pid <= 0 {
			return errors.Is(err, unix.ECHILD)
		}
		switch {
		case pid != p.pid || p.ended != nil:
		case status.Exited():
			p.ended = &exit{code: status.ExitStatus()}
		case status.Signaled():
			p.ended = &exit{code: -1, signal: unix.SignalName(status.Signal())}
		case p.foreground:
			// On Ctrl-Z, Node's readline stops only itself. The user's shell takes
			// the terminal back only when the caller stops too.
			_ = unix.Kill(0, unix.SIGTSTP)
		}
	}
	select { // there may be more
	case p.sigchld <- syscall.SIGCHLD:
	default:
	}
	return false
}

func (p *parent) stop(sig syscall.Signal) {
	_ = unix.Kill(p.pid, sig)
	_ = unix.Kill(p.pid, unix.SIGCONT) // a stopped process handles nothing
}

func signalNumber(name string) int { return int(unix.SignalNum(name)) }
