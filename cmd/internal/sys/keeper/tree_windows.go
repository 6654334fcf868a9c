package keeper

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/clawtriage/clawtriage/claims"
)

func executable() (string, error) { return os.Executable() }

// detach passes the pipes. A background keeper gets a hidden console of its
// own, so it outlives the owner's and can send Ctrl-Break to the program.
func detach(cmd *exec.Cmd, foreground bool, control, reports *os.File) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	if !foreground {
		cmd.SysProcAttr.CreationFlags = windows.CREATE_NO_WINDOW
	}
	for _, f := range []*os.File{control, reports} {
		h := f.Fd()
		if err := windows.SetHandleInformation(windows.Handle(h), windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT); err != nil {
			return err
		}
		cmd.SysProcAttr.AdditionalInheritedHandles = append(cmd.SysProcAttr.AdditionalInheritedHandles, syscall.Handle(h))
		cmd.Args = append(cmd.Args, fmt.Sprint(h))
	}
	return nil
}

func inherit(h uintptr) *os.File {
	syscall.CloseOnExec(syscall.Handle(h))
	return os.NewFile(h, "pipe")
}

// On Windows the tree is a Job that no process can leave, so a Job with no
// active process proves it empty.
type tree struct {
	job        windows.Handle
	foreground bool
	pid        uint32
	exits      chan exit
	ended      *exit
	active     uint32
	asked      bool
}

func newTree(o order) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create a job: %w", err)
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return nil, fmt.Errorf("set up the job: %w", err)
	}
	return &tree{job: job, foreground: o.Foreground, exits: make(chan exit, 1)}, nil
}

// start creates the program suspended, so it is in the Job before it can fork.
func (t *tree) start(cmd *exec.Cmd) (int, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	if !t.foreground {
		cmd.SysProcAttr.CreationFlags |= windows.CREATE_NEW_PROCESS_GROUP
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	t.pid = uint32(cmd.Process.Pid)
	if err := t.admit(); err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		return 0, fmt.Errorf("put the program in a job: %w", err)
	}
	go func() {
		_ = cmd.Wait()
		t.exits <- exit{code: cmd.ProcessState.ExitCode()}
	}()
	return int(t.pid), nil
}

var ntResumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// admit resumes by process, since os/exec does not keep the thread's handle.
func (t *tree) admit() error {
	h, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, t.pid)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(h) }()
	if err := windows.AssignProcessToJobObject(t.job, h); err != nil {
		return err
	}
	if status, _, _ := ntResumeProcess.Call(uintptr(h)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

func (*tree) changed() <-chan time.Time { return time.After(20 * time.Millisecond) }

// accounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type accounting struct {
	_      [4]int64  // times
	_      [2]uint32 // page faults, total processes
	active uint32
	_      uint32 // terminated processes
}

func (t *tree) poll() (*exit, bool) {
	select {
	case e := <-t.exits:
		t.ended = &e
	default:
	}
	var info accounting
	err := windows.QueryInformationJobObject(t.job, windows.JobObjectBasicAccountingInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)), nil)
	t.active = info.active
	return t.ended, err == nil && info.active == 0
}

// stop has no way to single out a foreground program, which shares the
// caller's process group. That one is killed when its grace is over.
func (t *tree) stop(syscall.Signal) {
	if !t.foreground {
		_ = windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, t.pid)
	}
}

func (t *tree) terminate() int {
	if t.asked {
		return 0
	}
	t.asked = true
	t.stop(0)
	return int(t.active)
}

func (t *tree) kill() { _ = windows.TerminateJobObject(t.job, 1) }

func (*tree) proof(bool) claims.Proof { return claims.ProofStrong }

// signalNumber is never needed: no signal ends a program here.
func signalNumber(string) int { return 0 }
