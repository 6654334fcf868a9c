package trial

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/clawtriage/clawtriage/cmd/internal/sys/osutil"
)

// confinedCommand is this child again, as the same user in namespaces of its own.
func confinedCommand(o order) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", confinedArg, os.Args[2])
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN},
	}
	if !o.Online {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWNET
	}
	return cmd
}

// confine leaves a network of only a loopback, and makes the user's folders read-only where the kernel can.
func confine(o order) error {
	if !o.Online {
		if err := raiseLoopback(); err != nil {
			return err
		}
	}
	if unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") != nil {
		return nil
	}
	for _, dir := range o.ReadOnly {
		if osutil.Exists(dir) {
			_ = remount(dir, unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}) // no path leads there in any case
		}
	}
	for _, dir := range []string{o.Writable, o.Cache} {
		if osutil.Exists(dir) && !osutil.Writable(dir) {
			if err := remount(dir, unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}); err != nil {
				return err
			}
		}
	}
	return os.Chdir(os.Getenv("HOME")) // on its new mount
}

func remount(dir string, attr unix.MountAttr) error {
	if err := unix.Mount(dir, dir, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, dir, unix.AT_RECURSIVE, &attr)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	loopback, err := unix.NewIfreq("lo")
	if err == nil {
		loopback.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
	}
	return errors.Join(err, unix.Close(socket))
}
