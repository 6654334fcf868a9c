//go:build !darwin

package boot

import "github.com/shirou/gopsutil/v3/process"

func environ(pid int32) ([]string, error) {
	return (&process.Process{Pid: pid}).EnvironWithContext(local())
}
